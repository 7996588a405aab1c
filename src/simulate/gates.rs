//! The throttles that a released vertex must pass before it is submitted.

use std::collections::VecDeque;

use super::line::{Line, Ticket};
use super::{Dispatcher, Order, Turn};
use crate::workflow::{Gate, VertexId, Workflow};

struct Turnstile {
    free: u32,
    waiting: Line,
    next: Option<usize>,
}

pub(super) struct Gates<'a> {
    workflow: &'a Workflow,
    order: &'a Order,
    /// The user's throttles, and last the dispatcher's own limit if it has one.
    turnstiles: Vec<Turnstile>,
    dispatchers: Option<usize>,
    /// Turnstiles that may have both a free place and a waiting vertex.
    stirred: Vec<usize>,
    through: VecDeque<VertexId>,
    turn: Turn,
    arrivals: u32,
}

impl<'a> Gates<'a> {
    pub(super) fn new(workflow: &'a Workflow, order: &'a Order, dispatcher: &Dispatcher) -> Self {
        let Dispatcher { max_submitted, turn, .. } = *dispatcher;
        let users = workflow.throttles().iter().map(|t| (t.limit, t.within.map(|t| t as usize)));
        let turnstiles = users
            .chain(max_submitted.map(|limit| (limit.0, None)))
            .map(|(free, next)| Turnstile { free, waiting: Line::default(), next });
        Self {
            workflow,
            order,
            turnstiles: turnstiles.collect(),
            dispatchers: max_submitted.map(|_| workflow.throttles().len()),
            stirred: Vec::new(),
            through: VecDeque::new(),
            turn,
            arrivals: 0,
        }
    }

    /// Whether there is no throttle at all, so that no vertex need enter or leave.
    pub(crate) fn are_absent(&self) -> bool {
        self.turnstiles.is_empty()
    }

    pub(super) fn enter(&mut self, id: VertexId) {
        match self.workflow.vertex(id).gate {
            Gate::Holds(first) | Gate::Takes(first) => self.wait_at(Some(first as usize), id),
            Gate::Open | Gate::Frees(_) => self.wait_at(self.last_for(id), id),
        }
    }

    pub(super) fn leave(&mut self, id: VertexId) {
        let mut held = match self.workflow.vertex(id).gate {
            Gate::Holds(first) | Gate::Frees(first) => Some(first as usize),
            Gate::Open | Gate::Takes(_) => None,
        };
        while let Some(turnstile) = held {
            self.free(turnstile);
            held = self.turnstiles[turnstile].next;
        }
        if let Some(turnstile) = self.last_for(id) {
            self.free(turnstile);
        }
    }

    /// Whether a place has been freed since [`Gates::next_through`] last came up empty.
    pub(crate) fn is_stirred(&self) -> bool {
        !self.stirred.is_empty()
    }

    /// The next vertex that holds all its places. Places are given out only here, so that all
    /// who arrive at one instant compete by priority.
    pub(crate) fn next_through(&mut self) -> Option<VertexId> {
        while let Some(index) = self.stirred.pop() {
            while self.turnstiles[index].free > 0 {
                let Some(id) = self.turnstiles[index].waiting.pop() else { break };
                self.turnstiles[index].free -= 1;
                let last = self.last_for(id).filter(|&last| last != index);
                self.wait_at(self.turnstiles[index].next.or(last), id);
            }
        }
        self.through.pop_front()
    }

    fn last_for(&self, id: VertexId) -> Option<usize> {
        self.dispatchers.filter(|_| self.workflow.needs_host(id))
    }

    fn wait_at(&mut self, turnstile: Option<usize>, id: VertexId) {
        let Some(index) = turnstile else { return self.through.push_back(id) };
        self.arrivals += 1;
        let turn = self.turn.place_at_throttle(id, self.arrivals);
        self.turnstiles[index].waiting.push(Ticket::new(id, self.order.users_rank(id), turn));
        self.stirred.push(index);
    }

    fn free(&mut self, index: usize) {
        self.turnstiles[index].free = self.turnstiles[index].free.saturating_add(1);
        self.stirred.push(index);
    }
}
