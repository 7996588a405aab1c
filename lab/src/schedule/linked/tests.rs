use std::collections::BTreeSet;

use dagfit::predict::model::Heuristic;
use dagfit::units::{Bandwidth, Bytes, Seconds};
use dagfit::workflow::{Builder, Vertex, Workflow};
use proptest::prelude::*;

use super::*;
use crate::schedule::heuristic::{Scheduler, validate};
use crate::testing::{seconds_of, seeded, small_workflow};

fn network(links: u32, duplex: bool, topology: Topology) -> Network {
    Network { links: NonZeroU32::new(links), duplex, topology }
}

/// One-second tasks, and `(parent, child)` edges that take ten seconds.
fn chatty(tasks: usize, edges: &[(u32, u32)]) -> Workflow {
    let mut builder = Builder::new();
    for task in 0..tasks {
        builder.add(&task.to_string(), Vertex::lasting(Seconds(1.0))).unwrap();
    }
    for &(parent, child) in edges {
        builder.transfer(parent, child, Bytes(10)).unwrap();
    }
    builder.build().unwrap()
}

/// The makespan when task `i` must run on `hosts[i]`.
fn forced(network: Network, edges: &[(u32, u32)], hosts: &[HostId]) -> f64 {
    let workflow = chatty(hosts.len(), edges);
    let graph = TaskGraph::new(&workflow, seconds_of(&workflow));
    let placed = |(at, &host)| Placement { host: Some(host), start: f64::from(at), finish: 0.0 };
    let plan = Schedule { placements: (0..).zip(hosts).map(placed).collect() };
    network.replay(&graph, &Platform::identical(4, Bandwidth(1.0)), &plan).schedule.makespan().0
}

#[test]
fn a_host_sends_only_as_many_messages_at_once_as_it_has_links() {
    let fan = |links| {
        forced(network(links, false, Topology::Full), &[(0, 1), (0, 2), (0, 3)], &[0, 1, 2, 3])
    };
    assert_eq!([1, 2, 3, 0].map(fan), [32.0, 22.0, 12.0, 12.0]);
}

#[test]
fn duplex_helps_only_opposite_transfers_between_the_same_hosts() {
    let run = |duplex, hosts| forced(network(1, duplex, Topology::Full), &[(0, 2), (1, 3)], hosts);
    assert_eq!((run(false, &[0, 1, 1, 0]), run(true, &[0, 1, 1, 0])), (22.0, 12.0));
    assert_eq!(run(true, &[0, 1, 1, 2]), 22.0);
}

#[test]
fn each_hop_takes_the_whole_transfer_time() {
    let one_to_two = |topology| forced(network(0, false, topology), &[(0, 1)], &[1, 2]);
    assert_eq!(Topology::ALL.map(one_to_two), [12.0, 22.0, 12.0, 22.0, 22.0]);
}

#[test]
fn the_task_with_least_slack_goes_first() {
    let workflow = crate::testing::workflow(&[5.0, 1.0, 9.0], &[(1, 2)]);
    let graph = TaskGraph::new(&workflow, seconds_of(&workflow));
    assert_eq!(by_slack(&graph, &Platform::identical(2, Bandwidth(1.0))), [1, 2, 0]);
}

#[test]
fn every_route_arrives_through_hosts_that_exist() {
    for (topology, hosts) in Topology::ALL.into_iter().flat_map(|t| (1..=20).map(move |n| (t, n))) {
        for (from, to) in (0..hosts).flat_map(|from| (0..hosts).map(move |to| (from, to))) {
            let next = |&at: &HostId| (at != to).then(|| topology.next_hop(at, to, hosts));
            let route: Vec<_> =
                std::iter::successors(Some(from), next).take(hosts as usize).collect();
            assert!(
                route.last() == Some(&to) && route.iter().all(|&at| at < hosts),
                "{topology:?} {route:?}"
            );
        }
    }
}

/// Checks the transfers against the rules alone.
fn check_transfers(network: Network, graph: &TaskGraph, linked: &LinkedSchedule) {
    let placed = |id: VertexId| linked.schedule.placements[id as usize];
    for child in graph.workflow().tasks() {
        for (parent, _) in graph.inputs(child).filter(|(_, bytes)| *bytes > 0.0) {
            let (mut at, mut time) = (placed(parent).host, placed(parent).finish);
            for hop in
                linked.transfers.iter().filter(|hop| (hop.parent, hop.child) == (parent, child))
            {
                assert!(Some(hop.from) == at && hop.start >= time, "{hop:?}");
                (at, time) = (Some(hop.to), hop.finish);
            }
            assert!(at == placed(child).host && time <= placed(child).start);
        }
    }
    for (host, now) in linked.transfers.iter().flat_map(|t| [(t.from, t.start), (t.to, t.start)]) {
        let active: Vec<_> =
            linked.transfers.iter().filter(|t| t.start <= now && now < t.finish).collect();
        let between = |from, to| active.iter().filter(|t| (t.from, t.to) == (from, to)).count();
        let peers: BTreeSet<_> = active.iter().flat_map(|t| [t.from, t.to]).collect();
        let links = |peer| match (between(host, peer), between(peer, host)) {
            (sent, received) if network.duplex => sent.max(received),
            (sent, received) => sent + received,
        };
        let held: usize = peers.into_iter().map(links).sum();
        assert!(
            network.links.is_none_or(|links| held <= links.get() as usize),
            "host {host} at {now}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn schedules_keep_to_the_network(
        workflow in small_workflow(16),
        speeds in prop::collection::vec(0.5..2.0, 1..7),
        (links, duplex, topology) in (0..3u32, any::<bool>(), 0..5usize),
    ) {
        let network = network(links, duplex, Topology::ALL[topology]);
        let graph = TaskGraph::new(&workflow, seconds_of(&workflow));
        let platform = Platform::with_speeds(speeds, Bandwidth(2e8));
        let heft = Heuristic::Heft.schedule(&graph, &platform);
        for linked in [network.schedule(&graph, &platform), network.replay(&graph, &platform, &heft)] {
            prop_assert_eq!(validate(&graph, &platform, &linked.schedule), Ok(()));
            check_transfers(network, &graph, &linked);
        }
        let free = Network::default().replay(&graph, &platform, &heft).schedule.makespan();
        prop_assert!((free.0 - heft.makespan().0).abs() < 1e-9);
    }
}
