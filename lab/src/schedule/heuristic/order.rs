//! The orders in which MCP, DLS and HEFT take the tasks. Each puts parents before children.

use dagfit::workflow::VertexId;

use super::{Platform, TaskGraph, later};

/// MCP: by ascending ALAP time, which is by descending b-level.
///
/// The pseudo-code breaks ties by the ALAP times of all descendants, in quadratic space. Here
/// only the most urgent child counts.
pub(super) fn by_latest_start(graph: &TaskGraph, platform: &Platform) -> Vec<VertexId> {
    let levels = bottom_levels(graph, graph.seconds(), platform.mean_seconds_per_byte());
    descending(graph, |id| {
        let children = graph.workflow().children(id).iter();
        (levels[id as usize], children.map(|&child| levels[child as usize]).fold(0.0, later))
    })
}

/// DLS: by the longest path below a task less the longest above it, without transfers.
pub(super) fn by_dynamic_level(graph: &TaskGraph) -> Vec<VertexId> {
    let workflow = graph.workflow();
    let below = workflow.bottom_levels(graph.seconds());
    let mut above = graph.seconds().to_vec();
    for &id in workflow.topological_order() {
        let parents = workflow.parents(id).iter();
        above[id as usize] += parents.map(|&parent| above[parent as usize]).fold(0.0, later);
    }
    descending(graph, |id| (below[id as usize] - above[id as usize], 0.0))
}

/// HEFT: by descending b-level, with each cost averaged over the hosts.
pub(super) fn by_upward_rank(graph: &TaskGraph, platform: &Platform) -> Vec<VertexId> {
    let weights: Vec<f64> = (platform.clusters().iter().cloned())
        .map(|hosts| hosts.map(|host| platform.speed(host).recip()).sum::<f64>())
        .map(|slowness| slowness / f64::from(platform.hosts()))
        .collect();
    let mean = |id: VertexId| {
        if !graph.workflow().vertex(id).needs_host {
            return graph.seconds()[id as usize];
        }
        let clusters = weights.iter().enumerate();
        clusters.map(|(cluster, weight)| weight * graph.work(id, platform, cluster)).sum()
    };
    let means: Vec<f64> = (0..graph.seconds().len() as VertexId).map(mean).collect();
    let ranks = bottom_levels(graph, &means, platform.mean_seconds_per_byte());
    descending(graph, |id| (ranks[id as usize], 0.0))
}

/// The longest path that starts with each vertex, transfers included.
fn bottom_levels(graph: &TaskGraph, seconds: &[f64], seconds_per_byte: f64) -> Vec<f64> {
    let mut levels = vec![0.0; seconds.len()];
    for &id in graph.workflow().topological_order().iter().rev() {
        levels[id as usize] += seconds[id as usize];
        let level = levels[id as usize];
        for (parent, bytes) in graph.inputs(id) {
            let below = &mut levels[parent as usize];
            *below = later(*below, level + bytes * seconds_per_byte);
        }
    }
    levels
}

/// Equal keys keep their topological order, so a parent that takes no time still comes first.
fn descending(graph: &TaskGraph, key: impl Fn(VertexId) -> (f64, f64)) -> Vec<VertexId> {
    let order = graph.workflow().topological_order();
    let mut keyed: Vec<_> = order.iter().map(|&id| (key(id), id)).collect();
    keyed.sort_by(|(a, _), (b, _)| b.0.total_cmp(&a.0).then(b.1.total_cmp(&a.1)));
    keyed.into_iter().map(|(_, id)| id).collect()
}
