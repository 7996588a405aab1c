//! Planning for DAGMan: the dispatcher as it will really run, under the cap that it can be given.

mod count;
mod machines;
mod mechanism;
mod pool;

#[cfg(test)]
mod tests;

use count::Sizing;
use mechanism::Mechanism;
pub use pool::Pool;

use super::changes::{Cap, Changes, OrderTable, Urgency};
use super::dagman::{DagFacts, DagJob};
use crate::Result;
use crate::cause::Cause;
use crate::decide::{Case, Context, Decision, Plan, Unit};
use crate::estimate::Estimate;
use crate::predict::Heuristic;
use crate::read::Format;
use crate::select::urgency::Stamp;
use crate::simulate::Order;
use crate::units::{Seconds, Slots};

/// The names of the nodes that are spared travel with every job.
const MAX_SPARED_BYTES: usize = 4096;

/// A workflow on its way through the stages, in one pool.
#[derive(Clone, Copy, derive_more::Deref)]
struct DagCase<'a> {
    #[deref]
    case: Case<'a>,
    pool: &'a Pool,
}

/// Opens what is known of the runtimes, and plans.
pub fn plan(context: &Context, pool: &Pool, dag: &DagJob) -> Result<(Decision, Changes)> {
    let (estimate, warnings) = context.estimate(dag, &dag.traces())?;
    let (Plan { mut decision, .. }, changes) =
        plan_estimated(context, pool, dag, estimate.as_ref());
    decision.warnings.extend(warnings);
    Ok((decision, changes))
}

pub(crate) fn plan_estimated(
    context: &Context,
    pool: &Pool,
    dag: &DagJob,
    estimate: Option<&Estimate>,
) -> (Plan, Changes) {
    context.plan(dag, estimate, |case| cap(DagCase { case, pool }, &dag.facts))
}

fn cap(case: DagCase<'_>, facts: &DagFacts) -> (Plan, Changes) {
    let Case { context, workflow, estimate, terms, .. } = *case;
    let keys = &context.policy.keys().htcondor;
    let (mechanisms, hindrance) = Mechanism::candidates(case, facts);
    let crowded = "too many service nodes would have to be left out of the cap";
    let hindrance = hindrance.or((!can_spare(facts)).then_some(crowded));

    // A sub-DAG names its nodes anew.
    let by_limit = mechanisms.contains(&Mechanism::Limit);
    let sorts = keys.order && by_limit && !facts.has_subdags && hindrance.is_none();
    let ordering = sorts.then(|| OrderTable::of(workflow, &estimate.runtimes.expected)).flatten();
    let priorities = ordering.as_ref().map(|(_, priorities)| &priorities[..]);
    let Some(Sizing { forecast, choice, cap, floor }) =
        count::size(case, facts, mechanisms, priorities)
    else {
        let reason = "a job fits no machine of the site, or a throttle lets none start";
        return (Decision::leave(Cause::CannotFinish, reason, terms).into(), Changes::default());
    };

    let mut decision = Decision::of(&forecast, &choice, Unit("running job", Slots(1)), terms);
    if let Some(reason) = hindrance.filter(|_| cap.is_some()) {
        decision = decision.overruled_by(Decision::leave(Cause::CannotCap, reason, terms));
    }
    let cap = cap.filter(|_| hindrance.is_none());
    let ordering = ordering.filter(|_| cap.is_some() && forecast.heuristic == Heuristic::Mcp);
    if ordering.is_none() && forecast.heuristic == Heuristic::Mcp {
        decision.heuristic = Some(Heuristic::Fcfs);
    }
    let order = match &ordering {
        Some((_, priorities)) => Order::by_priority(workflow, priorities),
        None => Order::first_come(workflow),
    };
    let mut changes = Changes::default();
    if case.submission.format != Format::Submit && can_spare(facts) {
        let floor = floor.or_else(|| harmless_floor(case, facts, cap, forecast.baseline.slots));
        changes = Changes {
            cap,
            drops_idle_claims: cap.is_some() && !case.pool.uses_idle_claims(),
            floor: floor.map(|top| machines::floor(case, &forecast.characteristics, top)),
            rank: keys.rank && machines::speeds_differ(case),
            order: ordering.map(|(table, _)| table),
            urgency: urgency(case, decision.predicted_seconds.unwrap_or_default()),
            spared: facts.service_nodes.clone(),
        };
    }
    changes.report_in(&mut decision);
    (Plan { forecast: Some(forecast), order: Some(order), ..decision.into() }, changes)
}

/// The floor, if the machines above it start as many jobs, and as soon, as the simulation had.
fn harmless_floor(
    case: DagCase<'_>,
    facts: &DagFacts,
    cap: Option<Cap>,
    uncapped: Slots,
) -> Option<u32> {
    match cap {
        None => machines::floor_mips(case, facts, uncapped),
        Some(Cap::MaxJobs(slots)) => machines::floor_mips(case, facts, slots),
        Some(Cap::Limit(slots)) => machines::floor_mips(case, facts, slots)
            .filter(|&floor| machines::fill_at_once(case, floor, slots)),
    }
}

fn can_spare(facts: &DagFacts) -> bool {
    facts.service_nodes.iter().map(|name| name.len() + 1).sum::<usize>() <= MAX_SPARED_BYTES
}

fn urgency(case: DagCase<'_>, latency: Seconds) -> Option<Urgency> {
    let Case { context, submission, estimate, .. } = *case;
    let policy = &context.policy.keys().urgency;
    let stamp = Stamp {
        failure: estimate.failure_rate.unwrap_or_default(),
        data: estimate.bytes_per_task.unwrap_or_default(),
        ..Stamp::new(&submission.directives, latency, context.now)
    };
    let shift = stamp.factors(&context.site, &[], context.now).shift(policy);
    policy.is_on().then(|| Urgency { shift, stamp: stamp.to_string() })
}
