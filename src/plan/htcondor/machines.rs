//! The site's machines as a DAG meets them, and keeping it on the fast ones.

use crate::decide::htcondor::Floor;
use crate::plan::Case;
use crate::schedule::dispatch::{Hosts, Pool};
use crate::site::{Need, NodeClass, Place};
use crate::units::{Bytes, Cores, Slots};
use crate::workflow::Demand;

/// Fastest first. That is what dagfit's rank asks for, and the best that a DAG gets without it.
///
/// A description that is stale or incomplete gives way to equal machines without number, because
/// a pool that is taken to be too small makes too low a cap look harmless.
pub(super) fn of_site(Case { planner, .. }: Case<'_>) -> Pool {
    let hosts = |(class, speed): (&NodeClass, Option<f64>)| {
        let slots = class.cores.is_none().then_some(Slots(1));
        let (cores, memory) = (class.cores, class.memory);
        Some(Hosts { count: class.nodes?.0, slots, cores, memory, speed: speed.unwrap_or(1.0) })
    };
    let site = &planner.site;
    let groups: Option<Vec<_>> = site.classes.iter().zip(site.speeds()).map(hosts).collect();
    match groups.filter(|groups| !groups.is_empty() && !site.is_stale(planner.now)) {
        Some(mut groups) => {
            groups.sort_by(|a, b| b.speed.total_cmp(&a.speed));
            Pool { groups, cap: None }
        }
        None => Pool::of_slots(Slots(u32::MAX)),
    }
}

/// Whether a rank by Mips could tell any machines apart.
pub(super) fn speeds_differ(Case { planner, .. }: Case<'_>) -> bool {
    let mut mips = planner.site.classes.iter().filter_map(|class| class.mips);
    let first = mips.next();
    !planner.site.is_stale(planner.now) && mips.any(|other| Some(other) != first)
}

/// The floor, if the machines above it can run `slots` of the DAG's largest jobs at once.
pub(super) fn floor(case: Case<'_>, slots: Slots) -> Option<Floor> {
    let Case { planner, workflow, terms, .. } = case;
    let demands = workflow.tasks().map(|task| workflow.vertex(task).demand);
    let (cores, memory) = demands.fold((Cores(1), 0), |(cores, memory), demand: Demand| {
        (cores.max(demand.cores), demand.memory_mib.max(memory))
    });
    let memory = Bytes::from_mebibytes(memory.into());
    let need = Need { place: Place::Pool, slots, cores, memory, gpus: 0 };
    let top = planner.site.speed_floor(terms.speed_floor, &need, planner.now).ok()?.mips()?;
    let mut rungs: Vec<_> = planner.site.classes.iter().filter_map(|class| class.mips).collect();
    rungs.retain(|&mips| mips <= top);
    rungs.sort_unstable_by(|a, b| b.cmp(a));
    rungs.dedup();
    // A floor at the slowest class would shut nothing out.
    rungs.pop();
    Some(Floor { rungs, wait: planner.policy.keys().htcondor.floor_wait })
}
