//! How fast a workflow runs on nodes of several speeds, when it is partly luck which task gets which.

use crate::estimate::Runtimes;
use crate::simulate::{Hosts, Order, Pool, Setup, lot, simulate};
use crate::slurm::farm::Farm;
use crate::slurm::profile::{MixedSpeed, NodeMix};
use crate::workflow::Workflow;

/// The mean of so many runs is eight times as sure as one run.
const MAX_RUNS: u32 = 64;
/// No run starts once those before it have simulated so many events and hosts.
const EVENTS: u64 = 1_000_000;

/// `alike` is the job's setup at speed 1, as it was sized.
pub(super) fn of(
    mix: NodeMix,
    workflow: &Workflow,
    runtimes: &Runtimes,
    alike: &Setup,
    Farm { turns, placement, .. }: Farm,
) -> Option<MixedSpeed> {
    let hosts: u64 = alike.pool.groups.iter().map(|hosts| u64::from(hosts.count)).sum();
    // Tasks that are dealt in advance wait for the slowest node.
    if hosts > EVENTS || alike.dispatcher.dealt_in_turn {
        return None;
    }
    let (order, mixed) = (Order::first_come(workflow), at_their_speeds(&alike.pool, hosts, &mix));
    let scenarios = runtimes.scenarios.iter().chain([&runtimes.expected]).cycle();

    let (mut on_alike, mut on_mixed, mut events) = (0.0, 0.0, 0);
    for ((run, seconds), turn) in (0..MAX_RUNS).zip(scenarios).zip(turns.iter().cycle()) {
        let mut setup = alike.clone();
        setup.dispatcher.turn = turn.in_run(run);
        let mut makespan = |setup: &Setup| {
            let outcome = simulate(workflow, seconds, &order, setup);
            events += hosts + outcome.events;
            outcome.makespan.0
        };
        on_alike += makespan(&setup);
        setup.pool.groups = shuffled(&mixed, run);
        setup.dispatcher.placement = placement;
        on_mixed += makespan(&setup);
        if events >= EVENTS {
            break;
        }
    }
    Some(MixedSpeed { mix, speed: on_alike / on_mixed }).filter(|pace| pace.speed.is_finite())
}

/// Each of the pool's `hosts` on its own, spread evenly over the nodes.
fn at_their_speeds(pool: &Pool, hosts: u64, mix: &NodeMix) -> Vec<Hosts> {
    let nodes: u64 = mix.nodes.iter().map(|&(_, nodes)| u64::from(nodes.0)).sum();
    let speed_of = |host: u64| {
        let mut passed = 0;
        let class = mix.nodes.iter().find(|&&(_, count)| {
            passed += u64::from(count.0);
            host * nodes / hosts < passed
        });
        class.map_or(1.0, |&(speed, _)| speed)
    };
    let each = pool.groups.iter().flat_map(|&group| (0..group.count).map(move |_| group));
    (0..)
        .zip(each)
        .map(|(host, group)| Hosts { count: 1, speed: speed_of(host), ..group })
        .collect()
}

/// It is luck which host a runner takes for its first.
fn shuffled(hosts: &[Hosts], seed: u32) -> Vec<Hosts> {
    let mut numbered: Vec<_> = (0..).zip(hosts).collect();
    numbered.sort_by_key(|&(number, _)| lot(!seed, number));
    numbered.into_iter().map(|(_, &host)| host).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimate::{self, Sources};
    use crate::slurm::farm::Packing;
    use crate::testing::workflow;
    use crate::units::{Nodes, Slots};

    #[test]
    fn there_is_no_pace_for_dealt_tasks_or_for_more_hosts_than_the_budget() {
        let task = workflow(&[60.0], &[]);
        let runtimes = estimate::runtimes(&task, &Sources::default()).runtimes;
        let is_paced = |hosts: u32, dealt_in_turn| {
            let mut alike = Setup::ideal(Slots(hosts));
            alike.dispatcher.dealt_in_turn = dealt_in_turn;
            let nodes = [1.0, 2.0].map(|speed| (speed, Nodes(hosts / 2))).into();
            let mix = NodeMix { slots: Slots(hosts), nodes };
            of(mix, &task, &runtimes, &alike, Farm::new(Packing::OnePerTask)).is_some()
        };
        assert!(is_paced(4, false));
        assert!(!is_paced(4, true));
        assert!(!is_paced(u32::MAX, false));
    }
}
