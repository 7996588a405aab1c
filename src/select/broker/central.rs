//! The central broker: the paper's three criteria (equations 1 to 4).

use super::{Award, Bid, NoOffer, Offer};
use crate::policy::selection::Broker;
use crate::policy::{Goal, Terms};
use crate::units::{Fraction, Seconds};

/// How the winning bid is chosen.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Criterion {
    pub goal: Goal,
    pub deadline: Option<Seconds>,
    pub budget: Option<f64>,
    /// Bids this close to the fastest count as equally fast, since predictions never tie exactly.
    pub tie: Fraction,
}

impl Criterion {
    /// The user's goal, else the cheapest within their deadline, else the admin's goal.
    pub(crate) fn of(terms: &Terms, broker: &Broker) -> Option<Self> {
        let goal = terms.goal.or(terms.deadline.map(|_| Goal::Cheapest)).or(broker.goal)?;
        Some(Self::for_goal(goal, terms))
    }

    pub(crate) fn for_goal(goal: Goal, terms: &Terms) -> Self {
        Self { goal, deadline: terms.deadline, budget: terms.budget, tie: terms.tolerance.expected }
    }

    /// The winner, where the earlier bid wins a tie. `None` if there is no offer at all.
    pub(crate) fn award(&self, bids: &[Bid]) -> Option<Award> {
        let mut offers: Vec<_> = bids.iter().filter_map(|b| Some((b, b.offer.ok()?))).collect();
        let time = |offer: &Offer| offer.turnaround().0;
        if let Some(budget) = self.budget {
            // If nothing is within the budget, what is nearest to it remains.
            let cheapest = offers.iter().map(|(_, offer)| offer.cost).reduce(f64::min)?;
            offers.retain(|(_, offer)| offer.cost <= budget.max(cheapest));
        }
        let fastest = offers.iter().map(|(_, offer)| time(offer)).reduce(f64::min)?;
        let deadline = self.deadline.map_or(f64::INFINITY, |deadline| deadline.0);
        let latest = match self.goal {
            Goal::Fastest => fastest,
            Goal::Cheapest => deadline,
            Goal::FastestThenCheapest => deadline.min(fastest * (1.0 + self.tie.0)),
        };
        offers.retain(|(_, offer)| time(offer) <= latest.max(fastest));
        let (bid, offer) = offers.into_iter().min_by(|(_, a), (_, b)| match self.goal {
            Goal::Fastest => std::cmp::Ordering::Equal,
            _ => a.cost.total_cmp(&b.cost).then(time(a).total_cmp(&time(b))),
        })?;
        let misses_deadline = fastest > deadline;
        Some(Award { venue: bid.venue.clone(), offer, goal: self.goal, misses_deadline })
    }
}

/// Withdraws offers that would slow the job by more than `most` against the first offer, which is
/// that of its own partition.
pub(super) fn withdraw_too_slow(bids: &mut [Bid], most: Fraction) {
    let Some(own) = bids.iter().find_map(|bid| bid.offer.ok()) else { return };
    let latest = own.turnaround() * (1.0 + most.0);
    for bid in bids {
        if bid.offer.is_ok_and(|offer| offer.turnaround() > latest) {
            bid.offer = Err(NoOffer::TooSlow);
        }
    }
}
