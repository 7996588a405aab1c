//! Placing tasks, in a given order, each on the host that ends it soonest.
//!
//! The textbook tries every input on every host. But within a cluster the inputs are complete at
//! the same moment everywhere, except on the host that makes the last of them. So one pass over
//! the inputs and one search of a [`Pool`] give the same answer.

use std::hint::select_unpredictable;

use dagfit::workflow::VertexId;

use super::pool::{Offer, Pool};
use super::{HostId, Placement, Platform, TaskGraph};

/// Whether a task may run in idle time before tasks that were placed earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Gaps {
    Left,
    Filled,
}

/// Ties go to the earlier cluster, then to the faster host, then to the lower number.
pub(super) fn place(
    graph: &TaskGraph,
    platform: &Platform,
    order: &[VertexId],
    gaps: Gaps,
) -> Vec<Placement> {
    let workflow = graph.workflow();
    let mut seat_of = vec![0; platform.hosts() as usize];
    let mut pools = Vec::new();
    for hosts in platform.clusters() {
        let mut hosts = platform.fastest_first(hosts.clone());
        // One of these is always unused, and no slower host can beat it.
        hosts.truncate(workflow.task_count().max(1));
        hosts.iter().enumerate().for_each(|(seat, &host)| seat_of[host as usize] = seat);
        pools.push(Pool::new(hosts, platform, gaps));
    }

    let mut placed = vec![Placement::default(); workflow.vertices().len()];
    for &id in order {
        if !workflow.vertex(id).needs_host {
            placed[id as usize] = graph.place_hostless(id, &placed);
            continue;
        }
        let (mut best_cluster, mut best) = (0, Offer::NONE);
        for (cluster, pool) in pools.iter().enumerate() {
            let work = graph.work(id, platform, cluster);
            if cluster > 0 && pool.soonest_finish(0.0, work) >= best.finish {
                continue;
            }
            let (ready, source) = last_input(graph, id, platform, cluster, &placed);
            let at_source = source.filter(|&host| {
                platform.cluster_of(host) == cluster
                    && pool.may_start_before(seat_of[host as usize], ready)
            });
            let at_source = at_source.map_or(Offer::NONE, |host| {
                let ready = graph.inputs_reach(id, host, platform, &placed);
                pool.offer(seat_of[host as usize], ready, work)
            });
            let offer = pool.best_offer(ready, work, at_source);
            if cluster == 0 || offer.finish < best.finish {
                (best_cluster, best) = (cluster, offer);
            }
        }
        let host = pools[best_cluster].accept(best);
        placed[id as usize] =
            Placement { host: Some(host), start: best.start, finish: best.finish };
    }
    placed
}

/// When the inputs of `id` reach a host of `cluster` that made none, and whence the last comes.
fn last_input(
    graph: &TaskGraph,
    id: VertexId,
    platform: &Platform,
    cluster: usize,
    placed: &[Placement],
) -> (f64, Option<HostId>) {
    let links = platform.links_to(cluster);
    // Times are not negative, so their bits sort as they do, and integers compare without a branch.
    let (mut last, mut source) = (0, id);
    for (parent, bytes) in graph.inputs(id) {
        let Placement { host, finish, .. } = placed[parent as usize];
        let arrival = (finish + bytes * links.seconds_per_byte(host.unwrap_or(0))).to_bits();
        source = select_unpredictable(arrival > last, parent, source);
        last = last.max(arrival);
    }
    (f64::from_bits(last), placed[source as usize].host)
}
