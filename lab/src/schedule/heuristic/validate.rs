//! Checks a schedule against the rules alone. It shares no logic with the schedulers.

use dagfit::workflow::VertexId;

use super::{Placement, Platform, Schedule, TaskGraph};

/// The first rule that `schedule` breaks, if any.
pub fn validate(graph: &TaskGraph, platform: &Platform, schedule: &Schedule) -> Result<(), String> {
    let (placed, vertices) = (&schedule.placements, graph.workflow().vertices());
    if placed.len() != vertices.len() {
        return Err(format!("{} placements for {} vertices", placed.len(), vertices.len()));
    }
    let ids = 0..placed.len() as VertexId;
    ids.clone().try_for_each(|id| runs_in_full(graph, platform, id, &placed[id as usize]))?;
    ids.clone().try_for_each(|id| waits_for_inputs(graph, platform, id, placed))?;
    hosts_run_one_task_at_a_time(placed)
}

/// Whether `a` is before `b` by more than rounding explains.
fn before(a: f64, b: f64) -> bool {
    a < b - 1e-9 * b.abs().max(1.0)
}

fn runs_in_full(
    graph: &TaskGraph,
    platform: &Platform,
    id: VertexId,
    placed: &Placement,
) -> Result<(), String> {
    let own = graph.seconds()[id as usize];
    let seconds = match (placed.host, graph.workflow().vertex(id).needs_host) {
        (None, false) => own,
        (Some(host), true) if host < platform.hosts() => {
            let listed = platform.listed_cost(id, host as usize);
            listed.unwrap_or(own / platform.speed(host))
        }
        (host, _) => return Err(format!("vertex {id} cannot have host {host:?}")),
    };
    let (Placement { start, finish, .. }, due) = (*placed, placed.start + seconds);
    if start >= 0.0 && finish.is_finite() && !before(finish, due) && !before(due, finish) {
        return Ok(());
    }
    Err(format!("vertex {id} takes {seconds} s but runs from {start} to {finish}"))
}

fn waits_for_inputs(
    graph: &TaskGraph,
    platform: &Platform,
    id: VertexId,
    placed: &[Placement],
) -> Result<(), String> {
    let child = &placed[id as usize];
    for (parent, bytes) in graph.workflow().inputs(id) {
        let source = &placed[parent as usize];
        let hosts = source.host.zip(child.host);
        let delay = hosts.map_or(0.0, |(a, b)| platform.transfer_seconds(bytes.0 as f64, a, b));
        if before(child.start, source.finish + delay) {
            return Err(format!("vertex {id} starts before its input from {parent} is there"));
        }
    }
    Ok(())
}

fn hosts_run_one_task_at_a_time(placed: &[Placement]) -> Result<(), String> {
    let mut runs: Vec<_> = placed.iter().enumerate().filter(|(_, p)| p.host.is_some()).collect();
    runs.sort_by(|(_, a), (_, b)| {
        a.host.cmp(&b.host).then(a.start.total_cmp(&b.start)).then(a.finish.total_cmp(&b.finish))
    });
    for ((first, a), (second, b)) in runs.iter().zip(runs.iter().skip(1)) {
        if a.host == b.host && before(b.start, a.finish) {
            return Err(format!("tasks {first} and {second} overlap on one host"));
        }
    }
    Ok(())
}
