//! Task runners: programs that spread many tasks over whatever allocation they find.
//!
//! Each has one file here, and one row in [`RUNNERS`].

mod call_site;
mod claim;
pub(super) mod disbatch;
mod launcher;
pub(super) mod makeflow;
mod makeflow_build;
mod parallel;
mod pmc;
mod recognised;
mod spreading;
pub(crate) mod srun_loop;
pub(super) mod step;
mod threads;

pub(crate) use call_site::{CallSite, leave_at};
pub(crate) use recognised::{CountError, Recognised};
pub(crate) use step::{Copies, Step};

use super::shell::effects::Effect;
use crate::Result;

pub(crate) const RUNNERS: &[Runner] =
    &[disbatch::RUNNER, launcher::RUNNER, makeflow::RUNNER, parallel::RUNNER, pmc::RUNNER];

pub(super) struct Runner {
    /// The names under which a script calls it, without their folder.
    pub programs: &'static [&'static str],
    /// Counts the tasks of a call, and says how they fill the allocation.
    pub recognise: fn(&mut CallSite) -> Result<Recognised>,
    /// Whether `srun` or an MPI launcher starts it, and not the script itself.
    pub is_launched: bool,
    /// What a call writes if it runs no tasks, as when it only cleans up.
    pub chore: fn(&[String]) -> Option<Effect>,
    /// Whether a call after the farm stays on its own node, and so is no second farm.
    pub is_local: fn(&mut CallSite) -> bool,
}

impl Runner {
    const fn new(
        programs: &'static [&'static str],
        recognise: fn(&mut CallSite) -> Result<Recognised>,
    ) -> Self {
        Self { programs, recognise, is_launched: false, chore: |_| None, is_local: |_| false }
    }

    pub(super) fn find(program: &str, is_launched: bool) -> Option<&'static Self> {
        RUNNERS
            .iter()
            .find(|runner| runner.is_launched == is_launched && runner.programs.contains(&program))
    }
}
