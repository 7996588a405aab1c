//! The dissertation's experiments. Its own figures appear only as columns to compare with.

mod corpus;
mod heuristics;
mod knees;
mod montage;
mod schemes;
mod sizes;

pub use corpus::corpus;
use dagfit::predict::model::Model;
pub use heuristics::heuristics;
pub use knees::knees;
pub use montage::montage;
pub use schemes::schemes;
pub use sizes::sizes;

use super::curve::{Curve, Point, Scan};
use super::train::observe::{FINE, THRESHOLDS};
use crate::parallel::Workers;

/// Table V-4.
const MIDPOINT_SIZES: [u32; 4] = [300, 750, 3000, 7500];
const MIDPOINT_CCRS: [f64; 5] = [0.05, 0.2, 0.4, 0.65, 0.9];

/// Finds the best size over the whole range, where Table V-3 looks only around the prediction.
const SEARCH: Scan = Scan { margin: 1.01, lowest_scr: 1.0, ..FINE };

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub model: &'a Model,
    pub seed: u64,
    /// Random DAGs for each configuration.
    pub instances: u32,
    /// Larger random DAGs are left out.
    pub max_tasks: u32,
    pub workers: Workers<'a>,
}

impl Setup<'_> {
    /// A seed other than the one that a training run with the same number draws from.
    fn fresh_seed(&self) -> u64 {
        !self.seed
    }
}

/// How a chosen size compares with the optimal one (V.3.2.1).
#[derive(Clone, Copy, Debug, PartialEq)]
struct Miss {
    /// The distance from the optimal size, as a share of it.
    size: f64,
    degradation: f64,
    relative_cost: f64,
}

impl Miss {
    /// The optimal size is the 0.1% knee. `chosen` joins the curve, so it never beats the best.
    fn of(chosen: Point, curve: &Curve) -> Self {
        let mut curve = curve.clone();
        curve.0.insert(curve.0.partition_point(|point| point.hosts < chosen.hosts), chosen);
        let optimal = curve.knee(THRESHOLDS[0], 1.0);
        Self {
            size: (f64::from(chosen.hosts) / f64::from(optimal.hosts) - 1.0).abs(),
            degradation: chosen.turn_around(1.0) / curve.best_turn_around(1.0) - 1.0,
            relative_cost: chosen.cost() / optimal.cost() - 1.0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_few_hosts_are_slower_and_cheaper_than_the_knee() {
        let point = |(hosts, makespan)| Point { hosts, makespan, scheduling: 0.0 };
        let curve = Curve([(2, 160.0), (8, 100.0), (16, 100.0)].map(point).to_vec());
        let miss = Miss::of(point((4, 125.0)), &curve);
        assert_eq!(miss, Miss { size: 0.5, degradation: 0.25, relative_cost: -0.375 });
    }
}
