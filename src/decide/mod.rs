//! The decision and its reason. Everything here is arithmetic on a forecast, so slurmctld can
//! afford it.

mod choice;
mod decision;
pub mod htcondor;
pub mod slurm;

pub use choice::{Bounds, Choice, choose};
pub use decision::{Action, Cause, Change, Decision};
