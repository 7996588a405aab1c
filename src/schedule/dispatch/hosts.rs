//! The machines of a simulation, and the packing of tasks onto them.

use std::collections::BTreeSet;

use crate::units::{Bytes, Cores, Slots};
use crate::workflow::Demand;

/// Free cores are counted in units so small that a host divides evenly enough among its tasks.
const CORE: u64 = 1 << 24;
/// What a host that is [`Parts::short`] lacks: more than rounding loses, and less than any task.
const SHORTFALL: u64 = CORE >> 8;

/// A group of identical hosts. A limit that is `None` is not known, and never binds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hosts {
    pub count: u32,
    /// The most tasks on one host.
    pub slots: Option<Slots>,
    pub cores: Option<Cores>,
    pub memory: Option<Bytes>,
    pub speed: f64,
    /// `None` if a task takes just what it asks for. It needs `cores`.
    pub parts: Option<Parts>,
}

/// How Work Queue divides a worker: a task of which `n` would fit takes an `n`-th of everything.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Parts {
    pub disk: Bytes,
    /// Whether the host has a little less than was divided, so that the last part does not fit.
    pub short: bool,
}

impl Hosts {
    /// Hosts of speed 1 that run one task each.
    pub fn single(count: u32) -> Self {
        Self { count, slots: Some(Slots(1)), cores: None, memory: None, speed: 1.0, parts: None }
    }

    fn room(&self) -> Room {
        let lacking = if self.parts.is_some_and(|parts| parts.short) { SHORTFALL } else { 0 };
        Room {
            slots: self.slots.map_or(u32::MAX, |slots| slots.0),
            cores: self.cores.map_or(u64::MAX, |cores| units(cores).saturating_sub(lacking)),
            memory_mib: self.memory.map_or(u64::MAX, |memory| memory.0 >> 20),
        }
    }

    /// What `demand` takes here. Only the limits that are known are drawn on.
    fn share(&self, demand: Demand) -> Room {
        if demand.cores == Demand::WHOLE_HOST.cores {
            return self.room();
        }
        Room {
            slots: 1,
            cores: self.cores.map_or(0, |cores| self.cores_taken(demand, cores)),
            memory_mib: self.memory.map_or(0, |_| demand.memory_mib.into()),
        }
    }

    fn cores_taken(&self, demand: Demand, cores: Cores) -> u64 {
        let Some(Parts { disk, .. }) = self.parts else { return units(demand.cores) };
        let fitting = times(cores.0.into(), demand.cores.0.into())
            .min(times(self.room().memory_mib, demand.memory_mib.into()))
            .min(times(disk.0 >> 20, demand.disk_mib.into()));
        match fitting {
            0 => u64::MAX,
            1 => self.room().cores,
            _ => units(cores) / fitting,
        }
    }

    /// How many tasks of this demand one host holds.
    fn holds(&self, demand: Demand) -> u64 {
        let (room, share) = (self.room(), self.share(demand));
        times(room.slots.into(), share.slots.max(1).into())
            .min(times(room.cores, share.cores))
            .min(times(room.memory_mib, share.memory_mib))
    }
}

fn units(cores: Cores) -> u64 {
    u64::from(cores.0) * CORE
}

fn times(room: u64, share: u64) -> u64 {
    room.checked_div(share).unwrap_or(u64::MAX)
}

/// Groups of hosts, of which a task takes the first that has room.
#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub groups: Vec<Hosts>,
    /// The most tasks that run at once on all hosts together.
    pub cap: Option<Slots>,
}

impl Pool {
    /// Hosts of speed 1 that run one task each.
    pub fn of_slots(slots: Slots) -> Self {
        Self::of(Hosts::single(slots.0))
    }

    pub fn of(hosts: Hosts) -> Self {
        Self { groups: vec![hosts], cap: None }
    }

    /// The coefficient of variation of the hosts' speeds (Huang V.4).
    pub fn heterogeneity(&self) -> f64 {
        let total = |of: &dyn Fn(f64) -> f64| -> f64 {
            self.groups.iter().map(|hosts| f64::from(hosts.count) * of(hosts.speed)).sum()
        };
        let hosts = total(&|_| 1.0);
        let mean = total(&|speed| speed) / hosts;
        let spread = (total(&|speed| (speed - mean).powi(2)) / hosts).sqrt() / mean;
        // Rounding must not make equal hosts look unequal.
        if spread > 1e-9 { spread } else { 0.0 }
    }

    /// How many tasks of this demand, or of any smaller ones, are sure to run at once.
    pub fn holds(&self, demand: Demand) -> Slots {
        let of_group = |hosts: &Hosts| u64::from(hosts.count).saturating_mul(hosts.holds(demand));
        let all = self.groups.iter().map(of_group).fold(0, u64::saturating_add);
        Slots(all.min(self.cap.map_or(u32::MAX, |cap| cap.0).into()) as u32)
    }
}

#[derive(Clone, Copy, Debug)]
struct Room {
    slots: u32,
    /// In the units of [`CORE`].
    cores: u64,
    memory_mib: u64,
}

/// Which hosts are in use during a run.
#[derive(Debug)]
pub(super) struct Occupancy<'a> {
    pool: &'a Pool,
    running: u32,
    limit: u32,
    /// Each host's group and free room. Empty if counting slots is enough.
    hosts: Vec<(&'a Hosts, Room)>,
    /// The hosts that have a free slot and a free core.
    open: BTreeSet<u32>,
    pub probes: u64,
}

impl<'a> Occupancy<'a> {
    /// `tasks` bounds the hosts that are worth keeping track of.
    pub fn new(pool: &'a Pool, tasks: usize) -> Self {
        let cap = pool.cap.map_or(u32::MAX, |cap| cap.0);
        let mut occupancy = Self {
            pool,
            running: 0,
            limit: cap,
            hosts: Vec::new(),
            open: BTreeSet::new(),
            probes: 0,
        };
        match pool.groups[..] {
            [Hosts { count, slots: Some(Slots(1)), cores: None, memory: None, .. }] => {
                occupancy.limit = cap.min(count);
            }
            _ => {
                let useful = |hosts: &Hosts| (hosts.count.min(cap) as usize).min(tasks);
                let each = |hosts| std::iter::repeat_n((hosts, Hosts::room(hosts)), useful(hosts));
                occupancy.hosts = pool.groups.iter().flat_map(each).collect();
                occupancy.open = (0..occupancy.hosts.len() as u32).collect();
                if occupancy.hosts.is_empty() {
                    occupancy.limit = 0;
                }
            }
        }
        occupancy
    }

    /// Whether it matters what a task demands.
    pub fn packs(&self) -> bool {
        !self.hosts.is_empty()
    }

    pub fn running(&self) -> u32 {
        self.running
    }

    /// Where tasks are packed, each host with room counts as one.
    pub fn free_slots(&self) -> u32 {
        let free = self.limit - self.running;
        if self.packs() { free.min(self.open.len() as u32) } else { free }
    }

    pub fn is_full(&self) -> bool {
        self.running >= self.limit || (self.packs() && self.open.is_empty())
    }

    /// The first host with room for `demand`.
    pub fn find(&mut self, demand: Demand) -> Option<u32> {
        if !self.packs() {
            return Some(0);
        }
        self.open.iter().copied().find(|&host| {
            self.probes += 1;
            let (group, free) = self.hosts[host as usize];
            let share = group.share(demand);
            share.slots <= free.slots
                && share.cores <= free.cores
                && share.memory_mib <= free.memory_mib
                && free.slots > 0
        })
    }

    /// Puts a task on `host`, and returns the host's speed.
    pub fn take(&mut self, host: u32, demand: Demand) -> f64 {
        self.running += 1;
        let Some((group, free)) = self.hosts.get_mut(host as usize) else {
            return self.pool.groups[0].speed;
        };
        let share = group.share(demand);
        free.slots -= share.slots;
        free.cores -= share.cores;
        free.memory_mib -= share.memory_mib;
        if free.slots == 0 || free.cores < CORE {
            self.open.remove(&host);
        }
        group.speed
    }

    pub fn give_back(&mut self, host: u32, demand: Demand) {
        self.running -= 1;
        if let Some((group, free)) = self.hosts.get_mut(host as usize) {
            let share = group.share(demand);
            free.slots += share.slots;
            free.cores += share.cores;
            free.memory_mib += share.memory_mib;
            self.open.insert(host);
        }
    }
}
