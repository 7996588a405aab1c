//! Opening what is known about a submission. All of this stage's I/O is here.

use std::path::PathBuf;

use crate::read::Submission;
use crate::{Error, Policy, Result};

/// What the caller wants read, beyond what the policy says.
#[derive(Clone, Debug, Default)]
pub struct Lookup {
    /// A runtime table to use in place of the one beside the workflow.
    pub table: Option<PathBuf>,
    /// A history folder to use in place of the policy's.
    pub history: Option<PathBuf>,
    /// Plan as if the workflow's file, and the table beside it, gave no runtimes.
    pub ignore_hints: bool,
}

/// Everything outside the workflow's file that tells of its runtimes.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub ignore_hints: bool,
    /// Faults in files that nobody asked for by name, which were therefore passed over.
    pub warnings: Vec<Error>,
}

impl Sources {
    /// Reads with the rights of the calling process, and only that user's history.
    pub fn open(_submission: &Submission, _policy: &Policy, lookup: &Lookup) -> Result<Self> {
        Ok(Self { ignore_hints: lookup.ignore_hints, warnings: Vec::new() })
    }
}
