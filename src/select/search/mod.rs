//! Dail, Casanova and Berman's decoupled search for a group of machines.
//!
//! The search knows nothing of the application. It proposes *candidate machine groups*, a
//! [`Mapper`] divides the work among each group, and a [`PerformanceModel`] predicts the time.
//! Machines that are alike are handled together, so a group costs the same at any size.

mod simulated;
mod strips;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

pub(crate) use simulated::Simulated;
pub use strips::{Strips, TimeBalancer};

use crate::units::{Bandwidth, Bytes, Seconds};

/// With more sites than this, only each site alone and all together are tried, not all 2^s sets.
const MAX_COMBINED_SITES: usize = 8;

/// Group sizes up to this are all tried. Beyond it they grow by one part in this many.
const SIZE_RESOLUTION: u32 = 64;

/// Machines that are alike and at one site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machines {
    pub count: u32,
    /// The processors that the application may use on each.
    pub cores: u32,
    /// The speed of one processor, less what other work takes of it.
    pub speed: f64,
    /// What the application may use on each. `None` is plenty.
    pub memory: Option<Bytes>,
    /// A row of [`Grid::paths`].
    pub site: usize,
}

/// The network between two machines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Path {
    pub bandwidth: Bandwidth,
    pub latency: Seconds,
}

/// All that the search knows of the machines: the paper's "grid information".
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub machines: Vec<Machines>,
    /// From each site to each, itself included. `None` where a job cannot span the two.
    pub paths: Vec<Vec<Option<Path>>>,
}

/// Some of the machines of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member {
    /// A position in [`Grid::machines`].
    pub kind: usize,
    pub count: u32,
}

/// Divides an application's work among a group, whose members are in order of site.
pub trait Mapper {
    type Mapping;

    /// `None` if the work does not fit.
    fn map(&self, grid: &Grid, group: &[Member]) -> Option<Self::Mapping>;
}

/// Predicts an application's time on a group.
pub trait PerformanceModel<Mapping> {
    /// `None` if the application cannot run so.
    fn predict(&self, grid: &Grid, group: &[Member], mapping: &Mapping) -> Option<Seconds>;
}

/// A group of machines, the work of each, and the predicted time.
#[derive(Clone, Debug, PartialEq)]
pub struct Schedule<Mapping> {
    pub group: Vec<Member>,
    pub mapping: Mapping,
    pub time: Seconds,
}

/// What makes a single machine desirable.
#[derive(Clone, Copy)]
enum Metric {
    Computation,
    Memory,
    /// Both, as the distance from the origin when each is scaled by the best machine's.
    Dual,
}

impl Machines {
    /// The work that one machine does in a second.
    pub fn power(&self) -> f64 {
        self.speed * f64::from(self.cores)
    }
}

impl Path {
    pub(crate) fn seconds_for(&self, bytes: f64) -> f64 {
        self.latency.0 + bytes / self.bandwidth.0
    }
}

impl Grid {
    pub fn path(&self, from: Member, to: Member) -> Option<Path> {
        self.paths[self.machines[from.kind].site][self.machines[to.kind].site]
    }

    /// The candidate machine groups with a size within `sizes`, each once: for each collection of
    /// sites and each metric, the best machine, the best two, and so on.
    pub fn candidates(&self, sizes: RangeInclusive<u32>) -> BTreeSet<Vec<Member>> {
        let mut groups = BTreeSet::new();
        for sites in self.site_collections() {
            for metric in [Metric::Computation, Metric::Memory, Metric::Dual] {
                let ranked = self.ranked(&sites, metric);
                groups.extend(self.sizes(&ranked, &sizes).map(|size| self.first(&ranked, size)));
            }
        }
        groups
    }

    fn site_collections(&self) -> Vec<Vec<usize>> {
        let sites: BTreeSet<_> = self.machines.iter().map(|machines| machines.site).collect();
        let sites = Vec::from_iter(sites);
        if sites.len() > MAX_COMBINED_SITES {
            return sites.iter().map(|&site| vec![site]).chain([sites.clone()]).collect();
        }
        let chosen = |set: usize| {
            (0..sites.len()).filter(|bit| set >> bit & 1 == 1).map(|bit| sites[bit]).collect()
        };
        (1..1 << sites.len()).map(chosen).collect()
    }

    /// The kinds of machine at `sites`, best first. The faster wins a tie.
    fn ranked(&self, sites: &[usize], metric: Metric) -> Vec<usize> {
        let mut kinds: Vec<_> = (0..self.machines.len()).collect();
        kinds.retain(|&kind| sites.contains(&self.machines[kind].site));
        let power = |kind: usize| self.machines[kind].power();
        let memory = |kind: usize| self.machines[kind].memory.map_or(u64::MAX, |m| m.0) as f64;
        let most_power = kinds.iter().map(|&kind| power(kind)).fold(0.0, f64::max);
        let most_memory = kinds.iter().map(|&kind| memory(kind)).fold(1.0, f64::max);
        let merit = |kind| match metric {
            Metric::Computation => power(kind),
            Metric::Memory => memory(kind),
            Metric::Dual => (power(kind) / most_power).hypot(memory(kind) / most_memory),
        };
        kinds.sort_by(|&a, &b| merit(b).total_cmp(&merit(a)).then(power(b).total_cmp(&power(a))));
        kinds
    }

    /// The sizes to try. They include each at which a kind runs out, where the best often lies.
    fn sizes(&self, ranked: &[usize], within: &RangeInclusive<u32>) -> impl Iterator<Item = u32> {
        let mut total = 0u32;
        let ends = ranked.iter().map(|&kind| {
            total = total.saturating_add(self.machines[kind].count);
            total
        });
        let mut sizes: Vec<_> = ends.collect();
        let (least, most) = (1.max(*within.start()), total.min(*within.end()));
        let next = |size: &u32| size.checked_add(1.max(size / SIZE_RESOLUTION));
        sizes.extend(std::iter::successors(Some(least), next).take_while(|&size| size < most));
        sizes.into_iter().chain([most]).filter(move |size| (least..=most).contains(size))
    }

    /// The first `size` machines of `ranked`, ordered so that those at one site are neighbours.
    fn first(&self, ranked: &[usize], mut size: u32) -> Vec<Member> {
        let mut group = Vec::new();
        for &kind in ranked {
            let count = size.min(self.machines[kind].count);
            size -= count;
            group.extend((count > 0).then_some(Member { kind, count }));
        }
        group.sort_by_key(|member| (self.machines[member.kind].site, member.kind));
        group
    }
}

impl<Mapping> Schedule<Mapping> {
    /// The paper's GenerateSchedule.
    pub fn generate(
        grid: &Grid,
        group: Vec<Member>,
        mapper: &impl Mapper<Mapping = Mapping>,
        model: &impl PerformanceModel<Mapping>,
    ) -> Option<Self> {
        let mapping = mapper.map(grid, &group)?;
        let time = model.predict(grid, &group, &mapping).filter(|time| time.0.is_finite())?;
        Some(Self { group, mapping, time })
    }

    /// How many machines it takes.
    pub fn size(&self) -> u32 {
        self.group.iter().map(|member| member.count).sum()
    }
}

/// The schedule of every candidate group that the application can run on.
pub fn schedules<M: Mapper>(
    grid: &Grid,
    sizes: RangeInclusive<u32>,
    mapper: &M,
    model: &impl PerformanceModel<M::Mapping>,
) -> impl Iterator<Item = Schedule<M::Mapping>> {
    let groups = grid.candidates(sizes).into_iter();
    groups.filter_map(move |group| Schedule::generate(grid, group, mapper, model))
}

/// The paper's ScheduleSearch: the fastest of the [`schedules`], and of those the smallest.
pub fn search<M: Mapper>(
    grid: &Grid,
    mapper: &M,
    model: &impl PerformanceModel<M::Mapping>,
) -> Option<Schedule<M::Mapping>> {
    schedules(grid, 1..=u32::MAX, mapper, model)
        .min_by(|a, b| a.time.0.total_cmp(&b.time.0).then(a.size().cmp(&b.size())))
}

#[cfg(test)]
mod tests;
