//! The machines of a simulation, and what a task takes of one.

use crate::units::{Bytes, Cores, Slots};
use crate::workflow::Demand;

/// Free cores are counted in units so small that a host divides evenly enough among its tasks.
const CORE: u64 = 1 << 24;
/// What a host that is [`Division::Short`] lacks: more than rounding loses, and less than any task.
const SHORTFALL: u64 = CORE >> 8;

/// A group of identical hosts. A limit that is `None` is not known, and never binds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hosts {
    pub count: u32,
    /// The most tasks on one host.
    pub slots: Option<Slots>,
    pub cores: Option<Cores>,
    pub memory: Option<Bytes>,
    pub disk: Option<Bytes>,
    pub speed: f64,
    pub division: Division,
}

/// How a host of known cores is divided among tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Division {
    /// A task takes just what it asks for.
    AsAsked,
    /// A task of which `n` would fit takes an `n`-th of the host, as under Work Queue.
    Equal,
    /// Likewise, but the host has a little less than was divided, and the last part does not fit.
    Short,
}

impl Hosts {
    /// Hosts of speed 1 that run one task each.
    pub fn single(count: u32) -> Self {
        let (slots, division) = (Some(Slots(1)), Division::AsAsked);
        Self { count, slots, cores: None, memory: None, disk: None, speed: 1.0, division }
    }

    pub(super) fn room(&self) -> Room {
        let lacking = if self.division == Division::Short { SHORTFALL } else { 0 };
        Room {
            slots: self.slots.map_or(u32::MAX, |slots| slots.0),
            cores: self.cores.map_or(u64::MAX, |cores| units(cores).saturating_sub(lacking)),
            memory_mib: self.memory.map_or(u64::MAX, |memory| memory.0 >> 20),
            disk_mib: self.disk.map_or(u64::MAX, |disk| disk.0 >> 20),
        }
    }

    /// What `demand` takes here. Only the limits that are known are drawn on.
    pub(super) fn share(&self, demand: Demand) -> Room {
        if demand.cores == Demand::WHOLE_HOST.cores {
            return self.room();
        }
        Room {
            slots: 1,
            cores: self.cores.map_or(0, |cores| self.cores_taken(demand, cores)),
            memory_mib: self.memory.map_or(0, |_| demand.memory_mib.into()),
            disk_mib: self.disk.map_or(0, |_| demand.disk_mib.into()),
        }
    }

    fn cores_taken(&self, demand: Demand, cores: Cores) -> u64 {
        if self.division == Division::AsAsked {
            return units(demand.cores);
        }
        let room = self.room();
        let fitting = times(cores.0.into(), demand.cores.0.into())
            .min(times(room.memory_mib, demand.memory_mib.into()))
            .min(times(room.disk_mib, demand.disk_mib.into()));
        match fitting {
            0 => u64::MAX,
            1 => room.cores,
            _ => units(cores) / fitting,
        }
    }

    /// How many tasks of this demand one host holds.
    fn holds(&self, demand: Demand) -> u64 {
        let (room, share) = (self.room(), self.share(demand));
        times(room.slots.into(), share.slots.max(1).into())
            .min(times(room.cores, share.cores))
            .min(times(room.memory_mib, share.memory_mib))
            .min(times(room.disk_mib, share.disk_mib))
    }
}

fn units(cores: Cores) -> u64 {
    u64::from(cores.0) * CORE
}

fn times(room: u64, share: u64) -> u64 {
    room.checked_div(share).unwrap_or(u64::MAX)
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub groups: Vec<Hosts>,
    /// The most tasks that run at once on all hosts together.
    pub cap: Option<Slots>,
}

impl Pool {
    /// Hosts of speed 1 that run one task each.
    pub(crate) fn of_slots(slots: Slots) -> Self {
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
pub(super) struct Room {
    slots: u32,
    /// In the units of [`CORE`].
    cores: u64,
    memory_mib: u64,
    disk_mib: u64,
}

impl Room {
    pub(super) fn fits(&self, share: Self) -> bool {
        share.slots.max(1) <= self.slots
            && share.cores <= self.cores
            && share.memory_mib <= self.memory_mib
            && share.disk_mib <= self.disk_mib
    }

    pub(super) fn take(&mut self, share: Self) {
        self.slots -= share.slots;
        self.cores -= share.cores;
        self.memory_mib -= share.memory_mib;
        self.disk_mib -= share.disk_mib;
    }

    pub(crate) fn give_back(&mut self, share: Self) {
        self.slots += share.slots;
        self.cores += share.cores;
        self.memory_mib += share.memory_mib;
        self.disk_mib += share.disk_mib;
    }
}
