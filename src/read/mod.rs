//! Readers of workflows, batch scripts and run logs. Nothing here runs or changes a user's file.

pub mod dagman;
mod dot;
mod draft;
pub mod log;
pub mod makeflow;
mod pegasus;
mod place;
pub mod pmc;
pub mod script;
mod submission;
pub mod table;
mod wfformat;

use std::path::{Path, PathBuf};

use crate::policy::Directives;
use crate::source::Source;
use crate::{Error, Result};

use pegasus::{dax, yaml};
pub use submission::{Format, Obstacle, ObstacleKind, RawGraph, Submission, Target};

/// Reads a workflow file or batch script of any format, which is found from the content.
pub fn submission(path: impl AsRef<Path>) -> Result<Submission> {
    submission_from(&Source::open(path)?)
}

/// The same, for text that has been read already.
pub fn submission_from(source: &Source) -> Result<Submission> {
    let text = source.text().trim_start();
    if text.is_empty() {
        Err(Error::in_file(source.path(), "the file is empty"))
    } else if text.starts_with('{') && text.contains("\"schemaVersion\"") {
        wfformat::read(source)
    } else if makeflow::is_jx(source) {
        makeflow::read(source, &makeflow::Run::beside(source))
    } else if dax::is_xml(source) {
        dax::read(source)
    } else if dot::is_dot(source) {
        dot::read(source)
    } else if pmc::is_pmc(source) {
        pmc::read(source, &pmc::Run::default())
    } else if yaml::is_pegasus(source) {
        yaml::read(source)
    } else if text.starts_with('{') && text[1..].trim_start().starts_with(['"', '}']) {
        wfformat::read(source)
    } else if makeflow::is_makeflow(source) {
        // Makeflow's commands and variables can look like HTCondor's keywords, but no file of
        // HTCondor's is a valid Makeflow.
        makeflow::read(source, &makeflow::Run::beside(source))
            .or_else(|error| htcondor(source).unwrap_or(Err(error)))
    } else {
        htcondor(source).unwrap_or_else(|| Err(Error::in_file(source.path(), UNKNOWN_FORMAT)))
    }
}

const UNKNOWN_FORMAT: &str = "not a workflow that dagfit reads: a DAGMan or submit file, a batch \
    script, a task list, Makeflow, pegasus-mpi-cluster, WfFormat, DAX, Pegasus YAML or DOT";

fn htcondor(source: &Source) -> Option<Result<Submission>> {
    if dagman::is_dag(source) {
        return Some(dagman::read_dag_file(source));
    }
    dagman::is_submit_file(source).then(|| dagman::read_submit_file(source))
}

/// `w.dag` and `.rescue` give `w.dag.rescue`.
fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// The `#DAGFIT` lines of a format whose comments start with `#`.
fn directives(source: &Source) -> Result<Directives> {
    let mut directives = Directives::default();
    for (number, line) in source.lines() {
        directives.read_line(line).map_err(|cause| source.error(number, cause))?;
    }
    Ok(directives)
}
