//! What a recogniser finds.

use std::path::Path;

use crate::Error;
use crate::cause::{Cause, LeaveReason};
use crate::read::{Format, Submission};
use crate::simulate::{Placement, Turn};
use crate::slurm::farm::Farm;

/// Why a recogniser stops early: the tasks cannot be counted, or a file is malformed.
#[derive(derive_more::From)]
pub(crate) enum CountError {
    Leave(LeaveReason),
    BadFile(Error),
}

/// A runner's tasks, and how it fills the allocation if that is understood.
pub(crate) struct Recognised {
    pub submission: Submission,
    /// It is given beside a reason to leave too where it can be, so that a size can be advised.
    pub farm: Option<Farm>,
    /// The first [`Cause::Rigid`] obstacle. It stands even if the user declares the tasks.
    pub rigid: Option<LeaveReason>,
    /// Set if the runner hands its tasks to workers that a step of their own starts: the order in
    /// which it does, and to which.
    pub awaits_workers: Option<(&'static [Turn], Placement)>,
}

impl Recognised {
    pub(crate) fn new(submission: Submission, farm: Result<Farm, LeaveReason>) -> Self {
        let mut found =
            Self { farm: farm.as_ref().ok().copied(), ..Self::without_farm(submission) };
        found.object(farm.err());
        found
    }

    pub(crate) fn without_farm(submission: Submission) -> Self {
        Self { submission, farm: None, rigid: None, awaits_workers: None }
    }

    pub(crate) fn unknown(script: &Path, reason: LeaveReason) -> Self {
        Self::without_farm(Submission::unknown(script, Format::Sbatch, reason))
    }

    /// Keeps the first reason to leave.
    pub(crate) fn object(&mut self, reason: Option<LeaveReason>) {
        let rigid = reason.clone().filter(|reason| reason.cause == Cause::Rigid);
        self.rigid = self.rigid.take().or(rigid);
        self.submission.leave_reason = self.submission.leave_reason.take().or(reason);
    }
}
