//! Planning for DAGMan: the dispatcher as it will really run, under the cap that it can be given.

mod machines;
mod pool;
mod sizing;
#[cfg(test)]
mod tests;

use super::{Case, Plan};
use crate::decide::htcondor::{Cap, Changes, OrderTable, Urgency};
use crate::decide::{Cause, Decision};
use crate::policy::htcondor::CapChoice;
use crate::predict::Strategy;
use crate::read::Format;
use crate::read::dagman::DagFacts;
use crate::schedule::dispatch::Order;
use crate::select::urgency::Stamp;
use crate::units::Seconds;

pub use pool::Pool;
use sizing::Sizing;

/// The names of the nodes that are spared travel with every job.
const MAX_SPARED_BYTES: usize = 4096;

pub(super) fn plan(case: Case<'_>, facts: &DagFacts) -> Plan {
    let Case { planner, workflow, estimate, terms, .. } = case;
    let keys = &planner.policy.keys().htcondor;
    let by_limit = keys.cap == CapChoice::Auto && planner.pool.suits_limits();
    let cap = if by_limit { Cap::Limit } else { Cap::MaxJobs };
    let hindrance = hindrance(case, facts, by_limit);

    // MaxJobs withholds ready nodes, so there is nothing to sort; a sub-DAG names its nodes anew.
    let sorts = keys.order && by_limit && !facts.has_subdags && hindrance.is_none();
    let ordering = sorts.then(|| OrderTable::of(workflow, &estimate.runtimes.expected)).flatten();
    let priorities = ordering.as_ref().map(|(_, priorities)| &priorities[..]);
    let Some(Sizing { forecast, choice, binds, floor }) =
        sizing::size(case, facts, cap, priorities)
    else {
        let reason = "a job fits no machine of the site, or a throttle lets none start";
        return Decision::leave(Cause::CannotFinish, reason, terms).into();
    };

    let mut decision = Decision::of(&forecast, &choice, terms);
    let slots = (binds && hindrance.is_none()).then_some(choice.point.slots);
    if let Some(reason) = hindrance.filter(|_| binds) {
        decision = decision.overruled_by(Decision::leave(Cause::CannotCap, reason, terms));
    }
    let ordering = ordering.filter(|_| slots.is_some() && forecast.strategy == Strategy::Mcp);
    if ordering.is_none() && forecast.strategy == Strategy::Mcp {
        decision.heuristic = Some(Strategy::Fcfs);
    }
    let order = match &ordering {
        Some((_, priorities)) => Order::by_priority(workflow, priorities),
        None => Order::first_come(workflow),
    };
    let mut changes = Changes::default();
    if case.submission.format != Format::Submit && can_spare(facts) {
        let at_once = slots.unwrap_or(forecast.baseline.slots);
        let floor = floor.or_else(|| machines::floor_mips(case, facts, at_once));
        changes = Changes {
            cap: slots.map(cap),
            floor: floor.map(|top| machines::floor(case, &forecast.characteristics, top)),
            rank: keys.rank && machines::speeds_differ(case),
            order: ordering.map(|(table, _)| table),
            urgency: urgency(case, decision.predicted_seconds.unwrap_or_default()),
            spared: facts.service_nodes.clone(),
        };
    }
    changes.report_in(&mut decision);
    Plan {
        forecast: Some(forecast),
        order: Some(order),
        htcondor: Some(changes),
        ..decision.into()
    }
}

/// Why no cap can be set, if none can.
fn hindrance(case: Case<'_>, facts: &DagFacts, by_limit: bool) -> Option<&'static str> {
    let hindrances = [
        (case.submission.format == Format::Submit, "only max_slots applies to jobs outside a DAG"),
        (!can_spare(facts), "too many service nodes would have to be left out of the cap"),
    ];
    let under_max_jobs = [
        (facts.has_many_job_nodes, "MaxJobs counts a node of many jobs as one"),
        (facts.has_subdags, "MaxJobs does not reach into sub-DAGs; each is sized when it starts"),
        (facts.has_parallel_jobs, "MaxJobs would hold back parallel-universe jobs"),
        (!facts.service_nodes.is_empty(), "MaxJobs would count service and provisioner nodes"),
        (case.submission.user_limit.is_some(), "the DAG has a MaxJobs of its own, which stands"),
    ];
    let mut all = hindrances.into_iter().chain(under_max_jobs.into_iter().filter(|_| !by_limit));
    all.find_map(|(holds, reason)| holds.then_some(reason))
}

fn can_spare(facts: &DagFacts) -> bool {
    facts.service_nodes.iter().map(|name| name.len() + 1).sum::<usize>() <= MAX_SPARED_BYTES
}

fn urgency(
    Case { planner, submission, estimate, .. }: Case<'_>,
    latency: Seconds,
) -> Option<Urgency> {
    let policy = &planner.policy.keys().urgency;
    let stamp = Stamp {
        failure: estimate.failure_rate.unwrap_or_default(),
        data: estimate.bytes_per_task.unwrap_or_default(),
        ..Stamp::new(&submission.directives, latency, planner.now)
    };
    let shift = stamp.factors(&planner.site, &[], planner.now).shift(policy);
    policy.is_on().then(|| Urgency { shift, stamp: stamp.to_string() })
}
