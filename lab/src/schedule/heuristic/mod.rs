//! The list schedulers of Huang (IV.2.3, V.6) and HEFT (Topcuoglu, Hariri and Wu 2002).
//!
//! A host runs one task at a time, to its end. Data leaves when its producer ends, links have no
//! contention, and a transfer within a host is free. A hostless vertex starts as soon as its
//! parents have ended, and its edges carry nothing.

mod earliest_finish;
mod first_ready;
mod graph;
mod order;
mod platform;
mod pool;
#[cfg(test)]
mod tests;
mod validate;

use dagfit::predict::model::Heuristic;
use dagfit::units::Seconds;
use dagfit::workflow::VertexId;
use earliest_finish::Gaps;
use first_ready::Pick;
pub use graph::TaskGraph;
pub use platform::{Cluster, HostId, Platform};
pub use validate::validate;

/// What one counted operation takes on Huang's 2.8 GHz scheduling machine. The dissertation
/// timed its schedulers and gives no such figure, so this one is assumed.
pub const OPERATION_TIME: Seconds = Seconds(1e-6);

/// What a heuristic does. The library knows only their names.
pub trait Scheduler: Copy + Into<Heuristic> {
    fn schedule(self, graph: &TaskGraph, platform: &Platform) -> Schedule {
        self.prepare(graph, platform).schedule(platform)
    }

    /// Orders the tasks once, by their costs on `platform`, to schedule them at many sizes.
    fn prepare<'a>(self, graph: &'a TaskGraph, platform: &Platform) -> Prepared<'a> {
        let order = match self.into() {
            Heuristic::Mcp => order::by_latest_start(graph, platform),
            Heuristic::Dls => order::by_dynamic_level(graph),
            Heuristic::Heft => order::by_upward_rank(graph, platform),
            Heuristic::Fca | Heuristic::Fcfs | Heuristic::Greedy => Vec::new(),
        };
        Prepared { heuristic: self.into(), graph, order }
    }

    /// The steps that the pseudo-code takes, however few this implementation needs.
    ///
    /// A step visits a task or an edge. MCP, DLS and HEFT do so once for each level they compute
    /// and again for every host, and they sort the tasks. FCA keeps its hosts sorted.
    fn operations(self, tasks: u64, edges: u64, hosts: u32) -> f64 {
        let (tasks, hosts) = (tasks as f64, f64::from(hosts));
        let pass = tasks + edges as f64;
        let sorting = tasks * tasks.max(1.0).log2();
        match self.into() {
            Heuristic::Mcp | Heuristic::Heft => pass * (1.0 + hosts) + sorting,
            Heuristic::Dls => pass * (2.0 + hosts) + sorting,
            Heuristic::Fca => pass + tasks * hosts.max(1.0).log2(),
            Heuristic::Fcfs | Heuristic::Greedy => pass,
        }
    }

    /// The scheduler's own running time at an SCR of 1. With the makespan it makes the turn-around.
    fn scheduling_time(self, graph: &TaskGraph, hosts: u32) -> Seconds {
        let workflow = graph.workflow();
        let (tasks, edges) = (workflow.task_count() as u64, workflow.stored_edges() as u64);
        OPERATION_TIME * self.operations(tasks, edges, hosts)
    }
}

impl Scheduler for Heuristic {}

/// A heuristic that has ordered one graph's tasks.
#[derive(Clone, Debug)]
pub struct Prepared<'a> {
    heuristic: Heuristic,
    graph: &'a TaskGraph<'a>,
    /// Empty for the heuristics that take tasks as they become ready.
    order: Vec<VertexId>,
}

impl Prepared<'_> {
    pub fn schedule(&self, platform: &Platform) -> Schedule {
        let Self { graph, order, .. } = self;
        let placements = match self.heuristic {
            Heuristic::Mcp | Heuristic::Dls => {
                earliest_finish::place(graph, platform, order, Gaps::Left)
            }
            Heuristic::Heft => earliest_finish::place(graph, platform, order, Gaps::Filled),
            Heuristic::Fca => first_ready::place(graph, platform, Pick::Fastest),
            Heuristic::Fcfs => first_ready::place(graph, platform, Pick::LongestIdle),
            Heuristic::Greedy => first_ready::place(graph, platform, Pick::Random),
        };
        Schedule { placements }
    }
}

/// Where and when a vertex runs, in seconds from the workflow's start.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Placement {
    /// `None` for a hostless vertex.
    pub host: Option<HostId>,
    pub start: f64,
    pub finish: f64,
}

/// A placement for every vertex, indexed by [`VertexId`].
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule {
    pub placements: Vec<Placement>,
}

impl Schedule {
    pub fn makespan(&self) -> Seconds {
        Seconds(self.placements.iter().map(|placement| placement.finish).fold(0.0, f64::max))
    }

    /// The hosts that run at least one task, in ascending order.
    pub fn hosts_used(&self) -> Vec<HostId> {
        let mut hosts: Vec<_> = self.placements.iter().filter_map(|placed| placed.host).collect();
        hosts.sort_unstable();
        hosts.dedup();
        hosts
    }
}

/// The later of two times. Unlike `f64::max` it is one instruction, as no time is NaN.
fn later(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

fn earlier(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
