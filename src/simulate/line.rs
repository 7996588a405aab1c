//! Waiting lines, ordered by rank and then by turn.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::workflow::VertexId;

/// A place in line. Tickets compare by rank, then by turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    place: u64,
    pub vertex: VertexId,
}

impl Ticket {
    pub(super) fn new(vertex: VertexId, rank: u32, turn: u32) -> Self {
        Self { place: u64::from(rank) << 32 | u64::from(turn), vertex }
    }
}

/// Tickets that arrive in order, as all do under first-come, skip the heap.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    in_order: VecDeque<Ticket>,
    out_of_order: BinaryHeap<Reverse<Ticket>>,
}

impl Line {
    pub(super) fn push(&mut self, ticket: Ticket) {
        if self.in_order.back().is_none_or(|last| *last < ticket) {
            self.in_order.push_back(ticket);
        } else {
            self.out_of_order.push(Reverse(ticket));
        }
    }

    pub(super) fn first(&self) -> Option<Ticket> {
        match (self.in_order.front(), self.out_of_order.peek()) {
            (Some(&a), Some(&Reverse(b))) => Some(a.min(b)),
            (a, b) => a.or(b.map(|b| &b.0)).copied(),
        }
    }

    pub(super) fn pop(&mut self) -> Option<VertexId> {
        let first = self.first()?;
        if self.in_order.front() == Some(&first) {
            self.in_order.pop_front();
        } else {
            self.out_of_order.pop();
        }
        Some(first.vertex)
    }
}
