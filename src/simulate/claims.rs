//! HTCondor's claims. A negotiation gives a user a *claim* on a slot, and one job after another can
//! then run on it without waiting for the next negotiation.

use std::collections::VecDeque;

use super::Dispatcher;
use crate::workflow::{Demand, VertexId};

/// How many new claims one negotiation makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Matches {
    /// As many as there is room for.
    All,
    /// The schedd gives a job with a concurrency limit none of a partitionable slot's leftovers.
    OnePerHost,
    /// The worst that [`Matches::OnePerHost`] can come to, for hosts that are not known.
    One,
}

/// Which tasks can take over a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reuse {
    Any,
    /// A part of a partitionable slot is cut to the size of the job that it was claimed for.
    NoLarger,
    /// For jobs that may differ in more than their size.
    Never,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    pub host: u32,
    pub size: Demand,
    /// When it was negotiated.
    pub since: f64,
}

pub(super) struct Claims {
    hold: f64,
    life: f64,
    /// Each with the time at which it lapses, which the constant hold keeps sorted.
    idle: VecDeque<(f64, Claim)>,
    /// The [`Claim::since`] of each running task. Empty if no claim is ever reused.
    since: Vec<f64>,
}

impl Claims {
    pub(super) fn new(dispatcher: &Dispatcher, vertices: usize) -> Self {
        let reused = dispatcher.cycle.0 > 0.0 && dispatcher.reuse != Reuse::Never;
        Self {
            hold: dispatcher.claim_hold.0,
            life: dispatcher.claim_life.map_or(f64::INFINITY, |life| life.0),
            idle: VecDeque::new(),
            since: vec![0.0; if reused { vertices } else { 0 }],
        }
    }

    /// Notes that `task` starts on a claim that was negotiated at `since`.
    pub(super) fn start(&mut self, task: VertexId, since: f64) {
        if let Some(own) = self.since.get_mut(task as usize) {
            *own = since;
        }
    }

    /// Keeps the claim of a task that ends at `now`, unless it is too old to take another.
    pub(super) fn end(&mut self, task: VertexId, host: u32, size: Demand, now: f64) {
        if let Some(&since) = self.since.get(task as usize).filter(|&&t| now - t < self.life) {
            self.idle.push_back((now + self.hold, Claim { host, size, since }));
        }
    }

    /// Removes the claim that has been idle for longest and has not lapsed.
    pub(crate) fn take_idle(&mut self, now: f64) -> Option<Claim> {
        loop {
            let (lapse, claim) = self.idle.pop_front()?;
            if lapse >= now {
                return Some(claim);
            }
        }
    }
}
