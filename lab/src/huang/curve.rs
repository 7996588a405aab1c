//! Turn-around against the number of hosts, under the conditions of chapter V.

use std::iter::successors;

use dagfit::predict::model::Heuristic;
use dagfit::units::Bandwidth;
use dagfit::workflow::Workflow;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use super::generate::{REFERENCE_GHZ, RandomDag};
use crate::schedule::heuristic::{OPERATION_TIME, Platform, Prepared, Scheduler, TaskGraph};

/// The hosts' mean clock rate in chapters V and VI.
pub const HOST_GHZ: f64 = 3.5;

/// Chapter V leaves the density open. Its DAGs here have Table IV-3's 0.5 up to this many parents,
/// which keeps the largest at 320,000 edges and not 11 million.
pub const MOST_PARENTS: u32 = 32;

/// How a set of DAGs is scheduled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conditions {
    pub heuristic: Heuristic,
    pub ccr: f64,
    /// The coefficient of variation of the clock rates.
    pub heterogeneity: f64,
    pub ghz: f64,
}

impl Conditions {
    /// MCP on equal hosts.
    pub const fn reference(ccr: f64) -> Self {
        Self { heuristic: Heuristic::Mcp, ccr, heterogeneity: 0.0, ghz: HOST_GHZ }
    }

    /// Clock rates spread evenly around the mean, in random order. The DAGs have a CCR of 1 and
    /// the bandwidth makes it the wanted one, so that one DAG serves every CCR.
    fn platform(&self, hosts: u32) -> Platform {
        let spread = 12f64.sqrt() * self.heterogeneity;
        let offset = |host| (f64::from(host) + 0.5) / f64::from(hosts) - 0.5;
        let speed = |host| self.ghz / REFERENCE_GHZ * (1.0 + spread * offset(host));
        let mut speeds: Vec<f64> = (0..hosts).map(speed).collect();
        // The other heuristics sort the hosts.
        if matches!(self.heuristic, Heuristic::Fcfs | Heuristic::Greedy) {
            speeds.shuffle(&mut Pcg64Mcg::seed_from_u64(hosts.into()));
        }
        Platform::with_speeds(speeds, Bandwidth(Bandwidth::REFERENCE.0 / self.ccr))
    }
}

/// A point of Table V-1's grid without its CCR.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    pub tasks: u32,
    pub parallelism: f64,
    pub regularity: f64,
}

impl Shape {
    /// `count` distinct DAGs with a CCR of 1. Other shapes and seeds give unrelated ones.
    pub fn instances(self, count: u32, seed: u64) -> Vec<Workflow> {
        let Self { tasks, parallelism, regularity } = self;
        let (ccr, most_parents) = (1.0, MOST_PARENTS);
        let dag =
            RandomDag { tasks, parallelism, regularity, ccr, most_parents, ..Default::default() };
        let mix = |state: u64, word: u64| (state.rotate_left(23) ^ word).wrapping_mul(MIXER);
        let words = [seed, tasks.into(), parallelism.to_bits(), regularity.to_bits()];
        let seeds = (0..count).map(|instance| mix(words.into_iter().fold(0, mix), instance.into()));
        seeds.map(|seed| dag.generate(seed).expect("the grid's DAGs are small")).collect()
    }
}

/// 2^64 over the golden ratio, which spreads nearby words far apart.
const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;

/// A workflow with the runtimes that it was generated with.
pub fn graph_of(workflow: &Workflow) -> TaskGraph<'_> {
    let runtimes = workflow.vertices().iter().map(|vertex| vertex.runtime.unwrap_or_default().0);
    TaskGraph::new(workflow, runtimes.collect())
}

/// Instances of one configuration, ready to be scheduled at any size.
pub struct Trial<'a> {
    conditions: Conditions,
    graphs: &'a [TaskGraph<'a>],
    prepared: Vec<Prepared<'a>>,
}

impl<'a> Trial<'a> {
    /// The graphs are equally large and have a CCR of 1.
    pub fn new(graphs: &'a [TaskGraph<'a>], conditions: Conditions) -> Self {
        // The orders use reference costs, whatever the hosts (V.6).
        let platform = conditions.platform(1);
        let prepared = graphs.iter().map(|g| conditions.heuristic.prepare(g, &platform)).collect();
        Self { conditions, graphs, prepared }
    }

    /// The mean over the instances.
    pub fn at(&self, hosts: u32) -> Point {
        self.with_hosts_needed(hosts).0
    }

    /// Also the fewest hosts that are sure to give the same schedules.
    fn with_hosts_needed(&self, hosts: u32) -> (Point, u32) {
        let Conditions { heuristic, heterogeneity, .. } = self.conditions;
        let platform = self.conditions.platform(hosts);
        let (mut total, mut highest) = (0.0, None);
        for prepared in &self.prepared {
            let schedule = prepared.schedule(&platform);
            total += schedule.makespan().0;
            highest = highest.max(schedule.placements.iter().filter_map(|p| p.host).max());
        }
        let prefers_low_numbers =
            heterogeneity == 0.0 && !matches!(heuristic, Heuristic::Fcfs | Heuristic::Greedy);
        let needed = highest.filter(|_| prefers_low_numbers).map_or(hosts, |host| host + 1);
        (self.point(hosts, total / self.graphs.len() as f64), needed)
    }

    fn point(&self, hosts: u32, makespan: f64) -> Point {
        let edges: usize = self.graphs.iter().map(|graph| graph.workflow().stored_edges()).sum();
        let (tasks, edges) = (self.tasks().into(), (edges / self.graphs.len()) as u64);
        let operations = self.conditions.heuristic.operations(tasks, edges, hosts);
        Point { hosts, makespan, scheduling: operations * OPERATION_TIME.0 }
    }

    fn tasks(&self) -> u32 {
        self.graphs[0].workflow().task_count() as u32
    }

    /// From as many hosts as tasks downwards, until the work alone rules out smaller sizes.
    pub fn curve(&self, width: u32, scan: Scan) -> Curve {
        let work = |graph: &TaskGraph| graph.seconds().iter().sum::<f64>();
        let work = self.graphs.iter().map(work).sum::<f64>() / self.graphs.len() as f64;
        let serial = work * REFERENCE_GHZ / self.conditions.ghz;
        let (mut points, mut needed) = (Vec::<Point>::new(), u32::MAX);
        let mut best = f64::INFINITY;
        for hosts in scan.sizes(self.tasks(), width) {
            if serial / f64::from(hosts) > scan.margin * best {
                break;
            }
            let point;
            (point, needed) = match points.last() {
                Some(last) if hosts >= needed => (self.point(hosts, last.makespan), needed),
                _ => self.with_hosts_needed(hosts),
            };
            best = best.min(point.turn_around(scan.lowest_scr));
            points.push(point);
        }
        points.reverse();
        Curve(points)
    }
}

/// How closely a curve is traced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scan {
    /// The relative distance between sizes below the DAG's width.
    pub step: f64,
    /// Sizes are left out once they cannot come within this factor of the best turn-around...
    pub margin: f64,
    /// ...at this SCR or a higher one.
    pub lowest_scr: f64,
}

impl Scan {
    /// The sizes to try, descending. Above the width little changes, so the steps grow.
    fn sizes(self, tasks: u32, width: u32) -> Vec<u32> {
        let up = |&(hosts, factor): &(u32, f64)| {
            let next = ((f64::from(hosts) * factor).ceil() as u32).min(tasks);
            (hosts < tasks).then_some((next, factor * (1.0 + self.step)))
        };
        let down = |&n: &u32| (n > 1).then_some(((f64::from(n) * (1.0 - self.step)) as u32).max(1));
        let above = successors(Some((width, 1.0 + self.step)), up);
        let mut sizes: Vec<u32> = above.map(|(hosts, _)| hosts).collect();
        sizes.reverse();
        sizes.extend(successors(Some(width), down).skip(1));
        sizes
    }
}

/// The seconds that one size takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub hosts: u32,
    pub makespan: f64,
    /// At an SCR of 1.
    pub scheduling: f64,
}

impl Point {
    pub fn turn_around(&self, scr: f64) -> f64 {
        self.makespan + self.scheduling / scr
    }

    /// In host-seconds: the hosts are held from before the schedule is made.
    pub fn cost(&self) -> f64 {
        f64::from(self.hosts) * self.turn_around(1.0)
    }
}

/// At least one point, by ascending size. One curve serves every threshold and SCR.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve(pub Vec<Point>);

impl Curve {
    pub fn best_turn_around(&self, scr: f64) -> f64 {
        self.0.iter().map(|point| point.turn_around(scr)).fold(f64::INFINITY, f64::min)
    }

    /// The smallest size that no other improves on by more than `threshold` (V.2.2).
    pub fn knee(&self, threshold: f64, scr: f64) -> Point {
        let limit = self.best_turn_around(scr) / (1.0 - threshold);
        self.first_within(limit, scr).expect("the best point is within the limit")
    }

    /// The smallest size whose turn-around is at most `limit`.
    pub fn first_within(&self, limit: f64, scr: f64) -> Option<Point> {
        self.0.iter().copied().find(|point| point.turn_around(scr) <= limit)
    }
}

#[cfg(test)]
mod tests {
    use dagfit::workflow::Levels;

    use super::*;

    #[test]
    fn the_knee_moves_down_with_the_threshold_and_with_a_slower_scheduler() {
        let point = |(hosts, makespan)| Point { hosts, makespan, scheduling: f64::from(hosts) };
        let curve = Curve([(1, 400.0), (2, 210.0), (4, 200.0), (8, 195.9)].map(point).to_vec());
        let knees = [(0.0, 1.0), (0.001, 1.0), (0.05, 1.0), (0.001, 0.1), (0.001, 10.0)];
        assert_eq!(knees.map(|(threshold, scr)| curve.knee(threshold, scr).hosts), [8, 4, 2, 2, 8]);
    }

    #[test]
    fn skipping_sizes_changes_neither_a_point_nor_the_knee() {
        let shape = Shape { tasks: 120, parallelism: 0.6, regularity: 0.5 };
        let workflows = shape.instances(2, 1);
        let graphs: Vec<_> = workflows.iter().map(graph_of).collect();
        let width = Levels::of(&workflows[0]).width();
        let scan = Scan { step: 0.08, margin: 1.12, lowest_scr: 1.0 };
        for heuristic in Heuristic::ALL {
            let trial = Trial::new(&graphs, Conditions { heuristic, ..Conditions::reference(0.3) });
            let full =
                Curve(scan.sizes(120, width).into_iter().rev().map(|n| trial.at(n)).collect());
            let short = trial.curve(width, scan);
            assert!(short.0.len() < full.0.len() && full.0.ends_with(&short.0), "{heuristic}");
            assert_eq!(short.knee(0.1, 1.0), full.knee(0.1, 1.0));
        }
    }

    #[test]
    fn clock_rates_have_the_asked_mean_and_variation() {
        let conditions = Conditions { heterogeneity: 0.3, ghz: 1.5, ..Conditions::reference(1.0) };
        let platform = conditions.platform(100);
        let mean =
            |of: fn(f64) -> f64| (0..100).map(|h| of(platform.speed(h))).sum::<f64>() / 100.0;
        assert!((mean(|speed| speed) - 1.0).abs() < 1e-9);
        assert!((mean(|speed| (speed - 1.0).powi(2)).sqrt() - 0.3).abs() < 1e-3);
    }
}
