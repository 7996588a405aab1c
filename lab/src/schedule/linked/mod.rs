//! Al-Ofeishat's list scheduler, and the network model that it plans for.
//!
//! Each host has a limited number of *links*. A transfer holds one at both ends, and goes from
//! neighbour to neighbour through the topology, arriving whole before it is passed on. Where links
//! are duplex, two transfers in opposite directions between the same hosts share a pair.

mod links;
#[cfg(test)]
mod tests;
mod topology;

use std::num::NonZeroU32;

use dagfit::workflow::VertexId;
use links::Links;
pub use topology::Topology;

use super::heuristic::{HostId, Placement, Platform, Schedule, TaskGraph};

/// How hosts are joined. The default is the other heuristics' network, which has no contention.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Network {
    /// The links of each host. `None` is as many as it needs.
    pub links: Option<NonZeroU32>,
    pub duplex: bool,
    pub topology: Topology,
}

/// One hop of the data that `parent` sends to `child`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transfer {
    pub parent: VertexId,
    pub child: VertexId,
    pub from: HostId,
    pub to: HostId,
    pub start: f64,
    pub finish: f64,
}

/// A schedule with the transfers that it rests on.
#[derive(Clone, Debug, PartialEq)]
pub struct LinkedSchedule {
    pub schedule: Schedule,
    pub transfers: Vec<Transfer>,
}

impl Network {
    /// The paper's scheduler (section 2). Tasks are taken by least slack. Each is tried on every
    /// host, with its transfers booked on the links, and stays where it ends first.
    pub fn schedule(&self, graph: &TaskGraph, platform: &Platform) -> LinkedSchedule {
        let mut board = Board::new(self, graph, platform);
        for id in by_slack(graph, platform) {
            let host = graph.workflow().vertex(id).needs_host.then(|| board.best_host(id));
            board.place(id, host);
        }
        board.finish()
    }

    /// What becomes of a schedule that ignored this network: the same hosts, the same order on
    /// each, and the waits for links.
    pub fn replay(
        &self,
        graph: &TaskGraph,
        platform: &Platform,
        plan: &Schedule,
    ) -> LinkedSchedule {
        let mut order = graph.workflow().topological_order().to_vec();
        order.sort_by(|&a, &b| {
            let (a, b) = (&plan.placements[a as usize], &plan.placements[b as usize]);
            a.start.total_cmp(&b.start).then(a.finish.total_cmp(&b.finish))
        });
        let mut board = Board::new(self, graph, platform);
        for id in order {
            board.place(id, plan.placements[id as usize].host);
        }
        board.finish()
    }
}

/// A vertex's slack is the critical path less the longest path from it, by mean runtimes and
/// without transfers. The sort is stable, so a parent that takes no time stays before its child.
fn by_slack(graph: &TaskGraph, platform: &Platform) -> Vec<VertexId> {
    let workflow = graph.workflow();
    let mut means = graph.seconds().to_vec();
    for id in workflow.tasks() {
        let total: f64 = (0..platform.hosts()).map(|host| graph.duration(id, platform, host)).sum();
        means[id as usize] = total / f64::from(platform.hosts());
    }
    let below = workflow.bottom_levels(&means);
    let mut order = workflow.topological_order().to_vec();
    order.sort_by(|&a, &b| below[b as usize].total_cmp(&below[a as usize]));
    order
}

/// A schedule in the making.
struct Board<'a> {
    graph: &'a TaskGraph<'a>,
    platform: &'a Platform,
    topology: Topology,
    links: Links,
    free_at: Vec<f64>,
    placements: Vec<Placement>,
    transfers: Vec<Transfer>,
}

impl<'a> Board<'a> {
    fn new(network: &Network, graph: &'a TaskGraph<'a>, platform: &'a Platform) -> Self {
        Self {
            graph,
            platform,
            topology: network.topology,
            links: Links::new(network, platform.hosts()),
            free_at: vec![0.0; platform.hosts() as usize],
            placements: vec![Placement::default(); graph.seconds().len()],
            transfers: Vec::new(),
        }
    }

    /// The parents of `id` with what they send, in the order in which they end.
    fn inputs(&self, id: VertexId) -> Vec<(VertexId, f64)> {
        let mut inputs: Vec<_> = self.graph.inputs(id).collect();
        let end = |(parent, _): &(VertexId, f64)| self.placements[*parent as usize].finish;
        inputs.sort_by(|a, b| end(a).total_cmp(&end(b)));
        inputs
    }

    fn best_host(&mut self, id: VertexId) -> HostId {
        let inputs = self.inputs(id);
        let parents_end = inputs.last().map_or(0.0, |last| self.placements[last.0 as usize].finish);
        let mut best = (f64::INFINITY, 0);
        for host in 0..self.platform.hosts() {
            let (free, seconds) =
                (self.free_at[host as usize], self.graph.duration(id, self.platform, host));
            if free.max(parents_end) + seconds < best.0 {
                let booked = self.transfers.len();
                let finish = free.max(self.gather(id, &inputs, host)) + seconds;
                self.transfers.truncate(booked);
                self.links.undo();
                best = if finish < best.0 { (finish, host) } else { best };
            }
        }
        best.1
    }

    fn place(&mut self, id: VertexId, host: Option<HostId>) {
        let inputs = self.inputs(id);
        let (start, seconds) = match host {
            Some(host) => (
                self.gather(id, &inputs, host).max(self.free_at[host as usize]),
                self.graph.duration(id, self.platform, host),
            ),
            None => (
                inputs.last().map_or(0.0, |last| self.placements[last.0 as usize].finish),
                self.graph.seconds()[id as usize],
            ),
        };
        self.links.keep();
        self.placements[id as usize] = Placement { host, start, finish: start + seconds };
        if let Some(host) = host {
            self.free_at[host as usize] = start + seconds;
        }
    }

    /// Books the transfers that bring `child` its inputs on `host`, and returns when all are there.
    ///
    /// The inputs enter `host` in order. That spares each a search from the beginning, which would
    /// make a task with thousands of parents quadratic.
    fn gather(&mut self, child: VertexId, inputs: &[(VertexId, f64)], host: HostId) -> f64 {
        let (mut all_there, mut last_entry) = (0.0_f64, 0.0_f64);
        for &(parent, bytes) in inputs {
            let Placement { host: source, finish: mut time, .. } = self.placements[parent as usize];
            let mut from = source.filter(|_| bytes > 0.0).unwrap_or(host);
            while from != host {
                let to = self.topology.next_hop(from, host, self.platform.hosts());
                let seconds = self.platform.transfer_seconds(bytes, from, to);
                let in_order = to == host && self.links.are_limited();
                let start = self.links.book(
                    from,
                    to,
                    if in_order { time.max(last_entry) } else { time },
                    seconds,
                );
                last_entry = if in_order { start } else { last_entry };
                time = start + seconds;
                self.transfers.push(Transfer { parent, child, from, to, start, finish: time });
                from = to;
            }
            all_there = all_there.max(time);
        }
        all_there
    }

    fn finish(self) -> LinkedSchedule {
        LinkedSchedule {
            schedule: Schedule { placements: self.placements },
            transfers: self.transfers,
        }
    }
}
