//! The one error type: what is wrong with which input, and where.

use std::fmt;
use std::path::{Path, PathBuf};

/// The result of anything that reads input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in an input file. It prints as `FILE:LINE: CAUSE`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct Error {
    path: PathBuf,
    line: Option<u32>,
    cause: String,
}

impl Error {
    /// A fault on one line, counted from 1.
    #[doc(hidden)]
    pub fn at(path: impl Into<PathBuf>, line: u32, cause: impl ToString) -> Self {
        Self { path: path.into(), line: Some(line), cause: cause.to_string() }
    }

    /// A fault of the file as a whole.
    #[doc(hidden)]
    pub fn in_file(path: impl Into<PathBuf>, cause: impl ToString) -> Self {
        Self { path: path.into(), line: None, cause: cause.to_string() }
    }

    /// The file at fault.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line at fault, counted from 1, if the fault has one.
    pub fn line(&self) -> Option<u32> {
        self.line
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.path.display(), self.cause),
            None => write!(f, "{}: {}", self.path.display(), self.cause),
        }
    }
}
