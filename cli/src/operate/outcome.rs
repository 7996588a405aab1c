//! What became of the jobs that were decided on, according to the batch systems.

use dagfit::audit::{Record, System};

use crate::batch::history::Ending;
use crate::output::warn;
use crate::{htcondor, slurm};

/// Each record's ending, where one is known. A batch system that cannot be asked gives a warning.
pub fn endings(records: &[Record]) -> Vec<Option<Ending>> {
    let mut endings = vec![None; records.len()];
    let since = |system| records.iter().find(|record| record.system == system).map(|r| r.time);
    if let Some(since) = since(System::Slurm).filter(|_| slurm::conf::path().is_some()) {
        match slurm::history::jobs(since) {
            Ok(jobs) => slurm::history::join(records, jobs, &mut endings),
            Err(error) => warn(format_args!("no actual times from Slurm: {error:#}")),
        }
    }
    if let Some(since) = since(System::Htcondor).filter(|_| htcondor::check::version().is_some()) {
        match htcondor::history::dagmen(since) {
            Ok(dagmen) => htcondor::history::join(records, &dagmen, &mut endings),
            Err(error) => warn(format_args!("no actual times from HTCondor: {error:#}")),
        }
    }
    endings
}
