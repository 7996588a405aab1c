//! `[[link]]`: the network within and between groups of machines.

use serde::{Deserialize, Serialize};

use super::Site;
use crate::units::{Bandwidth, Seconds};

/// The group name that stands for where jobs' input comes from and their results go.
pub(crate) const STORAGE: &str = "storage";

/// The path between two groups, the same both ways. A group named twice gives its local network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub between: [String; 2],
    pub bandwidth: Bandwidth,
    #[serde(default)]
    pub latency: Seconds,
}

impl Link {
    pub(super) fn joins(&self, one: &str, other: &str) -> bool {
        let [a, b] = &self.between;
        (a == one && b == other) || (a == other && b == one)
    }
}

impl Site {
    /// The link between two groups. The name `*` in a link stands for any group.
    pub fn link(&self, one: &str, other: &str) -> Option<&Link> {
        let find = |(a, b)| self.links.iter().find(|link| link.joins(a, b));
        [(one, other), (one, "*"), ("*", other), ("*", "*")].into_iter().find_map(find)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_exact_link_wins_in_either_direction() {
        let site = Site::from_toml(
            "link = [{ between = ['*', '*'], bandwidth = 1 }, { between = ['a', 'b'], bandwidth = 2 }]",
        );
        assert_eq!(site.link("b", "a").unwrap().bandwidth, Bandwidth(2.0));
        assert_eq!(site.link("a", "a").unwrap().bandwidth, Bandwidth(1.0));
    }
}
