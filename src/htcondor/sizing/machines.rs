//! The site's machines as a DAG meets them, and keeping it on the fast ones.

use super::DagCase;
use crate::decide::Case;
use crate::htcondor::changes::Floor;
use crate::htcondor::dagman::DagFacts;
use crate::simulate::{Hosts, Matches, Pool};
use crate::site::{Need, NodeClass, Place};
use crate::units::{Bytes, Cores, Fraction, Slots};
use crate::workflow::{Characteristics, Demand};

/// The machines of at least `least_mips`.
///
/// A description that is stale or incomplete gives way to equal machines without number, because
/// a pool that is taken to be too small makes too low a cap look harmless.
pub(super) fn of_site(case: DagCase<'_>, least_mips: Option<u32>) -> Pool {
    described(case, least_mips).unwrap_or_else(|| Pool::of_slots(Slots(u32::MAX)))
}

/// How fast a concurrency limit fills. Each cycle starts one job on each partitionable slot, and
/// where the slots that the jobs accept cannot be counted, there may be only one.
pub(super) fn matches_under_limit(case: DagCase<'_>, facts: &DagFacts) -> Matches {
    let runs_one_job = |hosts: &Hosts| hosts.cores.is_none_or(|cores| cores <= Cores(1));
    match described(case, None) {
        Some(pool) if pool.groups.iter().all(runs_one_job) => Matches::All,
        Some(_) if !facts.has_own_requirements => Matches::OnePerHost,
        None if !case.pool.is_real => Matches::All,
        _ => Matches::One,
    }
}

/// Whether a concurrency limit of `slots` fills in one cycle on the machines above `floor`.
pub(super) fn fill_at_once(case: DagCase<'_>, floor: u32, slots: Slots) -> bool {
    let machines = of_site(case, Some(floor)).groups.into_iter().map(|hosts| hosts.count);
    machines.fold(0, u32::saturating_add) >= slots.0
}

/// The classes of at least `least_mips`, fastest first. That is the order that dagfit's rank asks
/// for, and the best that a DAG gets without it.
fn described(case: DagCase<'_>, least_mips: Option<u32>) -> Option<Pool> {
    let context = case.context;
    let hosts = |(class, speed): (&NodeClass, Option<f64>)| {
        let slots = class.cores.is_none().then_some(Slots(1));
        let (cores, memory) = (class.cores, class.memory);
        Some(Hosts {
            slots,
            cores,
            memory,
            speed: speed.unwrap_or(1.0),
            ..Hosts::single(class.nodes?.0)
        })
    };
    let site = &context.site;
    let rated = site.classes.iter().zip(site.speeds());
    let groups: Option<Vec<_>> =
        rated.filter(|(class, _)| class.mips >= least_mips).map(hosts).collect();
    let mut groups = groups.filter(|groups| !groups.is_empty() && !site.is_stale(context.now))?;
    groups.sort_by(|a, b| b.speed.total_cmp(&a.speed));
    Some(Pool { groups, cap: None })
}

/// Whether a rank by Mips could tell any machines apart.
pub(super) fn speeds_differ(case: DagCase<'_>) -> bool {
    let context = case.context;
    let mut mips = context.site.classes.iter().filter_map(|class| class.mips);
    let first = mips.next();
    !context.site.is_stale(context.now) && mips.any(|other| Some(other) != first)
}

/// The Mips of the floor, if the machines above it can run `slots` of the largest jobs at once.
pub(super) fn floor_mips(case: DagCase<'_>, facts: &DagFacts, slots: Slots) -> Option<u32> {
    let Case { context, workflow, terms, .. } = *case;
    // A job's own requirements may rule out every fast machine.
    if facts.has_own_requirements || !speeds_differ(case) {
        return None;
    }
    // A job's own concurrency limit fills more slowly on fewer machines.
    if facts.has_concurrency_limits && matches_under_limit(case, facts) != Matches::All {
        return None;
    }
    let Demand { cores, memory_mib, .. } = workflow.largest_demand();
    let memory = Bytes::from_mebibytes(memory_mib.into());
    let need = Need { place: Place::Pool, slots, cores, memory, gpus: 0 };
    context.site.speed_floor(terms.speed_floor, &need, context.now).ok()?.mips()
}

/// A floor that starts at `top` Mips.
pub(super) fn floor(case: DagCase<'_>, dag: &Characteristics, top: u32) -> Floor {
    let context = case.context;
    let classes: Vec<_> = context.site.classes.iter().filter_map(|class| class.mips).collect();
    let ladder = context.model.ladder(dag, 0.0, Slots(1));
    let rungs = descend(top, classes, ladder.iter().map(|rung| rung.speed));
    Floor { rungs, wait: context.policy.keys().htcondor.floor_wait }
}

/// Fits Huang's ladder of alternatives (VII.5.3), which starts at the share 1, to the Mips of the
/// site's classes. Each step down admits at least one more class, and none admits them all.
fn descend(top: u32, mut classes: Vec<u32>, shares: impl Iterator<Item = Fraction>) -> Vec<u32> {
    classes.sort_unstable();
    let slowest = classes.first().copied();
    let mut rungs = vec![top];
    for share in shares.skip(1) {
        classes.retain(|mips| Some(mips) < rungs.last());
        let on_ladder = classes.iter().find(|&&mips| f64::from(mips) >= share.0 * f64::from(top));
        rungs.extend(on_ladder.or(classes.last()).filter(|&&mips| Some(mips) != slowest));
    }
    rungs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rungs(classes: &[u32]) -> Vec<u32> {
        descend(classes[0], classes.into(), [1.0, 0.85, 0.7, 0.55].map(Fraction).into_iter())
    }

    #[test]
    fn many_close_classes_make_no_more_rungs_than_the_ladder_has() {
        assert_eq!(rungs(&[100, 95, 90, 86, 80, 72, 60, 50, 40, 30]), [100, 86, 72, 60]);
    }

    #[test]
    fn no_wait_is_spent_on_a_rung_that_admits_nothing_new() {
        assert_eq!(rungs(&[400, 200, 100]), [400, 200]);
        assert_eq!(rungs(&[400, 100]), [400]);
    }
}
