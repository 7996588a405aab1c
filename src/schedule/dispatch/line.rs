//! Waiting lines, ordered by rank and then by arrival.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::workflow::VertexId;

/// A place in line. Tickets compare by rank, then by their number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Ticket {
    place: u64,
    pub vertex: VertexId,
}

/// Hands out tickets in order of arrival.
#[derive(Debug, Default)]
pub(super) struct Tickets {
    issued: u32,
}

impl Tickets {
    pub fn issue(&mut self, vertex: VertexId, rank: u32) -> Ticket {
        self.issued += 1;
        Ticket { place: u64::from(rank) << 32 | u64::from(self.issued), vertex }
    }
}

/// Tickets that arrive in order, as all do under first-come, skip the heap.
#[derive(Clone, Debug, Default)]
pub(super) struct Line {
    in_order: VecDeque<Ticket>,
    out_of_order: BinaryHeap<Reverse<Ticket>>,
}

impl Line {
    pub fn push(&mut self, ticket: Ticket) {
        if self.in_order.back().is_none_or(|last| *last < ticket) {
            self.in_order.push_back(ticket);
        } else {
            self.out_of_order.push(Reverse(ticket));
        }
    }

    pub fn first(&self) -> Option<Ticket> {
        match (self.in_order.front(), self.out_of_order.peek()) {
            (Some(&a), Some(&Reverse(b))) => Some(a.min(b)),
            (a, b) => a.or(b.map(|b| &b.0)).copied(),
        }
    }

    pub fn pop(&mut self) -> Option<VertexId> {
        let first = self.first()?;
        if self.in_order.front() == Some(&first) {
            self.in_order.pop_front();
        } else {
            self.out_of_order.pop();
        }
        Some(first.vertex)
    }
}
