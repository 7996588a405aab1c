//! `#DAGFIT workflow=FILE`: the user vouches that the script runs these tasks on what it is given.

use std::path::Path;

use super::Reader;
use crate::Result;
use crate::cause::{Cause, LeaveReason};
use crate::read::{Format, Submission};
use crate::slurm::runner::leave_at;
use crate::slurm::shell::{Call, Shell};
use crate::source::Source;

pub(super) fn read(path: &Path, reader: Reader) -> Result<Submission> {
    if !path.exists() {
        let reason = format!("{} does not exist yet", path.display());
        let leave_reason = LeaveReason::new(Cause::UnknownCount, reason);
        return Ok(Submission::unknown(path, Format::Sbatch, leave_reason));
    }
    reader(&Source::open(path)?)
}

/// Watches for what could change the declared file before the unknown runner reads it.
#[derive(Default)]
pub(super) struct Watch {
    /// The threat as it stood at the last call that may be the runner.
    threat: Option<(u32, String)>,
    has_launched: bool,
    is_named: bool,
}

impl Watch {
    /// The runner is the first step, or else the last program that is given the file by name.
    pub(super) fn observe(&mut self, path: &Path, call: &Call, is_step: bool, shell: &mut Shell) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let names_it = call.words[1..].iter().any(|word| word.ends_with(&*name));
        if !self.has_launched && (is_step || names_it || !self.is_named) {
            self.threat = shell.disk().threat(path).map(|cause| (call.line, cause.to_owned()));
        } else if names_it && let Some(cause) = shell.disk().named_threat(path) {
            self.threat.get_or_insert((call.line, cause.to_owned()));
        }
        self.has_launched |= is_step;
        self.is_named |= names_it;
    }

    pub(super) fn leave_reason(self, script: &Path) -> Option<LeaveReason> {
        let (line, cause) = self.threat?;
        let what = format!("{cause} could change the declared workflow before it is read");
        Some(leave_at(script, line, Cause::MayBeRewritten, what))
    }
}
