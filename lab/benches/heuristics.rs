//! HEFT and MCP beside textbook versions, which try every input on every host.
//!
//! Run with `cargo bench -p dagfit-lab --bench heuristics`. It fails if a schedule differs.

use std::time::Instant;

use dagfit::predict::model::Heuristic;
use dagfit::units::Bandwidth;
use dagfit::workflow::{VertexId, Workflow};
use dagfit_lab::huang::curve::graph_of;
use dagfit_lab::huang::generate::RandomDag;
use dagfit_lab::schedule::heuristic::{Placement, Platform, Scheduler, TaskGraph};

/// Sparse DAGs, of about 4 parents a task, leave the textbook the least to do.
const MOST_PARENTS: u32 = 4;

fn main() {
    println!("heuristic  hosts  speeds   width   textbook     dagfit    ratio");
    for parallelism in [0.5, 0.8] {
        let dag = RandomDag {
            tasks: 5000,
            ccr: 0.1,
            parallelism,
            most_parents: MOST_PARENTS,
            ..RandomDag::default()
        };
        let workflow = dag.generate(1).expect("the DAG is small");
        for heuristic in [Heuristic::Heft, Heuristic::Mcp] {
            for (hosts, equal) in [(256, true), (256, false), (33_000, true), (33_000, false)] {
                let (slow, fast) = race(heuristic, &workflow, &platform(hosts, equal));
                println!(
                    "{heuristic:9} {hosts:6}  {:7} {:6} {:7.1} ms {:7.2} ms {:7.1}x",
                    if equal { "equal" } else { "unequal" },
                    dag.width(),
                    slow * 1e3,
                    fast * 1e3,
                    slow / fast
                );
            }
        }
    }
}

/// Unequal speeds fall from 2 to 1, so that both versions break ties alike.
fn platform(hosts: u32, equal: bool) -> Platform {
    let speed = |host| if equal { 1.0 } else { 2.0 - f64::from(host) / f64::from(hosts) };
    Platform::with_speeds((0..hosts).map(speed).collect(), Bandwidth::REFERENCE)
}

/// The seconds of the textbook version and of ours, each the best of several turns.
fn race(heuristic: Heuristic, workflow: &Workflow, platform: &Platform) -> (f64, f64) {
    let graph = graph_of(workflow);
    let (mut slow, mut fast) = (f64::INFINITY, f64::INFINITY);
    for _ in 0..if platform.hosts() > 1000 { 2 } else { 9 } {
        let expected = timed(&mut slow, || textbook(heuristic, &graph, platform));
        for _ in 0..3 {
            let schedule = timed(&mut fast, || heuristic.schedule(&graph, platform));
            assert!(schedule.placements == expected, "{heuristic} differs from the textbook");
        }
    }
    (slow, fast)
}

fn timed<T>(best: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *best = best.min(start.elapsed().as_secs_f64());
    result
}

fn textbook(heuristic: Heuristic, graph: &TaskGraph, platform: &Platform) -> Vec<Placement> {
    let inserts = heuristic == Heuristic::Heft;
    let paces: Vec<f64> = (0..platform.hosts()).map(|host| platform.speed(host).recip()).collect();
    let mean_pace = if inserts { paces.iter().sum::<f64>() / paces.len() as f64 } else { 1.0 };
    let per_byte = platform.mean_seconds_per_byte();
    let mut placed = vec![Placement::default(); graph.seconds().len()];
    let mut busy: Vec<Vec<(f64, f64)>> = vec![Vec::new(); paces.len()];
    for id in by_rank(graph, mean_pace, per_byte) {
        let (mut best, mut best_slot) = (Placement { finish: f64::INFINITY, ..placed[0] }, (0, 0));
        for (host, (pace, slots)) in (0..).zip(paces.iter().zip(&busy)) {
            let arrivals = graph.inputs(id).map(|(parent, bytes)| {
                let parent = &placed[parent as usize];
                parent.finish + if parent.host == Some(host) { 0.0 } else { bytes * per_byte }
            });
            let (ready, seconds) =
                (arrivals.fold(0.0, f64::max), graph.seconds()[id as usize] * pace);
            let (slot, start) = earliest_slot(slots, ready, seconds, inserts);
            if start + seconds < best.finish {
                best = Placement { host: Some(host), start, finish: start + seconds };
                best_slot = (host as usize, slot);
            }
        }
        busy[best_slot.0].insert(best_slot.1, (best.start, best.finish));
        placed[id as usize] = best;
    }
    placed
}

fn by_rank(graph: &TaskGraph, pace: f64, per_byte: f64) -> Vec<VertexId> {
    let mut order = graph.workflow().topological_order().to_vec();
    let mut ranks = vec![0.0_f64; order.len()];
    for &id in order.iter().rev() {
        ranks[id as usize] += graph.seconds()[id as usize] * pace;
        for (parent, bytes) in graph.inputs(id) {
            let through = ranks[id as usize] + bytes * per_byte;
            ranks[parent as usize] = ranks[parent as usize].max(through);
        }
    }
    order.sort_by(|&a, &b| ranks[b as usize].total_cmp(&ranks[a as usize]));
    order
}

/// Where among a host's tasks a new one fits first, and when it starts there.
fn earliest_slot(slots: &[(f64, f64)], ready: f64, seconds: f64, inserts: bool) -> (usize, f64) {
    let start_at = |slot: usize| slot.checked_sub(1).map_or(ready, |last| ready.max(slots[last].1));
    let mut gaps = 0..if inserts { slots.len() } else { 0 };
    let slot = gaps.find(|&slot| start_at(slot) + seconds <= slots[slot].0).unwrap_or(slots.len());
    (slot, start_at(slot))
}
