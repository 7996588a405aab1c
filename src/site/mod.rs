//! The machines that a site has: what `dagfit site` found, and what the admin added.
//!
//! A *class* is a set of machines that are alike. A *group* is a set of classes on one local
//! network, which Dail calls a site. Anything here may be unknown, and an empty [`Site`] is valid.

mod class;
mod file;
mod floor;
mod network;
mod overlay;
mod partition;
mod speed;

pub use class::NodeClass;
pub(crate) use class::{Positive, Price};
pub(crate) use floor::{Floor, MAX_CONSTRAINT_BYTES, Need, Place};
pub use network::Link;
pub(crate) use network::STORAGE;
pub(crate) use overlay::Additions;
pub use partition::{Partition, Qos};

use crate::units::{Nodes, Seconds, UnixTime};

/// How far the clock of the host that wrote the file may be ahead of the reader's.
const CLOCK_SKEW_SECONDS: u64 = 300;

/// A site's machines. Empty if the admin has described none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub origin: Origin,
    pub classes: Vec<NodeClass>,
    pub partitions: Vec<Partition>,
    pub qos: Vec<Qos>,
    pub links: Vec<Link>,
}

/// Where a description comes from, which decides how long it is believed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    /// Written by the admin, who keeps it true.
    #[default]
    Written,
    /// Found by `dagfit site`.
    Discovered { made_at: UnixTime, max_age: Seconds },
    /// The policy names a site file that is not there, so only the admin's additions are known.
    Missing,
}

impl Site {
    /// Whether the machines may have changed. A stale site still gives speeds, prices and limits,
    /// but no constraint or choice of partition may rest on it.
    pub fn is_stale(&self, now: UnixTime) -> bool {
        match self.origin {
            Origin::Written => false,
            Origin::Discovered { made_at, max_age } => {
                now.since(made_at) > max_age || made_at.0.saturating_sub(now.0) > CLOCK_SKEW_SECONDS
            }
            Origin::Missing => true,
        }
    }

    pub fn class(&self, name: &str) -> Option<&NodeClass> {
        self.classes.iter().find(|class| class.name == name)
    }

    pub fn partition(&self, name: &str) -> Option<&Partition> {
        self.partitions.iter().find(|partition| partition.name == name)
    }

    /// The partition of a job that names none.
    pub fn default_partition(&self) -> Option<&Partition> {
        self.partitions.iter().find(|partition| partition.default == Some(true))
    }

    pub fn qos(&self, name: &str) -> Option<&Qos> {
        self.qos.iter().find(|qos| qos.is_named_in(name))
    }

    /// The working machines of `class` that `partition` holds. Zero where that is not known.
    pub fn nodes_in(&self, class: &NodeClass, partition: &str) -> Nodes {
        let counted = self.partition(partition).and_then(|found| found.nodes.get(&class.name));
        let listed = class.partitions.iter().any(|name| name == partition);
        let whole = class.nodes.filter(|_| listed || self.is_undivided());
        counted.copied().or(whole).unwrap_or_default()
    }

    /// The classes that have working machines in `partition`, and how many.
    pub fn classes_in(&self, partition: &str) -> impl Iterator<Item = (&NodeClass, Nodes)> {
        let counted =
            self.classes.iter().map(move |class| (class, self.nodes_in(class, partition)));
        counted.filter(|(_, nodes)| nodes.0 > 0)
    }

    /// Whether the description names no partition, so that every job may use every machine.
    pub(crate) fn is_undivided(&self) -> bool {
        self.partitions.is_empty() && self.classes.iter().all(|class| class.partitions.is_empty())
    }
}

#[cfg(test)]
impl Site {
    /// A site from the text of its file, without the version line.
    pub(crate) fn from_toml(text: &str) -> Self {
        let source = crate::source::Source::from_text("site.toml", format!("version = 1\n{text}"));
        Self::parse(&source).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_discovered_site_is_believed_only_around_its_own_time() {
        let site = Site::from_toml("made_at = 10000\nmax_age = '1h'");
        let stale = [9000, 9900, 13_600, 13_601].map(|now| site.is_stale(UnixTime(now)));
        assert_eq!(stale, [true, false, false, true]);
        assert!(!Site::from_toml("").is_stale(UnixTime(u64::MAX)));
    }

    #[test]
    fn a_partition_may_hold_part_of_a_class() {
        let site = Site::from_toml(
            "class = [{ name = 'a', nodes = 8, partitions = ['main', 'debug'] }]
             partition = [{ name = 'debug', nodes = { a = 2 } }]",
        );
        let held = ["main", "debug", "gpu"].map(|name| site.nodes_in(&site.classes[0], name).0);
        assert_eq!(held, [8, 2, 0]);
    }
}
