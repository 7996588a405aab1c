//! Placing each task as it becomes ready, on a host that is idle then: FCA, FCFS and greedy.
//!
//! The choice ignores transfers. The chosen host is held while the task's inputs reach it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

use super::{HostId, Placement, Platform, TaskGraph, later};

/// Which of the idle hosts gets a task.
#[derive(Clone, Copy, Debug)]
pub(super) enum Pick {
    Fastest,
    LongestIdle,
    Random,
}

pub(super) fn place(graph: &TaskGraph, platform: &Platform, pick: Pick) -> Vec<Placement> {
    let workflow = graph.workflow();
    let ids = 0..workflow.vertices().len() as u32;
    let mut waiting: Vec<_> = ids.clone().map(|id| (workflow.parents(id).len(), 0.0)).collect();
    let mut placed = vec![Placement::default(); waiting.len()];
    let mut ready = Timeline::default();
    ids.filter(|&id| waiting[id as usize].0 == 0).for_each(|id| ready.push(0.0, id));
    let (mut idle, mut busy) = (Idle::all(platform, pick), Timeline::default());

    let mut now = 0.0;
    while let Some((ready_at, id)) = ready.pop_by(f64::INFINITY) {
        placed[id as usize] = if workflow.vertex(id).needs_host {
            now = later(now, ready_at);
            let host = loop {
                while let Some((_, host)) = busy.pop_by(now) {
                    idle.put(host);
                }
                match idle.take() {
                    Some(host) => break host,
                    None => now = busy.next_time(),
                }
            };
            let start = later(now, graph.inputs_reach(id, host, platform, &placed));
            let finish = start + graph.duration(id, platform, host);
            busy.push(finish, host);
            Placement { host: Some(host), start, finish }
        } else {
            graph.place_hostless(id, &placed)
        };
        let finish = placed[id as usize].finish;
        for &child in workflow.children(id) {
            let (parents_left, parents_end) = &mut waiting[child as usize];
            (*parents_left, *parents_end) = (*parents_left - 1, later(*parents_end, finish));
            if *parents_left == 0 {
                ready.push(*parents_end, child);
            }
        }
    }
    placed
}

/// Numbers in order of time, the lower first at equal times.
#[derive(Default)]
struct Timeline(BinaryHeap<Reverse<u128>>);

impl Timeline {
    /// Times are not negative, so their bits sort as they do.
    fn push(&mut self, time: f64, number: u32) {
        self.0.push(Reverse(u128::from(time.to_bits()) << 32 | u128::from(number)));
    }

    fn next_time(&self) -> f64 {
        self.0.peek().map_or(f64::INFINITY, |entry| f64::from_bits((entry.0 >> 32) as u64))
    }

    fn pop_by(&mut self, limit: f64) -> Option<(f64, u32)> {
        let time = self.next_time();
        if time > limit { None } else { self.0.pop().map(|entry| (time, entry.0 as u32)) }
    }
}

enum Idle {
    Fastest { ranks: BinaryHeap<Reverse<u32>>, by_rank: Vec<HostId>, rank_of: Vec<u32> },
    Queue(VecDeque<HostId>),
    Random(Vec<HostId>, Pcg32),
}

impl Idle {
    fn all(platform: &Platform, pick: Pick) -> Self {
        let hosts = 0..platform.hosts();
        match pick {
            Pick::Fastest => {
                let by_rank = platform.fastest_first(hosts.clone());
                let mut rank_of = vec![0; by_rank.len()];
                (0..).zip(&by_rank).for_each(|(rank, &host)| rank_of[host as usize] = rank);
                Self::Fastest { ranks: hosts.map(Reverse).collect(), by_rank, rank_of }
            }
            Pick::LongestIdle => Self::Queue(hosts.collect()),
            Pick::Random => Self::Random(hosts.collect(), Pcg32::seed_from_u64(0)),
        }
    }

    fn put(&mut self, host: HostId) {
        match self {
            Self::Fastest { ranks, rank_of, .. } => ranks.push(Reverse(rank_of[host as usize])),
            Self::Queue(hosts) => hosts.push_back(host),
            Self::Random(hosts, _) => hosts.push(host),
        }
    }

    fn take(&mut self) -> Option<HostId> {
        match self {
            Self::Fastest { ranks, by_rank, .. } => ranks.pop().map(|r| by_rank[r.0 as usize]),
            Self::Queue(hosts) => hosts.pop_front(),
            Self::Random(hosts, _) if hosts.is_empty() => None,
            Self::Random(hosts, rng) => Some(hosts.swap_remove(rng.random_range(..hosts.len()))),
        }
    }
}
