//! Readers of workflows, batch scripts and run logs. Nothing here runs or changes a user's file.

pub mod dagman;
mod draft;
pub mod log;
pub mod makeflow;
pub mod pmc;
pub mod script;
mod submission;
mod wfformat;

use std::path::{Path, PathBuf};

use crate::policy::Directives;
use crate::source::Source;
use crate::{Error, Result};

pub use submission::{Format, Obstacle, ObstacleKind, RawGraph, Submission, Target};

/// Reads a workflow file or batch script of any format, which is found from the content.
pub fn submission(path: impl AsRef<Path>) -> Result<Submission> {
    submission_from(&Source::open(path)?)
}

/// The same, for text that has been read already.
pub fn submission_from(source: &Source) -> Result<Submission> {
    if makeflow::is_jx(source) {
        makeflow::read(source, &makeflow::Run::beside(source))
    } else if source.text().trim_start().starts_with('{') {
        wfformat::read(source)
    } else if pmc::is_pmc(source) {
        pmc::read(source, &pmc::Run::default())
    } else if dagman::is_dag(source) {
        dagman::read_dag_file(source)
    } else if dagman::is_submit_file(source) {
        dagman::read_submit_file(source)
    } else if makeflow::is_makeflow(source) {
        makeflow::read(source, &makeflow::Run::beside(source))
    } else {
        Err(Error::in_file(source.path(), "not a workflow in any format that dagfit reads"))
    }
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
