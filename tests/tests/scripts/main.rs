//! Batch scripts as people write them, read through the library.

mod cases;
mod gnu_parallel;
mod request;
mod runners;
mod shell;
mod sizes;
mod unchanged;

use std::fs;
use std::path::Path;

use dagfit::read::script::{self, Invocation};
use dagfit::read::{ObstacleKind, Submission, Target};
use dagfit::request::slurm::{Farm, SlurmRequest};
use dagfit::source::Source;
use dagfit::workflow::Characteristics;
use tempfile::TempDir;

/// A folder with one small workflow for each runner.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.write("w.dag", "TASK a /bin/a\nTASK b /bin/b\nTASK c /bin/b\nEDGE a b\n");
        folder.write("w.mf", "a:\n\ttouch a\nb: a\n\tcp a b\n");
        folder.write("list", "./fit 1\n./fit 2\n./fit 3\n./fit 4\n");
        folder.write("sub dir/list", "./fit 1\n./fit 2\n");
        folder.write("in/1.dat", "");
        folder.write("in/2.dat", "");
        folder
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Submits `body` under a header of two lines, so that its first line is line 3.
    fn submit(&self, body: &str) -> Submission {
        self.submit_with(body, Invocation::default()).unwrap()
    }

    fn submit_with(&self, body: &str, invocation: Invocation) -> dagfit::Result<Submission> {
        let source = Source::from_text("job.sh", format!("#!/bin/bash\n#SBATCH -N4 -n8\n{body}\n"));
        script::read(&source, &Invocation { directory: Some(self.path().into()), ..invocation })
    }

    /// The tasks of a script that may be resized.
    #[track_caller]
    fn resizable(&self, body: &str) -> usize {
        let submission = self.submit(body);
        assert_eq!(submission.obstacle, None, "{body}");
        assert!(farm(&submission).is_some(), "{body}");
        tasks(&submission).unwrap()
    }

    /// The tasks of a script that must be left, for a reason of this kind that names this line.
    #[track_caller]
    fn left(&self, body: &str, kind: ObstacleKind, line: u32) -> Option<usize> {
        let submission = self.submit(body);
        let obstacle = submission.obstacle.as_ref().unwrap_or_else(|| panic!("resized: {body}"));
        assert_eq!(obstacle.kind, kind, "{body}: {}", obstacle.reason);
        let place = format!("job.sh:{line}: ");
        assert!(obstacle.reason.starts_with(&place), "{body}: {}", obstacle.reason);
        tasks(&submission)
    }
}

fn tasks(submission: &Submission) -> Option<usize> {
    submission.workflow.as_ref().map(|workflow| workflow.task_count())
}

fn edges(submission: &Submission) -> u64 {
    Characteristics::of(submission.workflow.as_ref().unwrap()).edges
}

fn names(submission: &Submission) -> Vec<&str> {
    let workflow = submission.workflow.as_ref().unwrap();
    workflow.tasks().map(|task| workflow.name(task)).collect()
}

fn farm(submission: &Submission) -> Option<Farm> {
    let Target::Slurm { farm, .. } = &submission.target else { panic!("not for Slurm") };
    *farm
}

fn request(submission: &Submission) -> &SlurmRequest {
    let Target::Slurm { request, .. } = &submission.target else { panic!("not for Slurm") };
    request
}

fn words(line: &str) -> Vec<String> {
    line.split(' ').map(str::to_owned).collect()
}
