//! The ladder of alternative specifications (Huang VII.5), and the best rung that a partition has.
//!
//! The top rung is the chosen size above the speed floor. Below it come fewer nodes of that speed,
//! then the same size above the next slower floor, and so on down to no constraint at all.
//!
//! Slurm may hand out the slowest nodes first. A large request then reaches fast nodes that a
//! smaller one does not, so the job needs a higher floor, or enough nodes to reach them still.
//!
//! Keys: `speed_floor` and `[slurm] constraint`.

use super::draw::Draw;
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
        let is_steered = self.steering() != Steering::None && case.terms.speed_floor.0 > 0.0;
        if is_placed || is_tight || !is_steered || offers.len() < 2 {
            return Ok(bottom);
        }
        let (lower, higher) = self.floors();
        let usual = match lower.into_iter().find_map(|share| self.rung(share)) {
            Some(fit) => fit,
            None => self.fit(offers, slowest(offers))?,
        };
        let size = |fit: &Fit| fit.choice.point.slots;
        if size(&usual) <= size(&bottom) {
            return Ok(usual);
        }
        let raised = higher.into_iter().filter_map(|share| self.rung(share));
        Ok(raised.fold(usual, |best, fit| if size(&fit) < size(&best) { fit } else { best }))
    }

    fn steering(&self) -> Steering {
        self.case.policy.keys().slurm.constraint
    }

    fn shrinks(&self, fit: &Fit) -> bool {
        fit.choice.point.slots < self.layout.tasks
    }

    /// The floors that leave a class out, as shares of the fastest speed: from the policy's down,
    /// and from there up.
    fn floors(&self) -> (Vec<Fraction>, Vec<Fraction>) {
        let fastest = self.offers.iter().map(|offer| offer.speed).fold(0.0, f64::max);
        let (own, bottom) = (self.case.terms.speed_floor.0, slowest(self.offers) / fastest);
        let shares = self.offers.iter().map(|offer| offer.speed / fastest).chain([own]);
        let mut shares: Vec<_> = shares.filter(|&share| share > bottom).map(Fraction).collect();
        shares.sort_by(|a, b| a.0.total_cmp(&b.0));
        shares.dedup();
        let higher = shares.split_off(shares.partition_point(|share| share.0 <= own));
        shares.reverse();
        (shares, higher)
    }

    fn nodes_for(&self, size: Slots) -> Slots {
        self.case.need(&self.layout.resized(size), self.partitions).slots
    }

    /// The least size that is enough on `offers`, and keeps the request's fast nodes if it gets
    /// none below `floor`.
    fn fit(&self, offers: &[Offer<'_>], floor: f64) -> Result<Fit, Veto> {
        let Self { case, layout, partitions, .. } = self;
        let is_known = !case.site.is_stale(case.now) && self.offers.iter().all(|o| o.is_rated);
        let draw = |size, floor| Draw::slowest(self.nodes_for(size), self.offers, floor);
        let asked = draw(layout.tasks, 0.0).filter(|_| is_known);
        let kept = |size| Some(draw(size, floor)?.against(asked.as_ref()?));
        case.fit_keeping(layout, partitions, offers, floor, |size| kept(size).unwrap_or(1.0))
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
            let fit = self.fit(offers, floor.speed).ok().filter(fits)?;
            return Some(Fit { constraint: Some(Constraint::Prefer(features)), ..fit });
        }
        let above: Vec<_> = offers.iter().filter(|o| o.speed >= floor.speed).copied().collect();
        let mut fit = self.fit(&above, floor.speed).ok()?;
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
        let best = Draw::fastest(self.nodes_for(self.layout.tasks), self.offers)?.mean_speed();
        let against_baseline = |point: &Point| point.on_faster_nodes(floor.speed / best);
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
}
