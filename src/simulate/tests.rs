use proptest::prelude::*;

use super::*;
use crate::testing::{seconds_of, seeded, small_workflow, workflow};
use crate::units::{Bytes, Cores};
use crate::workflow::{Builder, Demand, Gate, Throttle, Vertex};

fn first_come(workflow: &Workflow, setup: &Setup) -> Outcome {
    simulate(workflow, &seconds_of(workflow), &Order::first_come(workflow), setup)
}

fn with(slots: u32, dispatcher: Dispatcher) -> Setup {
    Setup { dispatcher, ..Setup::ideal(Slots(slots)) }
}

fn independent(vertices: &[Vertex], throttles: &[Throttle]) -> Workflow {
    let mut builder = Builder::new();
    throttles.iter().for_each(|&throttle| _ = builder.throttle(throttle));
    for (number, &vertex) in vertices.iter().enumerate() {
        builder.add(&number.to_string(), vertex).unwrap();
    }
    builder.build().unwrap()
}

const TEN_SECONDS: Vertex = Vertex::lasting(Seconds(10.0));

#[test]
fn work_queue_gives_a_lone_task_to_the_host_that_has_been_quickest() {
    let joined = workflow(&[8.0, 8.0, 8.0, 40.0], &[(0, 3), (1, 3), (2, 3)]);
    let groups = [1.0, 4.0, 2.0, 8.0].map(|speed| Hosts { speed, ..Hosts::single(1) }).into();
    let mut setup = Setup { pool: Pool { groups, cap: None }, dispatcher: Dispatcher::IDEAL };
    assert_eq!(first_come(&joined, &setup).makespan, Seconds(8.0 + 40.0));
    // The fastest host has run nothing, so nothing speaks for it.
    setup.dispatcher.placement = Placement::Quickest;
    assert_eq!(first_come(&joined, &setup).makespan, Seconds(8.0 + 10.0));
}

#[test]
fn priorities_start_the_long_task_first_but_only_inside_the_idle_window() {
    let tasks = workflow(&[1.0, 1.0, 1.0, 1.0, 4.0], &[]);
    let seconds = seconds_of(&tasks);
    let longest_first = Order::by_priority(&tasks, &seconds);
    let makespan =
        |dispatcher| simulate(&tasks, &seconds, &longest_first, &with(2, dispatcher)).makespan;
    assert_eq!(first_come(&tasks, &Setup::ideal(Slots(2))).makespan, Seconds(6.0));
    assert_eq!(makespan(Dispatcher::IDEAL), Seconds(4.0));
    assert_eq!(
        makespan(Dispatcher { idle_window: Some(Slots(1)), ..Dispatcher::IDEAL }),
        Seconds(6.0)
    );
}

#[test]
fn the_users_priority_outranks_ours() {
    let tasks =
        independent(&[TEN_SECONDS, Vertex { priority: 1, ..TEN_SECONDS }, TEN_SECONDS], &[]);
    assert_eq!(Order::by_priority(&tasks, &[5.0, 1.0, 9.0]).tasks(&tasks), [1, 2, 0]);
}

#[test]
fn a_queued_task_reuses_a_claim_but_a_withheld_one_waits_for_the_cycle() {
    let tasks = workflow(&[5.0; 4], &[]);
    let condor =
        Dispatcher { cycle: Seconds(60.0), notice_delay: Seconds(2.0), ..Dispatcher::IDEAL };
    assert_eq!(first_come(&tasks, &with(1, condor)).makespan, Seconds(20.0));
    let max_jobs = Dispatcher { max_submitted: Some(Slots(1)), ..condor };
    assert_eq!(first_come(&tasks, &with(9, max_jobs)).makespan, Seconds(185.0));
    let holding = Dispatcher { claim_hold: Seconds(20.0), ..max_jobs };
    assert_eq!(first_come(&tasks, &with(9, holding)).makespan, Seconds(26.0));
}

#[test]
fn a_cycle_on_demand_only_waits_for_the_last_one_to_age() {
    let chain = workflow(&[25.0, 5.0, 5.0], &[(0, 1), (1, 2)]);
    let timed =
        Dispatcher { cycle: Seconds(20.0), notice_delay: Seconds(1.0), ..Dispatcher::IDEAL };
    assert_eq!(first_come(&chain, &with(1, timed)).makespan, Seconds(65.0));
    let on_demand = Dispatcher { cycle_on_demand: true, ..timed };
    assert_eq!(first_come(&chain, &with(1, on_demand)).makespan, Seconds(51.0));
}

#[test]
fn delays_add_up_along_a_chain() {
    let slow = Dispatcher {
        startup: Seconds(100.0),
        start_delay: Seconds(1.0),
        notice_delay: Seconds(10.0),
        ..Dispatcher::IDEAL
    };
    assert_eq!(
        first_come(&workflow(&[5.0, 5.0], &[(0, 1)]), &with(2, slow)).makespan,
        Seconds(122.0)
    );
}

#[test]
fn small_tasks_fill_what_large_ones_leave() {
    let asking = |cores, memory_mib| Vertex {
        demand: Demand { cores: Cores(cores), memory_mib, disk_mib: 0 },
        ..TEN_SECONDS
    };
    let memory = Some(Bytes::from_mebibytes(1000));
    let node = Hosts { slots: None, cores: Some(Cores(4)), memory, ..Hosts::single(1) };
    let makespan = |tasks: &[Vertex]| {
        let setup = Setup { pool: Pool::of(node), dispatcher: Dispatcher::IDEAL };
        first_come(&independent(tasks, &[]), &setup).makespan.0
    };
    assert_eq!(makespan(&[asking(3, 0), asking(3, 0), asking(1, 0), asking(1, 0)]), 20.0);
    assert_eq!(makespan(&[asking(1, 600), asking(1, 600)]), 20.0);
    assert_eq!(
        makespan(&[Vertex { demand: Demand::WHOLE_HOST, ..TEN_SECONDS }, TEN_SECONDS]),
        20.0
    );
    assert_eq!(makespan(&[asking(5, 0)]), f64::INFINITY);
}

/// Makeflow 7.16.4 with one real worker gives these peaks for tasks that fit it.
#[test]
fn a_work_queue_worker_is_divided_in_equal_parts_and_loses_the_last_when_its_disk_shrinks() {
    let peak = |worker_cores, division, (cores, memory_mib, disk_mib)| {
        let demand = Demand { cores: Cores(cores), memory_mib, disk_mib };
        let worker = Hosts {
            slots: None,
            cores: Some(Cores(worker_cores)),
            memory: Some(Bytes::from_mebibytes(8000)),
            disk: Some(Bytes::from_mebibytes(9000)),
            division,
            ..Hosts::single(1)
        };
        let setup = Setup { pool: Pool::of(worker), dispatcher: Dispatcher::IDEAL };
        let tasks = independent(&[Vertex { demand, ..TEN_SECONDS }; 9], &[]);
        let peak = first_come(&tasks, &setup).peak;
        assert_eq!(setup.pool.holds(demand), peak);
        peak.0
    };
    let demands = [(1, 0, 0), (3, 0, 0), (1, 3000, 0), (1, 0, 3000), (8, 0, 0), (1, 0, 9001)];
    assert_eq!(demands.map(|demand| peak(8, Division::Equal, demand)), [8, 2, 2, 3, 1, 0]);
    assert_eq!(demands.map(|demand| peak(8, Division::Short, demand)), [7, 1, 1, 2, 1, 0]);
    assert_eq!([1, 2, 3].map(|cores| peak(cores, Division::Short, (1, 0, 0))), [1, 1, 2]);
}

#[test]
fn a_host_with_free_cores_but_no_room_for_any_task_is_not_searched() {
    let events = |division, (cores, memory_mib, disk_mib)| {
        let demand = Demand { cores: Cores(cores), memory_mib, disk_mib };
        let size = Some(Bytes::from_mebibytes(8000));
        let (cores, memory, disk) = (Some(Cores(8)), size, size);
        let hosts = Hosts { slots: None, cores, memory, disk, division, ..Hosts::single(100) };
        let setup = Setup { pool: Pool::of(hosts), dispatcher: Dispatcher::IDEAL };
        first_come(&independent(&[Vertex { demand, ..TEN_SECONDS }; 1000], &[]), &setup).events
    };
    let filling_every_core = events(Division::AsAsked, (2, 0, 0));
    assert_eq!(events(Division::Short, (2, 0, 0)), filling_every_core);
    for demand in [(3, 0, 0), (1, 3000, 0), (1, 0, 3000)] {
        assert_eq!(events(Division::AsAsked, demand), filling_every_core, "{demand:?}");
    }
}

#[test]
fn a_category_binds_within_the_wider_throttle() {
    let throttles = [Throttle { limit: 3, within: None }, Throttle { limit: 1, within: Some(0) }];
    let gated = |throttle| Vertex { gate: Gate::Holds(throttle), ..TEN_SECONDS };
    let tasks = independent(&[1, 1, 1, 0, 0, 0].map(gated), &throttles);
    let outcome = first_come(&tasks, &Setup::ideal(Slots(100)));
    assert_eq!((outcome.peak, outcome.makespan.0 >= 30.0), (Slots(3), true));
}

#[test]
fn a_node_of_many_jobs_takes_one_place() {
    let mut builder = Builder::new();
    let one_node = builder.throttle(Throttle { limit: 1, within: None });
    for node in ["a", "b"] {
        let (before, after) = (builder.joint().unwrap(), builder.joint().unwrap());
        builder.vertex_mut(before).gate = Gate::Takes(one_node);
        builder.vertex_mut(after).gate = Gate::Frees(one_node);
        let jobs = [0, 1, 2].map(|n| builder.add(&format!("{node}[{n}]"), TEN_SECONDS).unwrap());
        builder.connect(&[before], &jobs).unwrap();
        builder.connect(&jobs, &[after]).unwrap();
    }
    let outcome = first_come(&builder.build().unwrap(), &Setup::ideal(Slots(100)));
    assert_eq!((outcome.peak, outcome.makespan), (Slots(3), Seconds(20.0)));
}

/// The orders are those of the real programs, for four rules that each follow their two children
/// in the file, on one worker.
#[test]
fn rules_start_in_the_order_of_each_makeflow() {
    let started = |turn, max_submitted| {
        let edges: Vec<_> =
            (0..12).filter(|id| id % 3 < 2).map(|id| (id / 3 * 3 + 2, id)).collect();
        let rules = workflow(&[1.0; 12], &edges);
        let setup = with(1, Dispatcher { turn, max_submitted, ..Dispatcher::IDEAL });
        let mut names = Vec::new();
        simulate_watching(
            &rules,
            &seconds_of(&rules),
            &Order::first_come(&rules),
            &setup,
            |stay| {
                let id = stay.task as usize;
                names.push([["a", "b", "c", "d"][id / 3], ["1", "2", ""][id % 3]].concat());
            },
        );
        names.join(" ")
    };
    let three = Some(Slots(3));
    assert_eq!(started(Turn::NewestFirst, None), "a a1 a2 b b1 b2 c c1 c2 d d1 d2");
    assert_eq!(started(Turn::NewestFirst, three), "b b2 b1 a a2 a1 c c1 c2 d d1 d2");
    assert_eq!(started(Turn::FromTheEnd, None), "d c b a d2 d1 c2 c1 b2 b1 a2 a1");
    assert_eq!(started(Turn::FromTheEnd, three), "d c b d2 d1 c2 c1 b2 b1 a a2 a1");
}

#[test]
fn ends_that_come_close_together_bury_a_task_in_a_stack() {
    // Two tasks, each with a long child that is next on the stack, and then a short one.
    let long_ones_start = |turn, second_end| {
        let seconds = [10.0, second_end, 50.0, 5.0, 50.0, 5.0];
        let tasks = workflow(&seconds, &[(0, 2), (0, 3), (1, 4), (1, 5)]);
        let (setup, mut starts) = (with(2, Dispatcher { turn, ..Dispatcher::IDEAL }), [0.0; 6]);
        let note = |stay: Stay| starts[stay.task as usize] = stay.start.0;
        simulate_watching(&tasks, &seconds, &Order::first_come(&tasks), &setup, note);
        [starts[2], starts[4]]
    };
    assert_eq!(long_ones_start(Turn::NewestFirst, 10.125), [10.0, 10.125]);
    assert_eq!(long_ones_start(Turn::NewestOfBatch, 10.125), [15.125, 10.125]);
    assert_eq!(long_ones_start(Turn::NewestOfBatch, 10.25), [10.0, 10.25]);
}

#[test]
fn a_dealt_task_waits_for_its_own_worker() {
    let dealing = Dispatcher { dealt_in_turn: true, ..Dispatcher::IDEAL };
    let tasks = workflow(&[9.0, 1.0, 9.0, 1.0], &[]);
    assert_eq!(first_come(&tasks, &with(2, dealing)).makespan, Seconds(18.0));
    assert_eq!(first_come(&tasks, &Setup::ideal(Slots(2))).makespan, Seconds(10.0));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn runs_keep_dependencies_and_never_idle_a_slot(
        tasks in small_workflow(25),
        slots in 1..6usize,
        turn in prop::sample::select([Turn::UNKNOWN, &[Turn::Racing(0)]].concat()),
    ) {
        let seconds = seconds_of(&tasks);
        let order = Order::by_priority(&tasks, &tasks.bottom_levels(&seconds));
        let mut stays = Vec::new();
        let setup = with(slots as u32, Dispatcher { turn, ..Dispatcher::IDEAL });
        let outcome = simulate_watching(&tasks, &seconds, &order, &setup, |stay| stays.push(stay));
        prop_assert_eq!(stays.len(), tasks.task_count());

        let running_at = |time: f64| stays.iter().filter(|s| s.start.0 <= time && time < s.end.0).count();
        let mut ends = vec![0.0; seconds.len()];
        for &id in tasks.topological_order() {
            let ready = tasks.parents(id).iter().map(|&p| ends[p as usize]).fold(0.0, f64::max);
            ends[id as usize] = ready;
            if let Some(stay) = stays.iter().find(|stay| stay.task == id) {
                prop_assert!(stay.start.0 >= ready && running_at(stay.start.0) <= slots);
                prop_assert_eq!(stay.end.0, stay.start.0 + seconds[id as usize]);
                let mut waited = ready as u32..stay.start.0 as u32;
                prop_assert!(waited.all(|time| running_at(time.into()) == slots));
                ends[id as usize] = stay.end.0;
            }
        }
        prop_assert_eq!(outcome.makespan.0, ends.into_iter().fold(0.0, f64::max));
    }

    #[test]
    fn packing_one_core_tasks_equals_counting_slots(tasks in small_workflow(25), nodes in 1..4u32) {
        let dual = Hosts { slots: None, cores: Some(Cores(2)), ..Hosts::single(nodes) };
        let packed = first_come(&tasks, &Setup { pool: Pool::of(dual), dispatcher: Dispatcher::IDEAL });
        prop_assert_eq!(packed.makespan, first_come(&tasks, &Setup::ideal(Slots(2 * nodes))).makespan);
    }
}

const EVERY_MINUTE: Dispatcher = Dispatcher { cycle: Seconds(60.0), ..Dispatcher::IDEAL };

#[test]
fn a_limit_starts_one_task_on_each_partitionable_slot_in_a_cycle() {
    let tasks = workflow(&[1000.0; 10], &[]);
    let pool = Pool::of(Hosts { slots: None, cores: Some(Cores(8)), ..Hosts::single(4) });
    let starts = |matches| {
        let setup =
            Setup { pool: pool.clone(), dispatcher: Dispatcher { matches, ..EVERY_MINUTE } };
        let (mut minutes, order) = (Vec::new(), Order::first_come(&tasks));
        let note = |stay: Stay| minutes.push((stay.start.0 / 60.0) as u32);
        simulate_watching(&tasks, &seconds_of(&tasks), &order, &setup, note);
        minutes
    };
    assert_eq!(starts(Matches::All), [0; 10]);
    assert_eq!(starts(Matches::OnePerHost), [0, 0, 0, 0, 1, 1, 1, 1, 2, 2]);
    assert_eq!(starts(Matches::One), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
}

#[test]
fn a_claim_on_part_of_a_slot_passes_only_to_a_task_that_is_no_larger() {
    let large = Vertex { demand: Demand { memory_mib: 4096, ..Demand::ONE_CORE }, ..TEN_SECONDS };
    let makespan = |tasks: [Vertex; 2], reuse| {
        let setup = with(1, Dispatcher { reuse, ..EVERY_MINUTE });
        first_come(&independent(&tasks, &[]), &setup).makespan.0
    };
    assert_eq!(makespan([TEN_SECONDS, large], Reuse::Any), 20.0);
    assert_eq!(makespan([TEN_SECONDS, large], Reuse::NoLarger), 70.0);
    assert_eq!(makespan([large, TEN_SECONDS], Reuse::NoLarger), 20.0);
    assert_eq!(makespan([large, TEN_SECONDS], Reuse::Never), 70.0);
}

#[test]
fn an_old_claim_takes_no_further_task() {
    let setup = with(1, Dispatcher { claim_life: Some(Seconds(15.0)), ..EVERY_MINUTE });
    assert_eq!(first_come(&workflow(&[10.0; 3], &[]), &setup).makespan, Seconds(70.0));
}
