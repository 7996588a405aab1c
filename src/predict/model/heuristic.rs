//! The schedulers that the size model was trained for. The lab implements them.

use serde::{Deserialize, Serialize};

/// A way of choosing each task's host and start.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Heuristic {
    /// Modified Critical Path: longest remaining path first, on the host that ends it soonest.
    Mcp,
    /// Huang's static Dynamic Level Scheduling: as MCP, ordered by b-level less t-level.
    Dls,
    /// Fastest Compute-host Available: each task, as it becomes ready, on the fastest idle host.
    Fca,
    /// First come, first served: each task, as it becomes ready, on the host idle the longest.
    Fcfs,
    /// Each task, as it becomes ready, on an idle host drawn with a fixed seed.
    Greedy,
    /// Heterogeneous Earliest Finish Time: as MCP, with mean costs, and filling idle gaps.
    Heft,
}

impl Heuristic {
    pub const ALL: [Self; 6] =
        [Self::Mcp, Self::Dls, Self::Fca, Self::Fcfs, Self::Greedy, Self::Heft];

    pub fn name(self) -> &'static str {
        self.into()
    }
}
