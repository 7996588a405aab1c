//! What choosing machines needs to know of a job, and the room that a partition leaves it.

use std::ops::RangeInclusive;

use crate::policy::selection::Broker;
use crate::site::{Need, NodeClass, Partition, Place, Site};
use crate::units::{Bytes, Cores, Seconds, Slots};

/// A job, in the terms that both batch systems share.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job<'a> {
    /// The partitions that the user listed.
    pub partitions: &'a [String],
    pub qos: Option<&'a str>,
    pub time_limit: Option<Seconds>,
    /// Whether a machine takes as many slots as fit. If not, a slot is the job's part of one node.
    pub packed: bool,
    /// Whether the job holds its machines whole, and so pays for them whole.
    pub exclusive: bool,
    /// The size of one slot.
    pub tasks: Slots,
    pub cores: Cores,
    pub memory: Option<Bytes>,
    /// The input and results that travel between storage and the machines.
    pub data: Bytes,
    /// Whether the user tied the job to machines in a way that the site does not describe.
    pub tied: bool,
}

impl<'a> Job<'a> {
    /// Tasks of this size, of which a machine takes as many as fit.
    pub(crate) fn packed(cores: Cores, memory: Option<Bytes>) -> Self {
        Self { packed: true, cores, memory, ..Self::default() }
    }

    /// The partitions that the job may be put in, its own first: those that the user listed, or
    /// if there are none, the default one and those that the policy offers.
    pub(crate) fn candidates<'s>(&'s self, site: &'s Site, broker: &'s Broker) -> Vec<&'s str> {
        let mut names: Vec<_> = self.partitions.iter().map(String::as_str).collect();
        if let Some(default) = site.default_partition().filter(|_| names.is_empty()) {
            names.push(&default.name);
            names.extend(
                broker.partitions.iter().map(String::as_str).filter(|n| *n != default.name),
            );
        }
        names
    }

    /// The memory of one slot in `partition`, which supplies a default.
    pub(crate) fn memory_in(&self, partition: &Partition) -> Option<Bytes> {
        let by_cpu = |each: Bytes| Bytes(each.0.saturating_mul(self.cores.0.into()));
        let default = partition.default_memory_per_cpu.map(by_cpu);
        self.memory.or(default).or(partition.default_memory_per_node)
    }

    /// How many of the job's slots one machine of `class` holds in `partition`.
    pub(crate) fn slots_on(&self, class: &NodeClass, partition: &Partition) -> u32 {
        let place = if self.packed { Place::Pool } else { Place::Partitions(&[]) };
        let memory = self.memory_in(partition).unwrap_or_default();
        let need = Need { place, slots: Slots(1), cores: self.cores, memory, gpus: 0 };
        let per_cpu = Bytes(memory.0 / u64::from(self.cores.0.max(1)));
        if partition.max_memory_per_node.is_some_and(|most| memory > most)
            || partition.max_memory_per_cpu.is_some_and(|most| per_cpu > most)
        {
            return 0;
        }
        let allowed = partition.max_cores_per_node.map(|most| most.0 / self.cores.0.max(1));
        need.slots_on(class).min(allowed.unwrap_or(u32::MAX))
    }

    /// The slot counts that `partition` and the QOS allow, at `per_node` slots to a node.
    pub(crate) fn allowed_slots(
        &self,
        site: &Site,
        partition: &Partition,
        per_node: u32,
    ) -> RangeInclusive<Slots> {
        let cores = self.cores.0.max(1);
        let memory = self.memory_in(partition).map_or(0, |memory| memory.0);
        let spanning =
            |nodes: u32| nodes.saturating_sub(1).saturating_mul(per_node).saturating_add(1);
        let mut least = partition.min_nodes.map_or(1, |nodes| spanning(nodes.0));
        let mut most = partition.max_nodes.map_or(u32::MAX, |n| n.0.saturating_mul(per_node));
        for qos in site.qos_binding(partition, self.qos) {
            let by_memory = qos.min_memory.map(|total| total.0.div_ceil(memory.max(1)));
            let minimums = [
                qos.min_nodes.map(|nodes| spanning(nodes.0)),
                qos.min_cores.map(|total| total.0.div_ceil(cores)),
                by_memory.map(|slots| u32::try_from(slots).unwrap_or(u32::MAX)),
                // Only jobs without GPUs are ever moved, and none of them meets this minimum.
                qos.min_gpus.max(qos.min_billing).filter(|&least| least > 0).map(|_| u32::MAX),
            ];
            let maximums = [
                qos.max_nodes.map(|nodes| nodes.0.saturating_mul(per_node)),
                qos.max_cores.map(|total| total.0 / cores),
            ];
            least = minimums.into_iter().flatten().fold(least, u32::max);
            most = maximums.into_iter().flatten().fold(most, u32::min);
        }
        Slots(least)..=Slots(most)
    }

    /// The job's time limit in `partition`, or as the error the maximum that it is over.
    pub(crate) fn time_limit_in(
        &self,
        site: &Site,
        partition: &Partition,
    ) -> Result<Option<Seconds>, Seconds> {
        let by_qos = site.qos_binding(partition, self.qos).map(|qos| qos.max_time);
        let most = by_qos.chain([partition.max_time]).flatten().min_by(|a, b| a.0.total_cmp(&b.0));
        match (self.time_limit.or(partition.default_time), most) {
            (Some(limit), Some(most)) if limit > most => Err(most),
            (limit, most) => Ok(limit.or(most)),
        }
    }

    /// The price of one slot of `class` for an hour: the share of the machine that it takes.
    pub(crate) fn slot_price(&self, class: &NodeClass, partition: &Partition) -> f64 {
        let machine = partition.price.or(class.price).unwrap_or_default().0;
        match class.cores {
            Some(all) if !self.exclusive && partition.exclusive != Some(true) => {
                machine * f64::from(self.cores.0.max(1)) / f64::from(all.0.max(1))
            }
            _ => machine / f64::from(self.slots_on(class, partition).max(1)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_of_partition_and_qos_binds() {
        let site = Site::from_toml(
            "partition = [{ name = 'p', qos = 'own', min_nodes = 2, max_nodes = 9, max_time = 100 }]
             qos = [{ name = 'own', min_cores = 10 }, { name = 'job', max_nodes = 6, max_time = 50 }]",
        );
        let job = Job { qos: Some("job"), cores: Cores(4), ..Job::default() };
        assert_eq!(job.allowed_slots(&site, &site.partitions[0], 1), Slots(3)..=Slots(6));
        assert_eq!(job.time_limit_in(&site, &site.partitions[0]), Ok(Some(Seconds(50.0))));
        let long = Job { time_limit: Some(Seconds(60.0)), ..job };
        assert_eq!(long.time_limit_in(&site, &site.partitions[0]), Err(Seconds(50.0)));
    }
}
