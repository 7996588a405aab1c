//! The schedulers that the size model was trained for. The lab implements them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A way of choosing each task's host and start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

    pub const fn name(self) -> &'static str {
        match self {
            Self::Mcp => "mcp",
            Self::Dls => "dls",
            Self::Fca => "fca",
            Self::Fcfs => "fcfs",
            Self::Greedy => "greedy",
            Self::Heft => "heft",
        }
    }
}

impl fmt::Display for Heuristic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Heuristic {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| format!("use one of {}", Self::ALL.map(Self::name).join(", ")))
    }
}
