//! The Makeflow reader against Makeflow itself.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, SystemTime};

use dagfit_tests::artefacts::stdout_of;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

const RULES: usize = 12;

/// Rules that make `f0`, `f1`, ..., with their inputs written in each of the ways there are.
fn random_workflow(seed: u64) -> String {
    let mut random = Pcg64::seed_from_u64(seed);
    let mut text = String::from("F=f\n");
    for rule in 0..RULES {
        let mut inputs = String::new();
        for parent in 0..rule {
            match random.random_range(0..24) {
                0 => write!(inputs, " f{parent}"),
                1 => write!(inputs, " $(F){parent} f{parent}"),
                2 => write!(inputs, "\t\"${{F}}{parent}\""),
                3 => writeln!(text, "IN{rule} += \\\n f{parent}").and(write!(inputs, " $IN{rule}")),
                _ => Ok(()),
            }
            .unwrap();
        }
        let indent = if random.random() { "\t" } else { "    " };
        writeln!(text, "f{rule}:{inputs} # f0\n@OUT=f{rule}\n{indent}touch $OUT\n").unwrap();
    }
    text
}

fn makeflow(folder: &Path) -> String {
    stdout_of(Command::new("makeflow").args(["--log-verbose", "w.mf"]).current_dir(folder))
}

#[test]
fn rules_have_the_parents_that_makeflow_logs() {
    for seed in 0..4 {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("w.mf");
        fs::write(&file, random_workflow(seed)).unwrap();
        let submission = dagfit::formats::submission(&file).unwrap();
        let workflow = submission.workflow.unwrap();

        let analysis = stdout_of(Command::new("makeflow_analyze").arg("-i").arg(&file));
        assert!(analysis.contains(&format!("num_of_tasks\t{}\n", submission.raw.unwrap().nodes)));
        makeflow(folder.path());
        let log = fs::read_to_string(folder.path().join("w.mf.makeflowlog")).unwrap();
        let lines: Vec<_> = log.lines().filter_map(|l| l.strip_prefix("# PARENTS\t")).collect();
        assert_eq!(lines.len(), RULES);
        for line in lines {
            let mut numbers = line.split('\t').map(|number| number.parse::<u32>().unwrap());
            let parents = workflow.parents(numbers.next().unwrap());
            assert_eq!(parents, Vec::from_iter(BTreeSet::from_iter(numbers)), "seed {seed}");
        }
    }
}

#[test]
fn the_tasks_left_are_those_that_makeflow_runs_again() {
    for seed in 0..3 {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("w.mf");
        fs::write(&file, random_workflow(seed)).unwrap();
        makeflow(folder.path());
        assert_eq!(dagfit::formats::submission(&file).unwrap().workflow.unwrap().task_count(), 0);

        fs::remove_file(folder.path().join("f5")).unwrap();
        let edited = fs::File::open(folder.path().join("f2")).unwrap();
        edited.set_modified(SystemTime::now() + Duration::from_secs(3600)).unwrap();
        let workflow = dagfit::formats::submission(&file).unwrap().workflow.unwrap();
        let left: BTreeSet<_> = workflow.tasks().map(|task| workflow.name(task)).collect();
        let output = makeflow(folder.path());
        let rerun = output.lines().filter_map(|line| line.strip_prefix("submitting job: touch "));
        assert_eq!(left, rerun.collect(), "seed {seed}");
    }
}

#[test]
fn outputs_that_the_script_removes_first_are_made_again() {
    let folder = tempfile::tempdir().unwrap();
    let rules = ["a.out:", "b.out:", "d/c:", "sum: a.out", "kept:"];
    let rule = |files: &str| format!("{files}\n\ttouch {}\n", files.split(':').next().unwrap());
    fs::write(folder.path().join("w.mf"), rules.map(rule).concat()).unwrap();
    fs::create_dir(folder.path().join("d")).unwrap();
    makeflow(folder.path());
    for (before, count) in [
        ("rm -f *.out", 3),
        ("rm b.out sum", 2),
        ("rm -r d; mkdir d", 1),
        ("cd d; mv c ../old; cd ..", 1),
        ("rm -f *.tmp", 0),
    ] {
        let farm = "srun work_queue_worker localhost 9123 &\nmakeflow -T wq w.mf";
        let script = folder.path().join("job.sh");
        fs::write(&script, format!("#!/bin/bash\n#SBATCH -N8\n{before}\n{farm}\n")).unwrap();
        let workflow = dagfit::formats::submission(&script).unwrap().workflow.unwrap();
        let left: BTreeSet<_> = workflow.tasks().map(|task| workflow.name(task)).collect();
        stdout_of(Command::new("sh").args(["-c", before]).current_dir(folder.path()));
        let output = makeflow(folder.path());
        let rerun = output.lines().filter_map(|line| line.strip_prefix("submitting job: touch "));
        assert_eq!((left.len(), left), (count, rerun.collect()), "{before}");
    }
}
