//! Which hosts are neighbours, and the route between those that are not.

use std::cmp::Ordering;

use crate::schedule::heuristic::HostId;

/// The shape of a network. Each works for any number of hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topology {
    /// Every host reaches every other directly, as through a switch.
    #[default]
    Full,
    /// Everything passes through host 0.
    Star,
    Ring,
    /// A square grid, filled row by row.
    Mesh,
    /// Hosts whose numbers differ in one bit are neighbours.
    Hypercube,
}

impl Topology {
    pub const ALL: [Self; 5] = [Self::Full, Self::Star, Self::Ring, Self::Mesh, Self::Hypercube];

    pub const fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Star => "star",
            Self::Ring => "ring",
            Self::Mesh => "mesh",
            Self::Hypercube => "hypercube",
        }
    }

    /// The neighbour of `from` on a shortest route to another host, `to`.
    ///
    /// A mesh or hypercube may lack its highest numbers, so its routes go down before they go up.
    pub fn next_hop(self, from: HostId, to: HostId, hosts: u32) -> HostId {
        match self {
            Self::Star if from != 0 => 0,
            Self::Full | Self::Star => to,
            Self::Ring if (to + hosts - from) % hosts <= hosts / 2 => (from + 1) % hosts,
            Self::Ring => (from + hosts - 1) % hosts,
            Self::Mesh => {
                let side = (hosts - 1).isqrt() + 1;
                match (to % side).cmp(&(from % side)) {
                    _ if to / side < from / side => from - side,
                    Ordering::Less => from - 1,
                    Ordering::Greater => from + 1,
                    Ordering::Equal => from + side,
                }
            }
            Self::Hypercube => {
                let bits = if from & !to != 0 { from & !to } else { to & !from };
                from ^ (1 << bits.trailing_zeros())
            }
        }
    }
}
