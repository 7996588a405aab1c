//! A workflow as one more application: its runner maps the tasks, and the simulator is its model.

use super::{Grid, Mapper, Member, PerformanceModel};
use crate::schedule::dispatch::{Dispatcher, Hosts, Order, Pool, Setup, simulate};
use crate::units::Seconds;
use crate::workflow::Workflow;

/// Both the mapper and the performance model of a task farm.
#[derive(Clone, Copy, Debug)]
pub struct Simulated<'a> {
    pub workflow: &'a Workflow,
    /// Each vertex's runtime at speed 1.
    pub seconds: &'a [f64],
    pub order: &'a Order,
    pub dispatcher: Dispatcher,
    /// What the runner makes of one machine. The group supplies the count and the speed.
    pub host: Hosts,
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
        let hosts = |member: &Member| Hosts {
            count: member.count,
            speed: grid.machines[member.kind].speed,
            ..self.host
        };
        let mut groups: Vec<_> = group.iter().map(hosts).collect();
        // A runner does not know which hosts are fast, so assume that it tries the slow ones first.
        groups.sort_by(|a, b| a.speed.total_cmp(&b.speed));
        let setup = Setup { pool: Pool { groups, cap: None }, dispatcher: self.dispatcher };
        let run = || simulate(self.workflow, self.seconds, self.order, &setup).makespan;
        group.iter().all(connected).then(run)
    }
}
