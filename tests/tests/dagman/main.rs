//! The readers of DAG files and submit files, on their own and beside HTCondor's tools.

mod cases;
mod checker;
mod language;
mod limits;
mod queue;
mod rewriting;
mod submit;
mod waiting;

use std::path::{Path, PathBuf};
use std::process::Command;

use dagfit::cause::Cause;
use dagfit::htcondor::dagman;
use dagfit::htcondor::dagman::{DagFacts, DagJob};
use dagfit::read::{Format, Submission};
use dagfit::source::Source;
use dagfit::workflow::{Vertex, Workflow};
use tempfile::TempDir;

/// A submit file of one ordinary job, which every DAG here may use as `t.sub`.
const ONE_JOB: &str = "executable = /bin/true\nqueue\n";

/// Reads the first of these files, as a submit file if its name says so.
fn try_read(files: &[(&str, &str)]) -> dagfit::Result<DagJob> {
    let sources = files.iter().chain(&[("t.sub", ONE_JOB)]);
    let sources: Vec<_> = sources.map(|&(path, text)| Source::from_text(path, text)).collect();
    let format = if files[0].0.ends_with(".sub") { Format::Submit } else { Format::Dagman };
    dagman::read_in_memory(&sources, format)
}

#[track_caller]
fn read(files: &[(&str, &str)]) -> DagJob {
    try_read(files).unwrap()
}

/// The workflow of a submission that nothing keeps from being sized.
#[track_caller]
fn workflow(files: &[(&str, &str)]) -> Workflow {
    let submission = read(files);
    assert_eq!(submission.leave_reason, None);
    submission.submission.workflow.unwrap()
}

#[track_caller]
fn error(files: &[(&str, &str)]) -> String {
    try_read(files).map(|submission| submission.submission.leave_reason).unwrap_err().to_string()
}

fn leave_reason(submission: &Submission) -> Option<Cause> {
    submission.leave_reason.as_ref().map(|reason| reason.cause)
}

fn facts(dag: &DagJob) -> &DagFacts {
    &dag.facts
}

fn task_names(workflow: &Workflow) -> Vec<&str> {
    workflow.tasks().map(|id| workflow.name(id)).collect()
}

#[track_caller]
fn task<'a>(workflow: &'a Workflow, name: &str) -> &'a Vertex {
    workflow.vertex(workflow.find(name).unwrap_or_else(|| panic!("no task is called {name}")))
}

fn runtimes(workflow: &Workflow) -> Vec<Option<f64>> {
    workflow.tasks().map(|id| workflow.vertex(id).runtime.map(|seconds| seconds.0)).collect()
}

/// Each `parent>child` among the tasks, looking through hostless vertices, in sorted order.
fn edges(workflow: &Workflow) -> Vec<String> {
    let mut edges = Vec::new();
    for parent in workflow.tasks() {
        let mut reached = workflow.children(parent).to_vec();
        while let Some(id) = reached.pop() {
            if workflow.vertex(id).needs_host {
                edges.push(format!("{}>{}", workflow.name(parent), workflow.name(id)));
            } else {
                reached.extend(workflow.children(id));
            }
        }
    }
    edges.sort();
    edges.dedup();
    edges
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

/// One of HTCondor's tools from the test bed, cut off from any pool, to be run in `folder`.
fn htcondor(release: &str, tool: &str, folder: &Path) -> Command {
    let testbed = std::env::var_os("DAGFIT_TESTBED").unwrap_or("/var/cache/dagfit-testbed".into());
    let path = PathBuf::from(testbed).join(format!("condor-{release}/usr/bin/{tool}"));
    assert!(path.exists(), "{} is missing: run tests/setup.sh", path.display());
    let mut command = Command::new(path);
    command.env("CONDOR_CONFIG", "/dev/null").current_dir(folder);
    command
}
