//! What each pool or partition would bid for a workflow that dagfit cannot send there itself.

use super::{Case, Plan};
use crate::estimate::{Estimate, RuntimeSource};
use crate::read::Submission;
use crate::select::Job;
use crate::select::broker::{Auction, Room, Run, auction};
use crate::simulate::{Dispatcher, Hosts, Pool, Setup, simulate};
use crate::units::{Bytes, Cores};
use crate::workflow::Demand;

/// Each bids the planned count, or as many slots as it has. `None` if there is nothing to compare.
pub(super) fn of(case: Case<'_>, plan: &Plan) -> Option<Auction> {
    let Case { context, submission, workflow, estimate, terms } = case;
    let is_timed = estimate.runtimes.source != RuntimeSource::Shape;
    let (wanted, order) = plan.decision.slots.zip(plan.order.as_ref()).filter(|_| is_timed)?;
    let demands = || workflow.tasks().map(|id| workflow.vertex(id).demand);
    let cores =
        demands().map(|demand| demand.cores).filter(|&cores| cores != Demand::WHOLE_HOST.cores);
    let memory = demands().map(|demand| Bytes::from_mebibytes(demand.memory_mib.into())).max();
    let job = Job::packed(cores.max().unwrap_or(Cores(1)), memory);
    let job = Job { data: data(submission, estimate), ..job };
    let run = |room: &Room<'_>| {
        let slots = wanted.min(*room.slots.end());
        let pool = Pool::of(Hosts { speed: room.speed, ..Hosts::single(slots.0) });
        let setup = Setup { pool, dispatcher: Dispatcher::IDEAL };
        let expected = simulate(workflow, &estimate.runtimes.expected, order, &setup).makespan;
        Some(Run { slots, expected, time_needed: expected })
    };
    let broker = &context.policy.keys().broker;
    Some(auction(&context.site, broker, terms, &job, context.now, run))
        .filter(|held| held.bids.len() > 1)
}

/// What the workflow moves to and from storage, going by its past runs.
pub(crate) fn data(submission: &Submission, estimate: &Estimate) -> Bytes {
    let tasks = submission.workflow.as_ref().map_or(0, |workflow| workflow.task_count() as u64);
    Bytes(estimate.bytes_per_task.unwrap_or_default().0.saturating_mul(tasks))
}
