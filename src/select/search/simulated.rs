//! A workflow as one more application: its runner maps the tasks, and the simulator is its model.

use super::{Grid, Mapper, Member, PerformanceModel};
use crate::simulate::{Hosts, Order, Setup, simulate};
use crate::units::{Nodes, Seconds};
use crate::workflow::Workflow;

/// Both the mapper and the performance model of a task farm.
#[derive(Clone, Copy)]
pub(crate) struct Simulated<'a> {
    pub workflow: &'a Workflow,
    /// Each vertex's runtime at speed 1.
    pub seconds: &'a [f64],
    pub order: &'a Order,
    /// What the runner makes of so many machines of speed 1.
    pub setup: &'a dyn Fn(Nodes) -> Setup,
}

impl Mapper for Simulated<'_> {
    type Mapping = Vec<u64>;

    /// No work is assigned beforehand.
    fn map(&self, _: &Grid, group: &[Member]) -> Option<Vec<u64>> {
        Some(vec![0; group.len()])
    }
}

impl PerformanceModel<Vec<u64>> for Simulated<'_> {
    fn predict(&self, grid: &Grid, group: &[Member], _: &Vec<u64>) -> Option<Seconds> {
        let connected = |&from: &Member| group.iter().all(|&to| grid.path(from, to).is_some());
        let mut setup = (self.setup)(Nodes(group.iter().map(|member| member.count).sum()));
        setup.pool.groups = at_speeds(&setup.pool.groups, grid, group);
        let run = || simulate(self.workflow, self.seconds, self.order, &setup).makespan;
        group.iter().all(connected).then(run)
    }
}

/// Deals `hosts` out evenly among the group's machines. A runner does not know which are fast, so
/// the slow ones come first.
fn at_speeds(hosts: &[Hosts], grid: &Grid, group: &[Member]) -> Vec<Hosts> {
    let machines: u32 = group.iter().map(|member| member.count).sum();
    let each = hosts.iter().map(|hosts| hosts.count).sum::<u32>().div_ceil(machines.max(1));
    let room =
        |member: &Member| (grid.machines[member.kind].speed, member.count.saturating_mul(each));
    let mut rooms: Vec<_> = group.iter().map(room).collect();
    rooms.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut dealt = Vec::new();
    for &alike in hosts {
        let mut left = alike.count;
        for (speed, room) in &mut rooms {
            let count = left.min(*room);
            (left, *room) = (left - count, *room - count);
            dealt.extend((count > 0).then_some(Hosts { count, speed: *speed, ..alike }));
        }
    }
    dealt
}
