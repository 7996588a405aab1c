//! Al-Ofeishat's random task graphs (section 3), which are set by their connectivity.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use dagfit::limits::MAX_EDGES;
use dagfit::units::{Bandwidth, Bytes, Fraction, Seconds};
use dagfit::workflow::{BuildError, Builder, Vertex, Workflow};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

/// Weights are whole seconds: of running for a vertex, and of sending at 10 Gbit/s for an edge.
#[derive(Clone, Debug)]
pub struct ConnectedDag {
    pub tasks: u32,
    /// The edges' share of all the weight, below 100%.
    pub connectivity: Fraction,
    pub vertex_weights: RangeInclusive<u32>,
    /// From 1 up.
    pub edge_weights: RangeInclusive<u32>,
}

impl ConnectedDag {
    /// With weights from 1 to 10, which the paper leaves open.
    pub fn new(tasks: u32, connectivity: Fraction) -> Self {
        Self { tasks, connectivity, vertex_weights: 1..=10, edge_weights: 1..=10 }
    }

    /// Draws edges from lower to higher numbers until their weight is used up. An edge that is
    /// drawn again grows heavier.
    pub fn generate(&self, seed: u64) -> Result<Workflow, BuildError> {
        let (mut random, mut builder) = (Pcg64::seed_from_u64(seed), Builder::new());
        builder.expect(self.tasks.into())?;
        let mut work = 0.0;
        for task in 0..self.tasks {
            let seconds = f64::from(random.random_range(self.vertex_weights.clone()));
            builder.add(&format!("task_{task}"), Vertex::lasting(Seconds(seconds)))?;
            work += seconds;
        }
        let mut left = self.connectivity.0 * work / (1.0 - self.connectivity.0);
        let mean =
            f64::midpoint((*self.edge_weights.start()).into(), (*self.edge_weights.end()).into());
        if !(0.0..=MAX_EDGES as f64).contains(&(left / mean)) {
            return Err(BuildError::TooManyEdges);
        }
        let mut edges: BTreeMap<_, f64> = BTreeMap::new();
        while left > 0.0 && self.tasks > 1 {
            let parent = random.random_range(0..self.tasks - 1);
            let child = random.random_range(parent + 1..self.tasks);
            let weight = f64::from(random.random_range(self.edge_weights.clone())).min(left);
            *edges.entry((parent, child)).or_default() += weight;
            left -= weight;
        }
        for ((parent, child), seconds) in edges {
            builder.transfer(parent, child, Bytes((seconds * Bandwidth::REFERENCE.0) as u64))?;
        }
        builder.build()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edges_carry_the_share_of_the_weight_that_was_asked_for() {
        for connectivity in [0.0, 0.3, 0.9] {
            let dag = ConnectedDag::new(50, Fraction(connectivity)).generate(1).unwrap();
            let work: f64 = dag.vertices().iter().map(|vertex| vertex.runtime.unwrap().0).sum();
            let inputs = dag.tasks().flat_map(|task| dag.inputs(task));
            let sending: f64 = inputs.map(|(_, bytes)| (bytes / Bandwidth::REFERENCE).0).sum();
            assert!((sending / (sending + work) - connectivity).abs() < 1e-6, "{connectivity}");
        }
    }

    #[test]
    fn a_graph_of_nothing_but_edges_is_refused() {
        assert_eq!(
            ConnectedDag::new(9, Fraction(1.0)).generate(1).unwrap_err(),
            BuildError::TooManyEdges
        );
    }
}
