//! The bound that holds for any runtimes.
//!
//! Tasks can run at once exactly when none depends on another: when they form an *antichain*.
//! The largest one can exceed the widest level, as a slow task on one level overlaps the next.

use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Levels, VertexId, Workflow};

/// Above this many vertices and edges the exact flow could take longer than a submission may,
/// and the chain cover's looser bound stands.
const MAX_EXACT_SIZE: usize = 60_000;

/// No schedule of `workflow`, whatever the runtimes, runs more tasks at once than this.
pub(crate) fn most_at_once(workflow: &Workflow) -> u32 {
    let cover = greedy_chain_cover(workflow);
    let too_large = workflow.vertices().len() + workflow.stored_edges() > MAX_EXACT_SIZE;
    if too_large || cover == Levels::of(workflow).width() {
        return cover;
    }
    largest_antichain(workflow)
}

/// The number of chains in a cover of all tasks. A chain runs one task at a time.
///
/// Each task continues a chain that ends at a parent, or starts one. Chains that end at a vertex
/// move on to its last child to be visited, where they stay on offer.
fn greedy_chain_cover(workflow: &Workflow) -> u32 {
    let count = workflow.vertices().len();
    let mut ending_at = vec![0u32; count];
    let mut unvisited: Vec<usize> =
        (0..count as VertexId).map(|id| workflow.children(id).len()).collect();
    let mut chains = 0;
    for &id in workflow.topological_order() {
        let parents = workflow.parents(id);
        let mut here = 0;
        for &parent in parents {
            unvisited[parent as usize] -= 1;
            if unvisited[parent as usize] == 0 {
                here += std::mem::take(&mut ending_at[parent as usize]);
            }
        }
        if here == 0 && workflow.needs_host(id) {
            match parents.iter().find(|&&parent| ending_at[parent as usize] > 0) {
                Some(&parent) => ending_at[parent as usize] -= 1,
                None => chains += 1,
            }
            here = 1;
        }
        ending_at[id as usize] = here;
    }
    chains
}

/// By Dilworth's theorem: the tasks, less a maximum matching of tasks to descendants.
fn largest_antichain(workflow: &Workflow) -> u32 {
    let count = workflow.vertices().len() as u32;
    let unbounded = count;
    let (before, after) = (|id: VertexId| 2 * id, |id: VertexId| 2 * id + 1);
    let (source, sink) = (2 * count, 2 * count + 1);
    let mut arcs = Vec::new();
    for id in workflow.tasks() {
        arcs.extend([(source, after(id), 1), (before(id), sink, 1)]);
    }
    for id in 0..count {
        // Flow may pass through a vertex, which spares building the transitive closure.
        arcs.push((before(id), after(id), unbounded));
        arcs.extend(workflow.children(id).iter().map(|&c| (after(id), before(c), unbounded)));
    }
    let network = DiGraph::<(), u32>::from_edges(arcs);
    let (matched, _) = dinics(&network, NodeIndex::from(source), NodeIndex::from(sink));
    workflow.task_count() as u32 - matched
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{seeded, small_workflow};

    fn by_brute_force(workflow: &Workflow) -> u32 {
        let mut ancestors = vec![0u32; workflow.vertices().len()];
        for &id in workflow.topological_order() {
            for &parent in workflow.parents(id) {
                ancestors[id as usize] |= ancestors[parent as usize] | 1 << parent;
            }
        }
        let tasks: u32 = workflow.tasks().map(|id| 1 << id).sum();
        let independent = |set: &u32| {
            workflow.tasks().all(|id| set >> id & 1 == 0 || ancestors[id as usize] & set == 0)
        };
        (0..=tasks).map(|set| set & tasks).filter(independent).map(u32::count_ones).max().unwrap()
    }

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn the_bound_is_the_largest_set_of_independent_tasks(workflow in small_workflow(11)) {
            let largest = by_brute_force(&workflow);
            prop_assert_eq!(most_at_once(&workflow), largest);
            prop_assert!(greedy_chain_cover(&workflow) >= largest);
        }
    }
}
