//! Logs of any format.

#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;

use crate::history::log::Log;
use crate::source::open_regular;
use crate::{Error, Result, htcondor, slurm};

pub fn open_log(path: &Path) -> Result<Log<'static>> {
    let (file, _) = open_regular(path).map_err(|cause| Error::in_file(path, cause))?;
    log(path, file)
}

/// Reads `input`. Errors name `path`, and so do the records of a log that names no workflow.
pub fn log<'a>(path: &Path, input: impl Read + 'a) -> Result<Log<'a>> {
    Log::new(path, input, &[htcondor::log::FORMATS, slurm::accounting::FORMATS].concat())
}
