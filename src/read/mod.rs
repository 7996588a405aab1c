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
mod sniff;
mod submission;
pub mod table;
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
    let mut formats = sniff::likely_formats(source);
    match formats.next() {
        // A line of another format can look like a rule, but no whole file of one is a Makeflow.
        Some(Format::Makeflow) => read_as(Format::Makeflow, source).or_else(|error| {
            let other =
                formats.find(|format| !matches!(format, Format::Makeflow | Format::Tasklist));
            other.map_or(Err(error), |format| read_as(format, source))
        }),
        Some(format) => read_as(format, source),
        None if source.text().trim().is_empty() => {
            Err(Error::in_file(source.path(), "the file is empty"))
        }
        None => Err(Error::in_file(source.path(), UNKNOWN_FORMAT)),
    }
}

const UNKNOWN_FORMAT: &str = "not a workflow that dagfit reads: a DAGMan or submit file, a batch \
    script, a task list, Makeflow, pegasus-mpi-cluster, WfFormat, DAX, Pegasus YAML or DOT";

/// Reads a file as its own tool would, started with no options.
pub fn read_as(format: Format, source: &Source) -> Result<Submission> {
    match format {
        Format::Dagman => dagman::read_dag_file(source),
        Format::Submit => dagman::read_submit_file(source),
        Format::Sbatch => script::read(source, &script::Invocation::here()),
        Format::Makeflow => makeflow::read(source, &makeflow::Run::beside(source)),
        Format::Pmc => pmc::read(source, &pmc::Run::default()),
        Format::Tasklist => script::read_tasklist(source),
        Format::Wfformat => wfformat::read(source),
        Format::Dax => pegasus::dax::read(source),
        Format::Pegasus => pegasus::yaml::read(source),
        Format::Dot => dot::read(source),
        Format::Sacct => log::sacct::submission(source),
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
