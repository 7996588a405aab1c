//! The observation set (V.2.3, VI.1, VII.5.1): which DAGs are scheduled, and under what.

use dagfit::predict::model::Heuristic;
use dagfit::predict::model::tables::HEURISTICS;
use dagfit::workflow::Characteristics;
use serde::{Deserialize, Serialize};

use crate::huang::curve::{Conditions, Curve, HOST_GHZ, Scan, Shape, Trial, graph_of};

pub const SIZES: [u32; 5] = [100, 500, 1000, 5000, 10_000];
pub const CCRS: [f64; 6] = [0.01, 0.1, 0.3, 0.5, 0.8, 1.0];
pub const PARALLELISMS: [f64; 7] = [0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
pub const REGULARITIES: [f64; 6] = [0.01, 0.1, 0.3, 0.5, 0.8, 1.0];
pub const THRESHOLDS: [f64; 6] = [0.001, 0.005, 0.01, 0.02, 0.05, 0.1];
pub const HETEROGENEITIES: [f64; 6] = [0.0, 0.01, 0.05, 0.1, 0.2, 0.3];
pub const SCRS: [f64; 6] = [0.1, 0.5, 1.0, 2.0, 5.0, 10.0];

/// The regularity, and the heterogeneities, of the heuristic model and of the ladder.
pub const MIDDLE_REGULARITY: f64 = 0.5;
pub const EXTREME_HETEROGENEITIES: [f64; 2] = [0.0, 0.3];

/// Table VII-2.
pub const LADDER_SIZES: [u32; 2] = [1000, 5000];
pub const LADDER_CCRS: [f64; 4] = [0.01, 0.1, 0.5, 1.0];
pub const LADDER_PARALLELISMS: [f64; 3] = [0.7, 0.8, 0.9];
pub const LADDER_GHZ: [f64; 4] = [HOST_GHZ, 3.0, 2.5, 2.0];

/// For MCP on equal hosts. The margin covers the highest threshold.
pub const FINE: Scan = Scan { step: 0.08, margin: 1.12, lowest_scr: SCRS[0] };
/// For the 23 other slices, in half the time.
const COARSE: Scan = Scan { step: 0.18, ..FINE };
/// For the ladder. The margin covers its largest step, from 2.5 to 2 GHz.
const DEEP: Scan = Scan { margin: 1.3, ..FINE };

/// Everything that a model depends on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub seed: u64,
    /// Ascending, without repeats, and not empty.
    pub sizes: Vec<u32>,
    /// DAGs for each configuration of MCP on equal hosts, the heuristic model and the ladder.
    pub instances: u32,
    /// DAGs for each configuration of the other heuristics and heterogeneities.
    pub other_instances: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { seed: 2007, sizes: SIZES.to_vec(), instances: 10, other_instances: 1 }
    }
}

impl Settings {
    /// The command that makes this model.
    pub fn command(&self) -> String {
        let Self { seed, sizes, instances, other_instances } = self;
        let sizes = sizes.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
        format!(
            "dagfit train --seed {seed} --sizes {sizes} --instances {instances} \
             --other-instances {other_instances}"
        )
    }

    /// The units of work. Large and small alternate, so that progress is even.
    pub(super) fn shapes(&self) -> Vec<Shape> {
        let mut shapes = Vec::new();
        for parallelism in PARALLELISMS {
            for regularity in REGULARITIES {
                let shape = |&tasks: &u32| Shape { tasks, parallelism, regularity };
                shapes.extend(self.sizes.iter().map(shape));
            }
        }
        shapes
    }

    /// Table VII-2's sizes, or the largest there is on a grid without them.
    pub(super) fn ladder_sizes(&self) -> Vec<u32> {
        let known: Vec<u32> = LADDER_SIZES.into_iter().filter(|n| self.sizes.contains(n)).collect();
        if known.is_empty() { self.sizes.last().copied().into_iter().collect() } else { known }
    }

    /// The fewest DAGs behind any configuration of one slice of the size model.
    pub(super) fn slice_instances(&self, heuristic: Heuristic, heterogeneity: f64) -> u32 {
        let reference = heuristic == Heuristic::Mcp && heterogeneity == 0.0;
        if reference { self.instances } else { self.other_instances.min(self.instances) }
    }

    /// The conditions under which `shape` is scheduled, each with its number of DAGs.
    fn trials(&self, shape: Shape) -> Vec<(Conditions, u32, Scan)> {
        let mut trials = Vec::new();
        for (heuristic, heterogeneity) in slices() {
            let compared = shape.regularity == MIDDLE_REGULARITY
                && EXTREME_HETEROGENEITIES.contains(&heterogeneity)
                && matches!(heuristic, Heuristic::Mcp | Heuristic::Fca);
            let own = self.slice_instances(heuristic, heterogeneity);
            let count = if compared { self.instances } else { own };
            for ccr in CCRS {
                let at = |ghz| Conditions { heuristic, ccr, heterogeneity, ghz };
                if compared && heuristic == Heuristic::Mcp && self.is_on_ladder(shape, ccr) {
                    trials.extend(LADDER_GHZ.map(|ghz| (at(ghz), count, DEEP)));
                } else {
                    let is_reference = at(HOST_GHZ) == Conditions::reference(ccr);
                    trials.push((at(HOST_GHZ), count, if is_reference { FINE } else { COARSE }));
                }
            }
        }
        trials
    }

    fn is_on_ladder(&self, shape: Shape, ccr: f64) -> bool {
        self.ladder_sizes().contains(&shape.tasks)
            && LADDER_PARALLELISMS.contains(&shape.parallelism)
            && LADDER_CCRS.contains(&ccr)
    }

    pub(super) fn observe(&self, shape: Shape) -> Observation {
        let workflows = shape.instances(self.instances, self.seed);
        let graphs: Vec<_> = workflows.iter().map(graph_of).collect();
        let measured = Characteristics::of(&workflows[0]);
        let curve = |(conditions, count, scan): (Conditions, u32, Scan)| {
            let trial = Trial::new(&graphs[..count as usize], conditions);
            (conditions, trial.curve(measured.width, scan))
        };
        Observation { shape, measured, curves: self.trials(shape).into_iter().map(curve).collect() }
    }

    /// Whether `observation` holds every curve that these settings ask of `shape`.
    pub(super) fn is_complete(&self, shape: Shape, observation: &Observation) -> bool {
        let curves = observation.curves.iter().filter(|(_, curve)| !curve.0.is_empty());
        let wanted = self.trials(shape).into_iter().map(|(conditions, ..)| conditions);
        observation.shape == shape && curves.map(|&(conditions, _)| conditions).eq(wanted)
    }
}

/// Each heuristic at each heterogeneity.
pub(super) fn slices() -> impl Iterator<Item = (Heuristic, f64)> {
    HEURISTICS.into_iter().flat_map(|heuristic| HETEROGENEITIES.map(|spread| (heuristic, spread)))
}

/// All that was measured on the DAGs of one shape.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Observation {
    pub shape: Shape,
    /// Of the first DAG. Whole levels put its parallelism a little off the shape's.
    pub measured: Characteristics,
    curves: Vec<(Conditions, Curve)>,
}

impl Observation {
    pub fn curve(&self, conditions: Conditions) -> &Curve {
        let found = self.curves.iter().find(|(other, _)| *other == conditions);
        &found.expect("an observation is complete").1
    }
}
