//! Planning for a Slurm batch script, in the two halves that the plugins run.
//!
//! [`profile`] runs every search, with the user's rights. [`decide`] then picks from the result.

mod hardware;
mod pace;
mod runner;
mod search;
mod selection;
mod share;
mod steps;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::slice::from_ref;

use super::{Plan, Planner};
use crate::decide::Cause;
use crate::decide::slurm::{Setting, decide};
use crate::estimate::{Estimate, StepRoom};
use crate::read::{Submission, Target};
use crate::request::layout::Layout;
use crate::request::slurm::{Packing, Runner, SlurmRequest, Started};
use crate::request::step::Cpus;
use crate::schedule::dispatch::{Order, Placement};
use crate::wire::profile::{Assumed, Profile, Veto};

use hardware::Hardware;
pub use hardware::{Live, LivePartition, NodeKind};
use runner::Allocation;
use search::Search;

pub(super) fn plan(
    planner: &Planner,
    submission: &Submission,
    estimate: Option<&Estimate>,
) -> Plan {
    let no_request = SlurmRequest::default();
    let request = match &submission.target {
        Target::Slurm { request, .. } => request,
        _ => &no_request,
    };
    let profile = profile(planner, submission, estimate, &Live::default());
    let ruling = decide(setting(planner), request, &profile);
    let order = submission.workflow.as_ref().map(Order::first_come);
    Plan { forecast: ruling.forecast, order, auction: ruling.auction, ..ruling.decision.into() }
}

fn setting(planner: &Planner) -> Setting<'_> {
    let Planner { policy, site, requester, now, shows_bids, .. } = planner;
    Setting { policy, site, requester, now: *now, shows_bids: *shows_bids }
}

/// All that slurmctld needs to know of a submission. `live` adds to the site description.
pub fn profile(
    planner: &Planner,
    submission: &Submission,
    estimate: Option<&Estimate>,
    live: &Live,
) -> Profile {
    let obstacle = submission.obstacle.as_ref().map(|obstacle| Veto {
        advice: obstacle.advice.clone(),
        ..Veto::new(obstacle.kind.into(), &obstacle.reason)
    });
    let timed_out = estimate.and_then(|estimate| estimate.timed_out.as_ref());
    let mut profile = Profile {
        wishes: submission.directives.clone(),
        tasks: submission.workflow.as_ref().map(|workflow| workflow.task_count() as u64),
        veto: obstacle.or(timed_out.map(|why| Veto::new(Cause::TimedOut, why))),
        live: live.minimums.clone(),
        ..Profile::default()
    };
    if let Err(veto) = simulate(&mut profile, planner, submission, estimate, live) {
        profile.veto.get_or_insert(veto);
    }
    selection::add(&mut profile, planner, submission, estimate, live);
    profile
}

/// Adds the curves of a task farm. They are wanted even under a veto, as a recommendation.
fn simulate(
    profile: &mut Profile,
    planner: &Planner,
    submission: &Submission,
    estimate: Option<&Estimate>,
    live: &Live,
) -> Result<(), Veto> {
    let (Target::Slurm { request, farm: Some(farm) }, Some(workflow), Some(estimate)) =
        (&submission.target, &submission.workflow, estimate)
    else {
        return Ok(());
    };
    let unclear = || Veto::new(Cause::NotUnderstood, "the counts of nodes and tasks disagree");
    let layout = Layout::of(request).ok_or_else(unclear)?;
    let allocation =
        Allocation::new(*farm, layout, request, hardware(planner, live, request), workflow);
    allocation.check()?;
    if workflow.task_count() == 0 {
        return Ok(());
    }
    // A job with a model of its own has said what it needs.
    if submission.directives.model.is_none() {
        profile.least_for_node = allocation.least_for_node().unwrap_or_else(|veto| {
            profile.veto.get_or_insert(veto);
            layout.tasks
        });
    }
    profile.at_least = allocation.least_size();
    profile.layout = Some(layout);
    profile.has_unknown_pauses = farm.has_unknown_pauses;
    profile.assumed = allocation.steps().map(|_| Assumed::of(request));
    profile.unlike_partitions = unlike_partitions(planner, live, allocation);
    let mixed = live.partitions.iter().filter(|partition| partition.mixes_kinds(request, &layout));
    profile.mixed_partitions = mixed.flat_map(LivePartition::names).collect();
    profile.favours_fast_nodes =
        farm.placement == Placement::Quickest && workflow.stored_edges() > 0;
    let search = Search { planner, submission, workflow, estimate, request, layout };
    profile.curves = search.curves(allocation, profile);
    profile.pace = search.pace(allocation, profile);
    Ok(())
}

/// What it takes to read the job log of GNU parallel, which times a step's wait too.
pub(super) fn step_room(
    planner: &Planner,
    submission: &Submission,
    live: &Live,
) -> Option<StepRoom> {
    let Target::Slurm { request, farm: Some(farm) } = &submission.target else { return None };
    let (Runner::GnuParallel, Packing::Steps { claim, started }) = (farm.runner, farm.packing)
    else {
        return None;
    };
    let (layout, workflow) = (Layout::of(request)?, submission.workflow.as_ref()?);
    let allocation =
        Allocation::new(*farm, layout, request, hardware(planner, live, request), workflow);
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
fn hardware(planner: &Planner, live: &Live, request: &SlurmRequest) -> Hardware {
    Hardware::of(&planner.site, live, request, &setting(planner).requester_of(request).partitions)
}

/// The other partitions where the job's curves would not hold.
fn unlike_partitions(planner: &Planner, live: &Live, simulated: Allocation<'_>) -> Vec<String> {
    let Allocation { layout, request, .. } = simulated;
    let pools = |allocation: Allocation<'_>| {
        let cases = [allocation, allocation.at_its_roomiest()];
        cases.map(|case| [layout.step(), layout.tasks].map(|size| case.setup(size).pool))
    };
    let least = |allocation: Allocation<'_>| allocation.check().and(allocation.least_for_node());
    let is_unlike = |name: &String| {
        let there = simulated.with(Hardware::of(&planner.site, live, request, from_ref(name)));
        let needs_more = |own| least(there).ok().is_none_or(|least| least > own);
        pools(there) != pools(simulated) || least(simulated).is_ok_and(needs_more)
    };
    let described = planner.site.partitions.iter().map(|partition| &partition.name);
    let all: BTreeSet<_> = described.chain(live.partitions.iter().map(|p| &p.name)).collect();
    let own = &setting(planner).requester_of(request).partitions;
    all.into_iter().filter(|name| !own.contains(name) && is_unlike(name)).cloned().collect()
}
