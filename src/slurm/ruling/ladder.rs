//! The ladder of alternative specifications (Huang VII.5), and the best rung that a partition has.
//!
//! It starts with the chosen size above the speed floor. Below that come fewer nodes of that speed,
//! then the same size above the next slower floor, and so on down to no constraint at all. Higher
//! floors are only for a job that would lose the fast nodes within its request's [`FastNodes`].
//!
//! Keys: `speed_floor` and `[slurm] constraint`.

use super::fast_nodes::FastNodes;
use super::fit::{Fit, Offer, slowest};
use super::node_speeds::NodeSpeeds;
use super::{Case, Constraint};
use crate::cause::{Cause, LeaveReason};
use crate::decide::{Bounds, Choice, choose};
use crate::policy::Predictor;
use crate::policy::slurm::Steering;
use crate::predict::Point;
use crate::site::{Floor, Need};
use crate::slurm::request::Layout;
use crate::units::{Fraction, Slots};

pub(super) fn best(
    case: Case<'_>,
    layout: Layout,
    partitions: &[String],
) -> Result<Fit, LeaveReason> {
    let offers = &case.offers(&layout, partitions);
    let steering = case.policy.keys().slurm.constraint;
    let is_steered = steering != Steering::None && case.terms.speed_floor.0 > 0.0;
    check_nodes(case, partitions, offers, is_steered)?;
    let bottom = case.fit(&layout, partitions, offers, slowest(offers))?;
    let is_placed = case.request.constraint.is_some() || case.request.narrowed_by.is_some();
    let is_tight = bottom.choice.cause == Cause::TimeLimit && size(&bottom) >= layout.tasks;
    let fit = if offers.len() < 2 || !is_steered || is_tight {
        bottom
    } else {
        let fast_nodes = FastNodes::of(case, &layout, partitions);
        let ladder = Ladder { case, layout, partitions, offers, steering, fast_nodes };
        if is_placed {
            ladder.keeping_fast_nodes(bottom, offers, None).fit
        } else {
            ladder.best(bottom)
        }
    };
    Ok(case.paced(Fit { mix: case.mix(&fit, &layout, partitions, offers), ..fit }))
}

/// Whether enough is known of the nodes in `partitions` to say what a smaller job would get.
fn check_nodes(
    case: Case<'_>,
    partitions: &[String],
    offers: &[Offer<'_>],
    minds_speed: bool,
) -> Result<(), LeaveReason> {
    let is_among = |names: &[String]| {
        names
            .iter()
            .any(|name| partitions.contains(name) || partitions.is_empty() && name.is_empty())
    };
    if is_among(&case.profile.unlike_partitions) {
        let why = "the job was moved to a partition unlike the one that it was simulated for";
        return Err(LeaveReason::new(Cause::NotUnderstood, why));
    }
    let are_rated = !offers.is_empty() && offers.iter().all(|offer| offer.is_rated);
    if minds_speed && !are_rated && is_among(&case.profile.mixed_partitions) {
        let why = "the job spans several kinds of node, and with fewer it could lose the fastest";
        let advice = "ask for one kind with --constraint, or have the site describe their speeds";
        return Err(LeaveReason::new(Cause::CannotCap, why).advising(advice));
    }
    Ok(())
}

fn size(fit: &Fit) -> Slots {
    fit.choice.point.slots
}

struct Ladder<'a> {
    case: Case<'a>,
    layout: Layout,
    partitions: &'a [String],
    offers: &'a [Offer<'a>],
    steering: Steering,
    fast_nodes: FastNodes<'a>,
}

struct Rung {
    fit: Fit,
    /// Whether a stronger rule, such as `max_slots`, costs the job its fast nodes.
    loses_speed: bool,
}

impl Ladder<'_> {
    fn best(&self, bottom: Fit) -> Fit {
        let (least, (lower, higher)) = (size(&bottom), self.floors());
        let usual = lower.into_iter().find_map(|share| self.rung(share));
        let usual = usual.unwrap_or_else(|| self.keeping_fast_nodes(bottom, self.offers, None));
        if size(&usual.fit) <= least && !usual.loses_speed {
            return usual.fit;
        }
        let cost = |rung: &Rung| (rung.loses_speed, size(&rung.fit));
        let raised = higher.into_iter().filter_map(|share| self.rung(share));
        raised.fold(usual, |best, rung| if cost(&rung) < cost(&best) { rung } else { best }).fit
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

    /// The best rung above one floor, if the partitions have the nodes for any.
    fn rung(&self, share: Fraction) -> Option<Rung> {
        let Self { case, layout, partitions, offers, .. } = self;
        let one_node = Need { slots: Slots(1), ..case.need(layout, partitions) };
        let floor = case.site.speed_floor(share, &one_node, case.now).ok()?;
        let features = floor.constraint()?;
        let fits = |fit: &Fit| self.nodes_for(size(fit)) <= floor.slots;

        // A preference can end on any node, so its time limit and deadline must hold on all.
        let is_required = self.steering == Steering::Require;
        let is_possible = |offer: &&Offer<'_>| !is_required || offer.speed >= floor.speed;
        let possible: Vec<_> = offers.iter().filter(is_possible).copied().collect();
        let constraint = if is_required { Constraint::Require } else { Constraint::Prefer };
        let fit = case.fit(layout, partitions, &possible, floor.speed).ok()?;
        let fit = Fit { constraint: Some(constraint(features)), ..fit };
        if fits(&fit) {
            let rung = self.keeping_fast_nodes(fit, &possible, Some(&floor));
            return fits(&rung.fit).then_some(rung);
        }
        let may_have_fewer = is_required && share.0 <= case.terms.speed_floor.0;
        let choice = may_have_fewer.then(|| self.fewer(&fit, &floor, &possible))??;
        Some(Rung { fit: Fit { choice, ..fit }, loses_speed: false })
    }

    /// `fit` with as many more nodes as it takes to keep the request's fast ones.
    fn keeping_fast_nodes(&self, fit: Fit, on: &[Offer<'_>], floor: Option<&Floor<'_>>) -> Rung {
        let keeps =
            |point: &Point| self.fast_nodes.is_kept(point, self.nodes_for(point.slots), floor);
        if keeps(&fit.choice.point) {
            return Rung { fit, loses_speed: false };
        }
        let least = fit.forecast.curve().find(|point| point.slots > size(&fit) && keeps(point));
        let bounds = Bounds {
            least_for_fast_nodes: least.map_or(self.layout.tasks, |point| point.slots),
            ..self.case.bounds(&self.layout, self.partitions, on, fit.speed)
        };
        let choice = choose(&fit.forecast, self.case.terms, &bounds);
        Rung { loses_speed: !keeps(&choice.point), fit: Fit { choice, ..fit } }
    }

    /// As many nodes as there are above `floor`, if that is within the slowdown against the best
    /// nodes that the user's own request could have got. Under `predictor = "model"` the trained
    /// threshold takes the place of that check.
    fn fewer(&self, fit: &Fit, floor: &Floor<'_>, above: &[Offer<'_>]) -> Option<Choice> {
        let (case, terms) = (self.case, self.case.terms);
        let bounds = case.bounds(&self.layout, self.partitions, above, floor.speed);
        let best = NodeSpeeds::fastest(self.nodes_for(self.layout.tasks), self.offers)?;
        let best =
            if case.profile.favours_fast_nodes { best.0.first()?.0 } else { best.mean_speed() };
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
