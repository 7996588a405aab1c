//! Planning for a Slurm batch script, in the two halves that the plugins run.
//!
//! [`profile`] runs every search, with the user's rights. [`decide`] then picks from the result.

mod pace;
mod runner;
mod search;
mod selection;
#[cfg(test)]
mod tests;

use super::{Plan, Planner};
use crate::decide::Cause;
use crate::decide::slurm::{Setting, decide};
use crate::estimate::Estimate;
use crate::read::{Submission, Target};
use crate::request::layout::Layout;
use crate::request::slurm::SlurmRequest;
use crate::schedule::dispatch::{Order, Placement};
use crate::wire::profile::{Minimums, Profile, Veto};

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
    let profile = profile(planner, submission, estimate, Minimums::default());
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
    live: Minimums,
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
        live,
        ..Profile::default()
    };
    if let Err(veto) = simulate(&mut profile, planner, submission, estimate) {
        profile.veto.get_or_insert(veto);
    }
    selection::add(&mut profile, planner, submission, estimate);
    profile
}

/// Adds the curves of a task farm. They are wanted even under a veto, as a recommendation.
fn simulate(
    profile: &mut Profile,
    planner: &Planner,
    submission: &Submission,
    estimate: Option<&Estimate>,
) -> Result<(), Veto> {
    let (Target::Slurm { request, farm: Some(farm) }, Some(workflow), Some(estimate)) =
        (&submission.target, &submission.workflow, estimate)
    else {
        return Ok(());
    };
    let unclear = || Veto::new(Cause::NotUnderstood, "the counts of nodes and tasks disagree");
    let layout = Layout::of(request).ok_or_else(unclear)?;
    let allocation = Allocation::new(*farm, layout, request, workflow)?;
    if workflow.task_count() > 0 {
        let search = Search { planner, submission, workflow, estimate, request, layout };
        profile.curves = search.curves(allocation, &profile.live);
        profile.at_least = allocation.least_size();
        profile.layout = Some(layout);
        profile.favours_fast_nodes =
            farm.placement == Placement::Quickest && workflow.stored_edges() > 0;
        profile.pace = search.pace(allocation, profile);
    }
    Ok(())
}
