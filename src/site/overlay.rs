//! The admin's additions. They live in the policy, so that refreshing the site file keeps them.

use super::{Link, NodeClass, Origin, Partition, Qos, Site};

/// The policy's `[[class]]`, `[[partition]]`, `[[qos]]` and `[[link]]` tables.
#[derive(Clone, Copy, Debug, Default)]
pub struct Additions<'a> {
    pub classes: &'a [NodeClass],
    pub partitions: &'a [Partition],
    pub qos: &'a [Qos],
    pub links: &'a [Link],
}

/// Copies the listed optional fields from `$added` to `$known` where `$added` sets them.
macro_rules! take {
    ($known:ident, $added:ident: $($field:ident),+) => {{
        $($known.$field = $added.$field.clone().or($known.$field.take());)+
    }};
}

impl Site {
    /// Lays `additions` over the entries of the same name.
    ///
    /// What exists is the batch system's word: to a discovered site the admin can add no class or
    /// partition, and cannot change what a constraint rests on. A constraint on machines that
    /// have gone would get jobs rejected.
    pub fn with(mut self, additions: Additions<'_>) -> Self {
        let written = !matches!(self.origin, Origin::Discovered { .. });
        for added in additions.classes {
            match self.classes.iter_mut().find(|known| known.name == added.name) {
                Some(known) => add_to_class(known, added, written),
                None if written => self.classes.push(added.clone()),
                None => {}
            }
        }
        for added in additions.partitions {
            match self.partitions.iter_mut().find(|known| known.name == added.name) {
                Some(known) => add_to_partition(known, added, written),
                None if written => self.partitions.push(added.clone()),
                None => {}
            }
        }
        for added in additions.qos {
            match self.qos.iter_mut().find(|known| known.is_named_in(&added.name)) {
                Some(known) => take!(known, added:
                    min_nodes, min_cores, min_memory, min_gpus, min_billing, max_nodes, max_cores,
                    max_time),
                None => self.qos.push(added.clone()),
            }
        }
        self.links.splice(0..0, additions.links.iter().cloned());
        self
    }

    /// The classes and partitions among `additions` that this site lacks, such as `class "fsat"`.
    pub fn unmatched(&self, additions: Additions<'_>) -> Vec<String> {
        let classes = additions.classes.iter().filter(|added| self.class(&added.name).is_none());
        let partitions = additions.partitions.iter().filter(|p| self.partition(&p.name).is_none());
        let classes = classes.map(|class| format!("class {:?}", class.name));
        classes.chain(partitions.map(|p| format!("partition {:?}", p.name))).collect()
    }
}

fn add_to_class(known: &mut NodeClass, added: &NodeClass, written: bool) {
    take!(known, added: speed, clock_ghz, price, group, background_load);
    if written {
        take!(known, added: hosts, nodes, cores, threads_per_core, memory, gpus, mips);
        take!(known, added: feature, idle_nodes, load);
        if !added.partitions.is_empty() {
            known.partitions.clone_from(&added.partitions);
        }
    }
}

fn add_to_partition(known: &mut Partition, added: &Partition, written: bool) {
    take!(known, added: queue_wait, price, restricted);
    if written {
        take!(known, added:
            default, closed, exclusive, min_nodes, max_nodes, max_cores_per_node, default_time,
            max_time, default_memory_per_cpu, default_memory_per_node, max_memory_per_cpu,
            max_memory_per_node, qos);
        known.nodes.extend(added.nodes.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::site::Price;
    use crate::units::Nodes;

    const ADDED: &str =
        "class = [{ name = 'a', nodes = 9, price = 3 }, { name = 'gone', nodes = 9 }]";

    #[test]
    fn the_admin_adds_prices_but_not_machines_to_a_discovered_site() {
        let added = Site::from_toml(ADDED);
        let additions = Additions { classes: &added.classes, ..Additions::default() };
        let site =
            Site::from_toml("made_at = 1\nclass = [{ name = 'a', nodes = 2 }]").with(additions);
        let classes: Vec<_> = site.classes.iter().map(|c| (c.nodes, c.price)).collect();
        assert_eq!(classes, [(Some(Nodes(2)), Some(Price(3.0)))]);
        assert_eq!(site.unmatched(additions), ["class \"gone\""]);
    }

    #[test]
    fn with_no_file_the_additions_stand_alone() {
        let added = Site::from_toml(ADDED);
        let additions = Additions { classes: &added.classes, ..Additions::default() };
        assert_eq!(Site::default().with(additions), added);
    }
}
