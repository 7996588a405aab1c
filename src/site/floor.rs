//! The speed floor (Huang VII.1): keeping a workflow off slow machines, where that is safe.

use super::{NodeClass, Site};
use crate::units::{Bytes, Cores, Fraction, Nodes, Slots, UnixTime};

/// Slurm rejects a longer constraint.
pub(crate) const MAX_CONSTRAINT_BYTES: usize = 1024;

/// What a job must still be able to get under a floor.
#[derive(Clone, Copy, Debug)]
pub struct Need<'a> {
    pub place: Place<'a>,
    /// How many slots must fit at once. In Slurm, the job's nodes.
    pub slots: Slots,
    /// The size of one slot. In Slurm, what the job takes of one node.
    pub cores: Cores,
    pub memory: Bytes,
    pub gpus: u32,
}

#[derive(Clone, Copy, Debug)]
pub enum Place<'a> {
    /// An HTCondor pool. Classes are selected by Mips, and a machine holds as many slots as fit.
    Pool,
    /// These Slurm partitions, or the default one if there are none. Classes are selected by
    /// feature, a node is one slot, and every one of the partitions must hold enough.
    Partitions(&'a [String]),
}

/// The classes that are fast enough.
#[derive(Clone, Debug, PartialEq)]
pub struct Floor<'a> {
    pub classes: Vec<&'a NodeClass>,
    /// The speed of the slowest of them.
    pub speed: f64,
    /// The slots that they hold, in the partition that has fewest.
    pub slots: Slots,
}

/// Why no floor is set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoFloor {
    #[error("the site description is stale or missing")]
    Stale,
    #[error("the default partition is not known")]
    UnknownPartition,
    #[error("no machine that fits the job has a known speed")]
    UnknownSpeeds,
    /// Every machine that the job could use is fast enough.
    #[error("every machine is fast enough")]
    NothingSlower,
    #[error("only {fast_slots} slots are fast enough")]
    TooFew { fast_slots: Slots },
    /// The batch system cannot tell the fast machines from the slow ones.
    #[error("no feature or Mips sets the fast machines apart")]
    NotSelectable,
}

impl Site {
    /// The classes at or above `share` of the speed of the fastest that the job could use,
    /// provided that they leave some class out and hold all that the job needs.
    pub fn speed_floor(
        &self,
        share: Fraction,
        need: &Need<'_>,
        now: UnixTime,
    ) -> Result<Floor<'_>, NoFloor> {
        if self.is_stale(now) {
            return Err(NoFloor::Stale);
        }
        let queues = self.queues(need.place)?;
        let slots_in = |class: &NodeClass, queue: Option<&str>| {
            let nodes = queue.map_or(class.nodes.unwrap_or(Nodes(0)), |q| self.nodes_in(class, q));
            nodes.0.saturating_mul(need.slots_on(class))
        };
        let usable = |class: &NodeClass| queues.iter().any(|&queue| slots_in(class, queue) > 0);
        let rated = self.classes.iter().zip(self.speeds()).filter(|(class, _)| usable(class));
        let rated: Vec<_> = rated.filter_map(|(class, speed)| Some((class, speed?))).collect();
        let fastest = rated.iter().map(|r| r.1).reduce(f64::max).ok_or(NoFloor::UnknownSpeeds)?;
        // The margin keeps a class that is exactly on the floor above it, despite rounding.
        let (mut fast, slow): (Vec<_>, Vec<_>) =
            rated.into_iter().partition(|(_, speed)| speed * (1.0 + 1e-9) >= share.0 * fastest);
        if slow.is_empty() {
            return Err(NoFloor::NothingSlower);
        }
        fast.retain(|(class, _)| need.place.can_select(class));
        let held = |&queue| fast.iter().map(|f| slots_in(f.0, queue)).fold(0, u32::saturating_add);
        let floor = Floor {
            speed: fast.iter().map(|f| f.1).reduce(f64::min).ok_or(NoFloor::NotSelectable)?,
            slots: Slots(queues.iter().map(held).min().unwrap_or(0)),
            classes: fast.iter().map(|f| f.0).collect(),
        };
        if floor.slots < need.slots.max(Slots(1)) {
            return Err(NoFloor::TooFew { fast_slots: floor.slots });
        }
        let selects = match need.place {
            Place::Pool => slow.iter().any(|(class, _)| class.mips < floor.mips()),
            Place::Partitions(_) => floor.constraint().is_some(),
        };
        if selects { Ok(floor) } else { Err(NoFloor::NotSelectable) }
    }

    /// The partitions that `place` stands for, where `None` is the whole site.
    fn queues<'a>(&'a self, place: Place<'a>) -> Result<Vec<Option<&'a str>>, NoFloor> {
        match place {
            Place::Pool => Ok(vec![None]),
            Place::Partitions([]) if self.is_undivided() => Ok(vec![None]),
            Place::Partitions([]) => {
                Ok(vec![Some(&self.default_partition().ok_or(NoFloor::UnknownPartition)?.name)])
            }
            Place::Partitions(names) => Ok(names.iter().map(|name| Some(name.as_str())).collect()),
        }
    }
}

impl Need<'_> {
    /// How many of these slots one machine of `class` holds. A size that the site does not give
    /// is taken to suffice for one, but GPUs must be listed.
    pub(crate) fn slots_on(&self, class: &NodeClass) -> u32 {
        let by_cores = class.cores.map_or(1, |cores| cores.0 / self.cores.0.max(1));
        let by_memory = class.memory.and_then(|memory| memory.0.checked_div(self.memory.0));
        let by_gpus = class.gpus.unwrap_or(0).checked_div(self.gpus);
        let most = if matches!(self.place, Place::Pool) { u32::MAX } else { 1 };
        let by_memory = by_memory.map(|slots| slots.min(u32::MAX.into()) as u32);
        [by_memory, by_gpus].into_iter().flatten().fold(by_cores.min(most), u32::min)
    }
}

impl Place<'_> {
    fn can_select(self, class: &NodeClass) -> bool {
        match self {
            Self::Pool => class.mips.is_some(),
            Self::Partitions(_) => class.feature.is_some(),
        }
    }
}

impl Floor<'_> {
    /// The floor for HTCondor: the lowest Mips among the classes.
    pub fn mips(&self) -> Option<u32> {
        self.classes.iter().filter_map(|class| class.mips).min()
    }

    /// The floor for Slurm, such as `mid|fast`.
    pub fn constraint(&self) -> Option<String> {
        NodeClass::any_of(self.classes.iter().copied())
    }
}

impl NodeClass {
    /// The Slurm constraint that selects exactly `classes`, if there is one that Slurm accepts.
    pub(crate) fn any_of<'a>(classes: impl IntoIterator<Item = &'a Self>) -> Option<String> {
        let feature = |class: &'a Self| class.feature.as_deref().filter(|f| Self::is_feature(f));
        let mut features = classes.into_iter().map(feature).collect::<Option<Vec<_>>>()?;
        features.dedup();
        Some(features.join("|")).filter(|text| (1..=MAX_CONSTRAINT_BYTES).contains(&text.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SITE: &str = "made_at = 1000
        partition = [{ name = 'main', default = true }, { name = 'debug', nodes = { fast = 1 } }]
        class = [
          { name = 'slow', feature = 'slow', mips = 200, nodes = 8, cores = 2, partitions = ['main', 'debug'] },
          { name = 'mid', feature = 'mid', mips = 280, nodes = 8, cores = 2, partitions = ['main'] },
          { name = 'fast', feature = 'fast', mips = 400, nodes = 4, cores = 4, partitions = ['main'] },
          { name = 'silent', nodes = 50, cores = 2, partitions = ['main'] }]";

    fn floor(place: Place<'_>, slots: u32, cores: u32, now: u64) -> Result<String, NoFloor> {
        let (slots, cores) = (Slots(slots), Cores(cores));
        let need = Need { place, slots, cores, memory: Bytes(0), gpus: 0 };
        let site = Site::from_toml(SITE);
        let floor = site.speed_floor(Fraction(0.7), &need, UnixTime(now))?;
        Ok(format!("{} {}", floor.constraint().unwrap(), floor.mips().unwrap()))
    }

    #[test]
    fn a_floor_needs_enough_fast_machines() {
        let default = Place::Partitions(&[]);
        assert_eq!(floor(default, 12, 1, 1000).as_deref(), Ok("mid|fast 280"));
        assert_eq!(floor(default, 13, 1, 1000), Err(NoFloor::TooFew { fast_slots: Slots(12) }));
        assert_eq!(floor(Place::Pool, 33, 1, 1000), Err(NoFloor::TooFew { fast_slots: Slots(32) }));
    }

    #[test]
    fn every_listed_partition_must_hold_enough() {
        let both = ["main".into(), "debug".into()];
        let too_few = Err(NoFloor::TooFew { fast_slots: Slots(1) });
        assert_eq!(floor(Place::Partitions(&both), 2, 1, 1000), too_few);
    }

    #[test]
    fn machines_too_small_for_the_job_are_not_compared() {
        assert_eq!(floor(Place::Pool, 1, 4, 1000), Err(NoFloor::NothingSlower));
    }

    #[test]
    fn a_stale_site_sets_no_floor() {
        assert_eq!(floor(Place::Pool, 1, 1, 9000), Err(NoFloor::Stale));
    }
}
