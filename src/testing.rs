//! What the unit tests share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::units::{Bytes, Seconds};
use crate::workflow::{Builder, Vertex, Workflow};

/// The same `cases` inputs on every run.
pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2007),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Tasks `t0`, `t1`, ... with these runtimes, and `(parent, child)` edges.
pub(crate) fn workflow(seconds: &[f64], edges: &[(u32, u32)]) -> Workflow {
    let mut builder = Builder::new();
    for (number, &seconds) in seconds.iter().enumerate() {
        builder.add(&format!("t{number}"), Vertex::lasting(Seconds(seconds))).unwrap();
    }
    for &(parent, child) in edges {
        builder.edge(parent, child).unwrap();
    }
    builder.build().unwrap()
}

/// The runtime of each vertex, as the file gives it.
pub(crate) fn seconds_of(workflow: &Workflow) -> Vec<f64> {
    workflow.vertices().iter().map(|vertex| vertex.runtime.unwrap().0).collect()
}

/// Up to `most` vertices, a few of them joints, with whole runtimes and edges that carry data.
pub(crate) fn small_workflow(most: usize) -> impl Strategy<Value = Workflow> {
    let vertices = prop::collection::vec(prop::option::weighted(0.85, 1..100u32), 1..=most);
    let edges = prop::collection::vec((0..most, 0..most, 0..4_000_000_000u64), 0..3 * most);
    (vertices, edges).prop_map(|(vertices, edges)| {
        let mut builder = Builder::new();
        for (number, seconds) in vertices.iter().enumerate() {
            let vertex = seconds.map_or(Vertex::JOINT, |s| Vertex::lasting(Seconds(s.into())));
            builder.add(&format!("t{number}"), vertex).unwrap();
        }
        for (a, b, bytes) in edges {
            let (a, b) = ((a % vertices.len()) as u32, (b % vertices.len()) as u32);
            if a != b {
                builder.transfer(a.min(b), a.max(b), Bytes(bytes)).unwrap();
            }
        }
        builder.build().unwrap()
    })
}
