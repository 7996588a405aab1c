//! Planning for a Slurm batch script, in the two halves that the plugins run.
//!
//! [`profile`] simulates every size, with the user's rights. [`decide`] then picks from the result.

mod allocation;
mod curves;
mod hardware;
mod mixed_speed;
mod selection;
mod share;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::slice::from_ref;

use allocation::Allocation;
use curves::Curves;
use hardware::Hardware;
pub use hardware::{Live, LivePartition, NodeKind};

use super::farm::{Packing, Started};
use super::profile::{Assumed, Profile};
use super::request::{Cpus, Layout, SlurmRequest};
use super::ruling::{Setting, decide};
use super::script::BatchJob;
use crate::cause::{Cause, LeaveReason};
use crate::decide::{Context, Plan};
use crate::estimate::{Estimate, StepRoom, Traces};
use crate::simulate::{Order, Placement};

/// Both halves at once, for a job that nobody has submitted.
pub(crate) fn plan(context: &Context, job: &BatchJob, estimate: Option<&Estimate>) -> Plan {
    let profile = profile_estimated(context, job, estimate, &Live::default());
    let ruling = decide(setting(context), &job.request, &profile);
    let order = job.workflow.as_ref().map(Order::first_come);
    Plan { forecast: ruling.forecast, order, auction: ruling.auction, ..ruling.decision.into() }
}

fn setting(context: &Context) -> Setting<'_> {
    let Context { policy, site, requester, now, shows_bids, .. } = context;
    Setting { policy, site, requester, now: *now, shows_bids: *shows_bids }
}

/// All that slurmctld needs to know of a submission. `live` adds to the site description.
pub fn profile(context: &Context, job: &BatchJob, live: &Live) -> crate::Result<Profile> {
    let (estimate, _) = context.estimate(job, &traces(context, job, live))?;
    Ok(profile_estimated(context, job, estimate.as_ref(), live))
}

pub(crate) fn traces(context: &Context, job: &BatchJob, live: &Live) -> Traces {
    Traces { steps: step_room(context, job, live), ..job.traces() }
}

fn profile_estimated(
    context: &Context,
    job: &BatchJob,
    estimate: Option<&Estimate>,
    live: &Live,
) -> Profile {
    let timed_out = estimate.and_then(|estimate| estimate.timed_out.as_ref());
    let mut profile = Profile {
        wishes: job.directives.clone(),
        tasks: job.workflow.as_ref().map(|workflow| workflow.task_count() as u64),
        leave_reason: job
            .leave_reason
            .clone()
            .or(timed_out.map(|why| LeaveReason::new(Cause::TimedOut, why))),
        live: live.minimums.clone(),
        ..Profile::default()
    };
    if let Err(leave_reason) = simulate(&mut profile, context, job, estimate, live) {
        profile.leave_reason.get_or_insert(leave_reason);
    }
    selection::add(&mut profile, context, job, estimate, live);
    profile
}

/// Adds the curves of a task farm. They are wanted even under a reason to leave, as a recommendation.
fn simulate(
    profile: &mut Profile,
    context: &Context,
    job: &BatchJob,
    estimate: Option<&Estimate>,
    live: &Live,
) -> Result<(), LeaveReason> {
    let (BatchJob { request, farm: Some(farm), .. }, Some(workflow), Some(estimate)) =
        (job, &job.workflow, estimate)
    else {
        return Ok(());
    };
    let unclear =
        || LeaveReason::new(Cause::NotUnderstood, "the counts of nodes and tasks disagree");
    let layout = Layout::of(request).ok_or_else(unclear)?;
    let allocation =
        Allocation::new(*farm, layout, request, hardware(context, live, request), workflow);
    allocation.check()?;
    if workflow.task_count() == 0 {
        return Ok(());
    }
    // A job with a model of its own has said what it needs.
    if job.directives.model.is_none() {
        profile.least_for_node = allocation.least_for_node().unwrap_or_else(|leave_reason| {
            profile.leave_reason.get_or_insert(leave_reason);
            layout.tasks
        });
    }
    profile.at_least = allocation.least_size();
    profile.layout = Some(layout);
    profile.has_unknown_pauses = farm.has_unknown_pauses;
    profile.assumed = allocation.steps().map(|_| Assumed::of(request));
    profile.unlike_partitions = unlike_partitions(context, live, allocation);
    let mixed = live.partitions.iter().filter(|partition| partition.mixes_kinds(request, &layout));
    profile.mixed_partitions = mixed.flat_map(LivePartition::names).collect();
    profile.favours_fast_nodes =
        farm.placement == Placement::Quickest && workflow.stored_edges() > 0;
    let curves = Curves { context, job, workflow, estimate, request, layout };
    profile.curves = curves.simulate(allocation, profile);
    profile.mixed_speed = curves.mixed_speed(allocation, profile);
    Ok(())
}

/// What it takes to read the job log of GNU parallel, which times a step's wait too.
fn step_room(context: &Context, job: &BatchJob, live: &Live) -> Option<StepRoom> {
    let (request, farm) = (&job.request, job.farm.as_ref().filter(|farm| farm.logs_waiting)?);
    let Packing::Steps { claim, started } = farm.packing else { return None };
    let (layout, workflow) = (Layout::of(request)?, job.workflow.as_ref()?);
    let allocation =
        Allocation::new(*farm, layout, request, hardware(context, live, request), workflow);
    let (steps, at_a_time) = (allocation.steps()?, allocation.started(&layout));
    let fewest = steps.fewest_at_once(&layout);
    // A runner that pauses may never have as many started as it could.
    let pauses = farm.has_unknown_pauses || farm.start_interval.0 > 0.0;
    let follows_size = started != Started::All && (!pauses || at_a_time <= fewest);
    Some(StepRoom {
        fewest,
        most: steps.most_at_once(&layout),
        started: follows_size.then_some(at_a_time),
        takes_node: claim.cpus == Cpus::All,
    })
}

/// That of the partitions which the job is submitted to.
fn hardware(context: &Context, live: &Live, request: &SlurmRequest) -> Hardware {
    Hardware::of(&context.site, live, request, &setting(context).requester_of(request).partitions)
}

/// The other partitions where the job's curves would not hold.
fn unlike_partitions(context: &Context, live: &Live, simulated: Allocation<'_>) -> Vec<String> {
    let Allocation { layout, request, .. } = simulated;
    let pools = |allocation: Allocation<'_>| {
        let cases = [allocation, allocation.at_its_roomiest()];
        cases.map(|case| [layout.step(), layout.tasks].map(|size| case.setup(size).pool))
    };
    let least = |allocation: Allocation<'_>| allocation.check().and(allocation.least_for_node());
    let is_unlike = |name: &String| {
        let there = simulated.with(Hardware::of(&context.site, live, request, from_ref(name)));
        let needs_more = |own| least(there).ok().is_none_or(|least| least > own);
        pools(there) != pools(simulated) || least(simulated).is_ok_and(needs_more)
    };
    let described = context.site.partitions.iter().map(|partition| &partition.name);
    let all: BTreeSet<_> = described.chain(live.partitions.iter().map(|p| &p.name)).collect();
    let own = &setting(context).requester_of(request).partitions;
    all.into_iter().filter(|name| !own.contains(name) && is_unlike(name)).cloned().collect()
}
