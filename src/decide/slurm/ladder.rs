//! The ladder of alternative specifications (Huang VII.5), and the best rung that a partition has.
//!
//! The top rung is the chosen size above the speed floor. Below it come fewer nodes of that speed,
//! then the same size above the next slower floor, and so on down to no constraint at all.
//!
//! Keys: `speed_floor` and `[slurm] constraint`.

use std::cmp::Ordering;

use super::fit::{Fit, Offer, slowest};
use super::{Case, Constraint};
use crate::decide::{Cause, Choice};
use crate::policy::Predictor;
use crate::policy::slurm::Steering;
use crate::predict::Point;
use crate::request::layout::Layout;
use crate::site::{Floor, Need};
use crate::units::{Fraction, Slots};
use crate::wire::profile::Veto;

pub(super) fn best(case: Case<'_>, layout: Layout, partitions: &[String]) -> Result<Fit, Veto> {
    let offers = &case.offers(&layout, partitions);
    let fit = Ladder { case, layout, partitions, offers }.best()?;
    Ok(case.paced(Fit { mix: case.mix(&fit, &layout, partitions, offers), ..fit }))
}

struct Ladder<'a> {
    case: Case<'a>,
    layout: Layout,
    partitions: &'a [String],
    offers: &'a [Offer<'a>],
}

impl Ladder<'_> {
    fn best(&self) -> Result<Fit, Veto> {
        let Self { case, layout, partitions, offers } = self;
        let bottom = case.fit(layout, partitions, offers, slowest(offers))?;
        let is_placed = case.request.constraint.is_some() || case.request.narrowed_by.is_some();
        let is_tight = bottom.choice.cause == Cause::TimeLimit && !self.shrinks(&bottom);
        if is_placed || is_tight || self.steering() == Steering::None {
            return Ok(bottom);
        }
        let floors = self.floors();
        if floors.is_empty() {
            return Ok(bottom);
        }
        let steered = floors.into_iter().find_map(|share| self.rung(share));
        Ok(steered.unwrap_or_else(|| Fit {
            choice: self.keeping_fast_nodes(&bottom).unwrap_or(bottom.choice),
            ..bottom
        }))
    }

    fn steering(&self) -> Steering {
        self.case.policy.keys().slurm.constraint
    }

    fn shrinks(&self, fit: &Fit) -> bool {
        fit.choice.point.slots < self.layout.tasks
    }

    /// The policy's floor and the slower ones that still leave a class out, as shares of the
    /// fastest speed.
    fn floors(&self) -> Vec<Fraction> {
        let fastest = self.offers.iter().map(|offer| offer.speed).fold(0.0, f64::max);
        let (top, bottom) = (self.case.terms.speed_floor.0, slowest(self.offers) / fastest);
        let shares = self.offers.iter().map(|offer| offer.speed / fastest);
        let mut shares: Vec<_> = shares.filter(|&share| share < top).chain([top]).collect();
        shares.retain(|&share| share > bottom);
        shares.sort_by(|a, b| b.total_cmp(a));
        shares.into_iter().map(Fraction).collect()
    }

    fn nodes_for(&self, size: Slots) -> Slots {
        self.case.need(&self.layout.resized(size), self.partitions).slots
    }

    /// The best rung above one floor, if the partitions have the nodes for any.
    fn rung(&self, share: Fraction) -> Option<Fit> {
        let Self { case, layout, partitions, offers } = self;
        let one_node = Need { slots: Slots(1), ..case.need(layout, partitions) };
        let floor = case.site.speed_floor(share, &one_node, case.now).ok()?;
        let features = floor.constraint()?;
        let fits = |fit: &Fit| self.nodes_for(fit.choice.point.slots) <= floor.slots;

        // A preference can end on any node, so it earns no smaller size and no tighter deadline.
        if self.steering() == Steering::Prefer {
            let fit = case.fit(layout, partitions, offers, floor.speed).ok().filter(fits)?;
            return Some(Fit { constraint: Some(Constraint::Prefer(features)), ..fit });
        }
        let above: Vec<_> = offers.iter().filter(|o| o.speed >= floor.speed).copied().collect();
        let mut fit = case.fit(layout, partitions, &above, floor.speed).ok()?;
        if !fits(&fit) {
            fit.choice = self.fewer(&fit, &floor, &above)?;
        }
        Some(Fit { constraint: Some(Constraint::Require(features)), ..fit })
    }

    /// As many nodes as there are above `floor`, if that is within the slowdown against the best
    /// nodes that the user's own request could have got. Under `predictor = "model"` the trained
    /// threshold takes the place of that check.
    fn fewer(&self, fit: &Fit, floor: &Floor<'_>, above: &[Offer<'_>]) -> Option<Choice> {
        let (case, terms) = (self.case, self.case.terms);
        let bounds = case.bounds(&self.layout, self.partitions, above, floor.speed);
        let best = self.mean_speed(self.nodes_for(self.layout.tasks), |a, b| b.total_cmp(a))?;
        let against_baseline = |point| on_faster_nodes(point, floor.speed / best);
        let trained = case.profile.curves.first().and_then(|curve| curve.fewer_before_slower);
        let is_quick = |point: &Point| match trained.filter(|_| terms.predictor == Predictor::Model)
        {
            Some(share) => {
                f64::from(point.slots.0) >= share.0 * f64::from(fit.choice.point.slots.0)
            }
            None => point.within(terms.tolerance),
        };
        let is_allowed = |point: &Point| {
            let limits = [bounds.time_limit, terms.deadline];
            !bounds.any_runtimes
                && is_quick(point)
                && point.slots >= bounds.at_least.max(terms.min_slots)
                && limits.into_iter().flatten().all(|limit| point.bad_seconds <= limit)
        };
        let available = fit.forecast.curve().filter(|p| self.nodes_for(p.slots) <= floor.slots);
        let point = available.map(against_baseline).filter(is_allowed).last()?;
        let why =
            "as many as the fast nodes hold, which beats more nodes with slow ones among them";
        Some(Choice { point, cause: Cause::Slowdown, why: why.into() })
    }

    /// A job that is too large to keep off the slow nodes loses its fastest ones when it shrinks,
    /// if Slurm hands out the slow ones first. This is the least size that is within the slowdown
    /// even then, or `None` if `fit` stands.
    fn keeping_fast_nodes(&self, fit: &Fit) -> Option<Choice> {
        let (case, chosen) = (self.case, fit.choice.point);
        let least_speed = slowest(self.offers);
        let faster = self.offers.iter().filter(|offer| offer.speed > least_speed);
        let faster = faster.fold(0, |nodes, offer| offer.nodes.0.saturating_add(nodes));
        let needs_slow_nodes = self.nodes_for(chosen.slots).0 > faster;
        if !needs_slow_nodes || fit.choice.cause != Cause::Slowdown || case.site.is_stale(case.now)
        {
            return None;
        }
        let speed = |size| self.mean_speed(self.nodes_for(size), f64::total_cmp);
        let asked = speed(self.layout.tasks)?;
        let holds = |point: &&Point| {
            let on_slowest = speed(point.slots).map(|speed| on_faster_nodes(point, speed / asked));
            point.slots >= chosen.slots
                && point.bad_seconds <= chosen.bad_seconds
                && on_slowest.is_some_and(|point| point.within(case.terms.tolerance))
        };
        let point = *fit.forecast.curve().find(holds).unwrap_or(&fit.forecast.baseline);
        let why = "since with fewer the job could lose its fastest nodes";
        (point != chosen).then(|| Choice { point, cause: Cause::Slowdown, why: why.into() })
    }

    /// The mean speed of the first `nodes` on offer, when they are sorted by speed in `order`.
    fn mean_speed(&self, nodes: Slots, order: fn(&f64, &f64) -> Ordering) -> Option<f64> {
        let mut offers = self.offers.to_vec();
        offers.sort_by(|a, b| order(&a.speed, &b.speed));
        let (mut wanted, mut sum) = (nodes.0, 0.0);
        for offer in offers {
            let taken = wanted.min(offer.nodes.0);
            (wanted, sum) = (wanted - taken, sum + f64::from(taken) * offer.speed);
        }
        (wanted == 0).then(|| sum / f64::from(nodes.0))
    }
}

/// The slowdowns of `point` on nodes that are `gain` times as fast as the baseline's.
fn on_faster_nodes(point: &Point, gain: f64) -> Point {
    Point {
        slowdown: (1.0 + point.slowdown) / gain - 1.0,
        bad_slowdown: (1.0 + point.bad_slowdown) / gain - 1.0,
        ..*point
    }
}
