//! Al-Ofeishat's Tables 1 to 3: HEFT against the proposed scheduler, both on one network.

use std::num::NonZeroU32;

use dagfit::predict::model::Heuristic;
use dagfit::units::{Bandwidth, Fraction};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use super::ConnectedDag;
use crate::report::mean;
use crate::schedule::heuristic::{Platform, Scheduler, TaskGraph};
use crate::schedule::linked::{Network, Topology};

/// The tables' rows, in percent, and their columns.
pub const CONNECTIVITIES: [u32; 5] = [50, 60, 70, 80, 90];
pub const PROCESSORS: [u32; 9] = [20, 30, 40, 50, 60, 70, 80, 90, 100];

/// Table 3 as published: HEFT, and the proposed scheduler.
pub const PUBLISHED_MEANS: [[f64; 9]; 2] = [
    [1.71, 1.94, 2.18, 2.29, 2.40, 2.45, 2.50, 2.59, 2.68],
    [1.99, 2.32, 2.44, 2.69, 2.73, 2.92, 2.89, 3.08, 3.06],
];

/// Assumed for the tables: the plainest network that the paper describes.
pub const ONE_LINK: Network =
    Network { links: NonZeroU32::new(1), duplex: false, topology: Topology::Full };

/// The first of the two ratios of tasks to processors that the paper's conclusions name.
const TASKS_PER_PROCESSOR: u32 = 5;

/// Assumed: each processor's speed is drawn from this range.
const SPEEDS: std::ops::Range<f64> = 0.5..1.5;

/// The paper's acceleration coefficient: the time on one processor of mean speed over the makespan.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Speedups {
    /// What HEFT expects, with no contention.
    pub heft_planned: f64,
    /// HEFT's plan, carried out on the network.
    pub heft: f64,
    pub proposed: f64,
}

/// The means over `graphs` random graphs. The same seed gives every network the same graphs.
pub fn speedups(
    network: Network,
    processors: u32,
    connectivity: u32,
    graphs: u32,
    seed: u64,
) -> Speedups {
    let dag = ConnectedDag::new(
        processors * TASKS_PER_PROCESSOR,
        Fraction(f64::from(connectivity) / 100.0),
    );
    let mut random = Pcg64::seed_from_u64(seed);
    let trial = |_| {
        let workflow = dag.generate(random.random()).expect("the graphs are small");
        let speeds: Vec<f64> = (0..processors).map(|_| random.random_range(SPEEDS)).collect();
        let seconds: Vec<f64> =
            workflow.vertices().iter().filter_map(|v| Some(v.runtime?.0)).collect();
        let serial = seconds.iter().sum::<f64>() / mean(speeds.iter().copied());
        let (graph, platform) = (
            TaskGraph::new(&workflow, seconds),
            Platform::with_speeds(speeds, Bandwidth::REFERENCE),
        );
        let plan = Heuristic::Heft.schedule(&graph, &platform);
        Speedups {
            heft_planned: serial / plan.makespan().0,
            heft: serial / network.replay(&graph, &platform, &plan).schedule.makespan().0,
            proposed: serial / network.schedule(&graph, &platform).schedule.makespan().0,
        }
    };
    Speedups::mean(&(0..graphs).map(trial).collect::<Vec<_>>())
}

impl Speedups {
    pub fn mean(all: &[Self]) -> Self {
        Self {
            heft_planned: mean(all.iter().map(|one| one.heft_planned)),
            heft: mean(all.iter().map(|one| one.heft)),
            proposed: mean(all.iter().map(|one| one.proposed)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contention_costs_heft_more_than_the_scheduler_that_plans_for_it() {
        let found = speedups(ONE_LINK, 10, 70, 3, 1);
        assert!(found.heft < found.proposed && found.proposed < found.heft_planned, "{found:?}");
    }
}
