//! Planning for a Slurm batch script.

use super::{Plan, Planner};
use crate::estimate::Estimate;
use crate::read::Submission;

pub(super) fn plan(
    planner: &Planner,
    submission: &Submission,
    estimate: Option<&Estimate>,
) -> Plan {
    planner.clone().ideal(true).plan_estimated(submission, estimate)
}
