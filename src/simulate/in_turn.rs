//! A runner that deals tasks to its workers like cards, so that none takes over another's.

use super::{Outcome, Setup, Stay};
use crate::units::{Seconds, Slots};
use crate::workflow::{Demand, Workflow};

pub(super) fn simulate(
    workflow: &Workflow,
    seconds: &[f64],
    Setup { pool, dispatcher }: &Setup,
    mut watch: impl FnMut(Stay),
) -> Outcome {
    let workers = pool.holds(Demand::ONE_CORE).0.min(workflow.task_count() as u32);
    let mut outcome =
        Outcome { makespan: Seconds::ZERO, peak: Slots(workers), events: seconds.len() as u64 };
    if workers == 0 && workflow.task_count() > 0 {
        return Outcome { makespan: Seconds(f64::INFINITY), ..outcome };
    }
    let speed = pool.groups.iter().map(|hosts| hosts.speed).fold(f64::INFINITY, f64::min);
    let mut free_at = vec![dispatcher.startup.0; workers as usize];
    let mut ends = vec![0.0; seconds.len()];
    let mut dealt = 0;
    for &id in workflow.topological_order() {
        let ready = workflow.parents(id).iter().map(|&p| ends[p as usize]).fold(0.0, f64::max);
        let mut end = ready + seconds[id as usize];
        if workflow.needs_host(id) {
            let host = dealt % workers;
            let start = ready.max(free_at[host as usize]);
            end = start + dispatcher.start_delay.0 + seconds[id as usize] / speed;
            watch(Stay { task: id, host, start: Seconds(start), end: Seconds(end) });
            free_at[host as usize] = end;
            dealt += 1;
        }
        ends[id as usize] = end;
        outcome.makespan.0 = outcome.makespan.0.max(end);
    }
    outcome
}
