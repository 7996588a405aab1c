//! Readers of workflows, batch scripts and run logs. Nothing here runs or changes a user's file.

pub mod dagman;
mod draft;
pub mod log;
pub mod script;
mod submission;
mod wfformat;

use std::path::Path;

use crate::source::Source;
use crate::{Error, Result};

pub use submission::{Format, Obstacle, ObstacleKind, RawGraph, Submission, Target};

/// Reads a workflow file or batch script of any format, which is found from the content.
pub fn submission(path: impl AsRef<Path>) -> Result<Submission> {
    submission_from(&Source::open(path)?)
}

/// The same, for text that has been read already.
pub fn submission_from(source: &Source) -> Result<Submission> {
    if source.text().trim_start().starts_with('{') {
        return wfformat::read(source);
    }
    Err(Error::in_file(source.path(), "not a workflow in any format that dagfit reads"))
}
