//! What Slurm records of finished jobs: `sacct`'s listings, and the job completion file.

mod job;
mod jobcomp;
pub mod sacct;

pub use job::slurm_workflow;

use crate::history::log::LogFormat;
use crate::units::Seconds;

pub(crate) const FORMATS: [LogFormat; 2] = [
    LogFormat {
        opens: |first, _| jobcomp::opens(first),
        parser: |_| Box::new(jobcomp::Jobcomp::default()),
    },
    LogFormat {
        opens: |first, _| sacct::opens(first),
        parser: |_| Box::new(sacct::Sacct::default()),
    },
];

/// A bare number is refused, since `sacct` prints both minutes and seconds so.
fn duration(text: &str) -> Option<f64> {
    Some(Seconds::from_clock(text).filter(|_| text.contains(':'))?.0)
}
