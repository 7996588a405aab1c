use dagfit::units::{Bandwidth, Bytes};
use dagfit::workflow::{Builder, Vertex, Workflow};
use proptest::prelude::*;

use super::*;
use crate::testing::{seconds_of, seeded, small_workflow, workflow};

const FREE: Bandwidth = Bandwidth(f64::INFINITY);

fn graph_of(workflow: &Workflow) -> TaskGraph<'_> {
    TaskGraph::new(workflow, seconds_of(workflow))
}

fn with_transfers(seconds: &[f64], edges: &[(u32, u32, u64)]) -> Workflow {
    let mut builder = Builder::new();
    for (number, &seconds) in seconds.iter().enumerate() {
        builder.add(&number.to_string(), Vertex::lasting(Seconds(seconds))).unwrap();
    }
    for &(parent, child, bytes) in edges {
        builder.transfer(parent, child, Bytes(bytes)).unwrap();
    }
    builder.build().unwrap()
}

fn hosts_of(schedule: &Schedule) -> Vec<HostId> {
    schedule.placements.iter().filter_map(|placed| placed.host).collect()
}

/// Up to three clusters of up to nine hosts, many of them equally fast.
fn small_platform() -> impl Strategy<Value = Platform> {
    (1..=3usize).prop_flat_map(|count| {
        let speeds = prop::collection::vec(prop::sample::select(&[0.5, 1.0, 1.0, 1.7][..]), 1..10);
        let bandwidth = prop::sample::select(vec![Bandwidth(3e7), Bandwidth(1e9), FREE]);
        let cluster = (speeds, prop::collection::vec(bandwidth, count))
            .prop_map(|(speeds, bandwidths)| Cluster { speeds, bandwidths });
        prop::collection::vec(cluster, count).prop_map(|clusters| Platform::of_clusters(&clusters))
    })
}

/// The soonest that any host could end task `id`, given the tasks in `earlier`, by trying all.
fn soonest_finish(
    (graph, platform): (&TaskGraph, &Platform),
    placed: &[Placement],
    (id, earlier): (VertexId, &[VertexId]),
    insert: bool,
) -> f64 {
    let on_host = |host| {
        let ready = graph.inputs_reach(id, host, platform, placed);
        let duration = graph.duration(id, platform, host);
        let others = earlier.iter().map(|&other| placed[other as usize]);
        let others: Vec<_> = others.filter(|other| other.host == Some(host)).collect();
        let clear = |&start: &f64| {
            others.iter().all(|o| o.finish <= start || (insert && start + duration <= o.start))
        };
        let starts = others.iter().map(|other| other.finish.max(ready)).chain([ready]);
        starts.filter(clear).fold(f64::INFINITY, f64::min) + duration
    };
    (0..platform.hosts()).map(on_host).fold(f64::INFINITY, f64::min)
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_heuristic_keeps_the_rules(workflow in small_workflow(40), platform in small_platform()) {
        let graph = graph_of(&workflow);
        for heuristic in Heuristic::ALL {
            let schedule = heuristic.schedule(&graph, &platform);
            prop_assert_eq!(validate(&graph, &platform, &schedule), Ok(()), "{}", heuristic);
        }
    }

    #[test]
    fn tasks_that_take_no_time_keep_the_rules(
        workflow in small_workflow(40),
        platform in small_platform(),
    ) {
        let seconds = seconds_of(&workflow).iter().map(|seconds| seconds % 3.0).collect();
        let graph = TaskGraph::new(&workflow, seconds);
        for heuristic in Heuristic::ALL {
            let schedule = heuristic.schedule(&graph, &platform);
            prop_assert_eq!(validate(&graph, &platform, &schedule), Ok(()), "{}", heuristic);
        }
    }

    #[test]
    fn the_search_finds_what_trying_every_host_finds(
        workflow in small_workflow(40),
        platform in small_platform(),
    ) {
        let graph = graph_of(&workflow);
        for heuristic in [Heuristic::Mcp, Heuristic::Dls, Heuristic::Heft] {
            let prepared = heuristic.prepare(&graph, &platform);
            let placed = prepared.schedule(&platform).placements;
            for (position, &id) in prepared.order.iter().enumerate() {
                let (step, insert) = ((id, &prepared.order[..position]), heuristic == Heuristic::Heft);
                if workflow.vertex(id).needs_host {
                    let soonest = soonest_finish((&graph, &platform), &placed, step, insert);
                    prop_assert_eq!(placed[id as usize].finish, soonest, "{}", heuristic);
                }
            }
        }
    }

    #[test]
    fn enough_hosts_and_free_transfers_leave_the_critical_path(workflow in small_workflow(30)) {
        let graph = graph_of(&workflow);
        let critical = workflow.bottom_levels(graph.seconds()).into_iter().fold(0.0, f64::max);
        for heuristic in Heuristic::ALL {
            let makespan = heuristic.schedule(&graph, &Platform::identical(30, FREE)).makespan();
            prop_assert_eq!(makespan, Seconds(critical), "{}", heuristic);
        }
    }
}

#[test]
fn heft_takes_80_on_its_papers_example() {
    #[rustfmt::skip]
    let costs = [
        [14, 16, 9], [13, 19, 18], [11, 13, 19], [13, 8, 17], [12, 13, 10],
        [13, 16, 9], [7, 15, 11], [5, 11, 14], [18, 12, 20], [21, 7, 16],
    ];
    #[rustfmt::skip]
    let edges = [
        (1, 2, 18), (1, 3, 12), (1, 4, 9), (1, 5, 11), (1, 6, 14), (2, 8, 19), (2, 9, 16),
        (3, 7, 23), (4, 8, 27), (4, 9, 23), (5, 9, 13), (6, 8, 15), (7, 10, 17), (8, 10, 11),
        (9, 10, 13),
    ];
    let workflow = with_transfers(&[1.0; 10], &edges.map(|(a, b, bytes)| (a - 1, b - 1, bytes)));
    let costs = costs.iter().map(|row| row.map(f64::from).to_vec()).collect();
    let (graph, platform) = (graph_of(&workflow), Platform::with_costs(costs, Bandwidth(1.0)));
    let schedule = Heuristic::Heft.schedule(&graph, &platform);
    assert_eq!(schedule.makespan(), Seconds(80.0));
    assert_eq!(validate(&graph, &platform, &schedule), Ok(()));
}

#[test]
fn mcp_starts_the_long_chain_first_and_fcfs_does_not() {
    let workflow = workflow(&[1.0, 1.0, 1.0, 5.0], &[(2, 3)]);
    let (graph, platform) = (graph_of(&workflow), Platform::identical(2, FREE));
    assert_eq!(Heuristic::Mcp.schedule(&graph, &platform).makespan(), Seconds(6.0));
    assert_eq!(Heuristic::Fcfs.schedule(&graph, &platform).makespan(), Seconds(7.0));
}

#[test]
fn dls_takes_a_short_entry_task_before_a_deep_one() {
    let workflow = workflow(&[10.0, 4.0, 1.0], &[(0, 1)]);
    let (graph, platform) = (graph_of(&workflow), Platform::identical(1, FREE));
    assert_eq!(Heuristic::Mcp.prepare(&graph, &platform).order, [0, 1, 2]);
    assert_eq!(Heuristic::Dls.prepare(&graph, &platform).order, [0, 2, 1]);
}

#[test]
fn fca_returns_to_the_fastest_host_and_fcfs_goes_round() {
    let workflow = workflow(&[6.0; 3], &[(0, 1), (1, 2)]);
    let graph = graph_of(&workflow);
    let platform = Platform::with_speeds(vec![1.0, 3.0, 2.0], FREE);
    assert_eq!(hosts_of(&Heuristic::Fca.schedule(&graph, &platform)), [1, 1, 1]);
    assert_eq!(hosts_of(&Heuristic::Fcfs.schedule(&graph, &platform)), [0, 1, 2]);
}

#[test]
fn mcp_keeps_a_child_beside_data_that_is_slow_to_move() {
    let workflow = with_transfers(&[1.0; 3], &[(0, 1, 50), (0, 2, 50)]);
    let (graph, platform) = (graph_of(&workflow), Platform::identical(3, Bandwidth(1.0)));
    assert_eq!(Heuristic::Mcp.schedule(&graph, &platform).makespan(), Seconds(3.0));
    assert_eq!(Heuristic::Fcfs.schedule(&graph, &platform).makespan(), Seconds(52.0));
}

#[test]
fn the_validator_catches_each_broken_rule() {
    let workflow = with_transfers(&[2.0; 3], &[(0, 1, 5)]);
    let (graph, platform) = (graph_of(&workflow), Platform::identical(2, Bandwidth(1.0)));
    let at = |host, start, finish| Placement { host, start, finish };
    let sound = [at(Some(0), 0.0, 2.0), at(Some(1), 7.0, 9.0), at(Some(0), 2.0, 4.0)];
    assert_eq!(validate(&graph, &platform, &Schedule { placements: sound.to_vec() }), Ok(()));
    for (id, broken, complaint) in [
        (1, at(Some(1), 6.0, 8.0), "before its input"),
        (2, at(Some(0), 1.0, 3.0), "overlap"),
        (2, at(Some(0), 2.0, 3.0), "takes 2 s"),
        (2, at(Some(2), 2.0, 4.0), "cannot have host"),
        (2, at(None, 2.0, 4.0), "cannot have host"),
    ] {
        let mut placements = sound.to_vec();
        placements[id] = broken;
        let error = validate(&graph, &platform, &Schedule { placements }).unwrap_err();
        assert!(error.contains(complaint), "{error}");
    }
}
