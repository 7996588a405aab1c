//! Picking one size from a forecast's curve.

use crate::cause::Cause;
use crate::estimate::RuntimeSource;
use crate::policy::{Goal, Predictor, Terms, Tolerance, Trade};
use crate::predict::{Forecast, Point};
use crate::units::{Fraction, Seconds, Slots};

/// What the batch system demands of a size, whatever the policy says.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Bounds {
    /// The least that the partition, the QOS or the runner accepts.
    pub at_least: Slots,
    /// With fewer, the job could lose more by getting slower nodes than the slowdown allows.
    pub least_for_fast_nodes: Slots,
    /// What a bad case must stay under, with the margin already taken off.
    pub time_limit: Option<Seconds>,
    /// Whether only slots that no runtimes could occupy may go.
    pub any_runtimes: bool,
    /// The price of one slot for an hour, where the site has prices.
    pub price: Option<f64>,
}

/// A size, and the rule that bound it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Choice {
    pub point: Point,
    pub cause: Cause,
    /// A clause that completes "4 nodes in place of 8: ...".
    pub why: String,
}

/// What a message counts in: the word that the user's own request has, and the slots in one.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unit(pub &'static str, pub Slots);

/// Applies the rules from the weakest to the strongest; the last to move the size is its cause.
pub(crate) fn choose(forecast: &Forecast, terms: &Terms, bounds: &Bounds) -> Choice {
    let rules = Rules { forecast, terms, bounds };
    let mut choice = if bounds.any_runtimes { rules.any_runtimes() } else { rules.knee() };
    if !bounds.any_runtimes {
        choice = terms.trade.and_then(|trade| rules.trade(trade)).unwrap_or(choice);
    }
    let later: [fn(&Rules<'_>, Point) -> Option<Choice>; 7] = [
        |rules, point| rules.fast_nodes(point),
        |rules, point| rules.deadline(point),
        |rules, point| rules.budget(point),
        |rules, point| rules.minimum(point),
        |rules, point| rules.maximum(point),
        |rules, point| rules.system_minimum(point),
        |rules, point| rules.time_limit(point),
    ];
    for rule in later {
        choice = rule(&rules, choice.point).unwrap_or(choice);
    }
    choice
}

struct Rules<'a> {
    forecast: &'a Forecast,
    terms: &'a Terms,
    bounds: &'a Bounds,
}

fn chosen(point: Point, cause: Cause, why: impl Into<String>) -> Choice {
    Choice { point, cause, why: why.into() }
}

impl Rules<'_> {
    /// The smallest size that passes, or else the user's own.
    fn least(&self, passes: impl Fn(&Point) -> bool) -> Point {
        *self.forecast.curve().find(|point| passes(point)).unwrap_or(&self.forecast.baseline)
    }

    /// The least size from `slots` up that is no slower than `point` or than the policy allows.
    fn raised(&self, point: Point, slots: Slots) -> Point {
        self.least(|p| p.slots >= slots && self.no_worse(p, point))
    }

    fn no_worse(&self, point: &Point, than: Point) -> bool {
        // Under several orders, the longest time and the worst slowdown can belong to different ones.
        point.within(self.terms.tolerance)
            || point.bad_seconds <= than.bad_seconds && point.bad_slowdown <= than.bad_slowdown
    }

    fn times_are_real(&self) -> bool {
        self.forecast.source != RuntimeSource::Shape && !self.bounds.any_runtimes
    }

    /// Whether a user's own wish may lead here.
    fn permitted(&self, point: &Point) -> bool {
        point.within(Tolerance::new(self.terms.max_user_slowdown, self.terms.tolerance.bad_case))
    }

    fn knee(&self) -> Choice {
        let slowdown = self.terms.tolerance.expected;
        let guess = self.forecast.guesses.iter().find(|(threshold, _)| *threshold == slowdown);
        match guess.filter(|_| self.terms.predictor == Predictor::Model) {
            Some(&(_, guess)) => chosen(
                self.least(|point| point.slots >= guess),
                Cause::Model,
                format!("the size model's answer for a threshold of {slowdown}, unverified"),
            ),
            None => chosen(
                self.least(|point| point.within(self.terms.tolerance)),
                Cause::Slowdown,
                format!("the fewest that keep the slowdown within {slowdown}"),
            ),
        }
    }

    fn any_runtimes(&self) -> Choice {
        let enough = self.forecast.enough_for_any_runtimes.unwrap_or(self.forecast.baseline.slots);
        let point = self.least(|point| point.slots >= enough);
        let why = match point.slots < self.forecast.baseline.slots {
            true => "more would stay idle, however long each task takes",
            false => "with fewer, a task might have to wait",
        };
        chosen(point, Cause::AnyRuntimes, why)
    }

    /// The size with the least sum of slowdown and cost, each in the trade's own unit (V.3.2.3).
    fn trade(&self, trade: Trade) -> Option<Choice> {
        let baseline = self.forecast.baseline.slot_hours().max(f64::MIN_POSITIVE);
        let loss = |point: &Point| {
            point.slowdown / trade.slower.0 + point.slot_hours() / baseline / trade.cheaper.0
        };
        let permitted = self.forecast.curve().filter(|point| self.permitted(point));
        let best = permitted.min_by(|a, b| loss(a).total_cmp(&loss(b)))?;
        Some(chosen(*best, Cause::Trade, format!("the best at a trade of {trade}")))
    }

    fn fast_nodes(&self, point: Point) -> Option<Choice> {
        let least = self.bounds.least_for_fast_nodes;
        let why = "with fewer, the job could lose its fastest nodes";
        (point.slots < least).then(|| chosen(self.raised(point, least), Cause::Slowdown, why))
    }

    fn deadline(&self, point: Point) -> Option<Choice> {
        let deadline = self.terms.deadline.filter(|_| self.times_are_real())?;
        let cheapest = self.terms.goal.is_none_or(|goal| goal == Goal::Cheapest);
        let meets = |p: &Point| p.bad_seconds <= deadline;
        let found =
            self.least(|p| meets(p) && self.permitted(p) && (cheapest || p.slots >= point.slots));
        let why = match meets(&found) {
            true => format!("the fewest that meet the deadline of {deadline}"),
            false => format!("all are needed, since the deadline of {deadline} is at risk"),
        };
        (found != point).then(|| chosen(found, Cause::Deadline, why))
    }

    /// The fastest size within the budget (V.3.2.3). If none is, the budget changes nothing.
    fn budget(&self, point: Point) -> Option<Choice> {
        let budget = self.terms.budget.filter(|_| self.times_are_real())?;
        let affordable = |p: &Point| p.slot_hours() * self.bounds.price.unwrap_or(1.0) <= budget;
        if affordable(&point) {
            return None;
        }
        let candidates = self.forecast.curve().filter(|p| affordable(p) && self.permitted(p));
        let fastest = candidates.min_by(|a, b| a.seconds.0.total_cmp(&b.seconds.0))?;
        Some(chosen(*fastest, Cause::Budget, format!("the fastest within the budget of {budget}")))
    }

    fn minimum(&self, point: Point) -> Option<Choice> {
        let least = self.terms.min_slots;
        let why = || format!("the fewest that min_slots = {least} allows");
        (point.slots < least).then(|| chosen(self.raised(point, least), Cause::MinSlots, why()))
    }

    fn maximum(&self, point: Point) -> Option<Choice> {
        let most = self.terms.max_slots.filter(|&most| point.slots > most)?;
        let allowed = self.forecast.curve().filter(|p| p.slots <= most).last();
        let nearest = allowed.or(self.forecast.curve().next())?;
        Some(chosen(*nearest, Cause::MaxSlots, format!("the admin's ceiling, max_slots = {most}")))
    }

    fn system_minimum(&self, point: Point) -> Option<Choice> {
        let least = self.bounds.at_least;
        let why = "the fewest that the partition, the QOS and the runner accept";
        (point.slots < least).then(|| chosen(self.raised(point, least), Cause::SystemMinimum, why))
    }

    /// Outranks even a ceiling: a job that is killed saves nothing.
    fn time_limit(&self, point: Point) -> Option<Choice> {
        let real = self.forecast.source != RuntimeSource::Shape;
        let limit = self.bounds.time_limit.filter(|&limit| real && point.bad_seconds > limit)?;
        let found = self.least(|p| p.slots >= point.slots && p.bad_seconds <= limit);
        Some(chosen(found, Cause::TimeLimit, "the fewest that keep a margin to the time limit"))
    }
}

impl Choice {
    /// The sentences that explain the choice.
    pub(super) fn reason(&self, forecast: &Forecast, Unit(word, each): Unit) -> String {
        let Self { point, why, .. } = self;
        let Forecast { baseline, source, evidence, .. } = forecast;
        let [given, asked] = [point.slots, baseline.slots].map(|size| size.0.div_ceil(each.0));
        let plural = if given == 1 { "" } else { "s" };
        let (after, before, slowdown) = (point.seconds, baseline.seconds, Fraction(point.slowdown));
        match (point.slots < baseline.slots, source != &RuntimeSource::Shape) {
            (true, true) => format!(
                "{given} {word}{plural} in place of {asked}: {why}. It should take {after}, against \
                 {before} ({slowdown:+}). The runtimes come from {source} ({evidence})"
            ),
            (true, false) => {
                format!("{given} {word}{plural} in place of {asked}: {why} ({evidence})")
            }
            (false, _) => format!("{given} {word}{plural} kept: {why} ({evidence})"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Policy;
    use crate::predict::Heuristic;

    /// One hour on 64 slots; each halving is slower by 1%, 10%, 60% and 200%.
    fn forecast() -> Forecast {
        let point = |(slots, slowdown): (u32, f64)| {
            let seconds = Seconds(3600.0 * (1.0 + slowdown));
            Point {
                slots: Slots(slots),
                seconds,
                bad_seconds: seconds,
                slowdown,
                bad_slowdown: slowdown,
            }
        };
        Forecast {
            characteristics: Default::default(),
            source: RuntimeSource::Hints,
            evidence: "all".into(),
            heuristic: Heuristic::Fcfs,
            baseline: point((64, 0.0)),
            points: [(4, 2.0), (8, 0.6), (16, 0.1), (32, 0.01), (48, 0.0)].map(point).into(),
            guesses: vec![(Fraction(0.02), Slots(8))],
            enough_for_any_runtimes: Some(Slots(48)),
        }
    }

    fn pick(bounds: Bounds, change: impl FnOnce(&mut Terms)) -> (u32, Cause) {
        let mut terms = Policy::default().terms(&Default::default(), &Default::default());
        change(&mut terms);
        let choice = choose(&forecast(), &terms, &bounds);
        (choice.point.slots.0, choice.cause)
    }

    fn pick_freely(change: impl FnOnce(&mut Terms)) -> (u32, Cause) {
        pick(Bounds::default(), change)
    }

    #[test]
    fn the_knee_is_chosen_unless_the_model_is_trusted_alone() {
        assert_eq!(pick_freely(|_| ()), (32, Cause::Slowdown));
        assert_eq!(pick_freely(|terms| terms.predictor = Predictor::Model), (8, Cause::Model));
    }

    #[test]
    fn unknown_runtimes_only_lose_slots_that_could_never_be_used() {
        let cautious = Bounds { any_runtimes: true, ..Bounds::default() };
        assert_eq!(pick(cautious, |terms| terms.budget = Some(1.0)), (48, Cause::AnyRuntimes));
    }

    #[test]
    fn counts_never_rise_above_the_request() {
        assert_eq!(pick_freely(|terms| terms.min_slots = Slots(40)), (48, Cause::MinSlots));
        assert_eq!(pick_freely(|terms| terms.min_slots = Slots(500)), (64, Cause::MinSlots));
    }

    #[test]
    fn a_minimum_passes_over_a_size_that_is_slow_under_some_order() {
        let mut forecast = forecast();
        let point = forecast.points.last_mut().unwrap();
        (point.slowdown, point.bad_slowdown) = (0.3, 0.3);
        let terms = Policy::default().terms(&Default::default(), &Default::default());
        let bounds = Bounds { at_least: Slots(40), ..Bounds::default() };
        assert_eq!(choose(&forecast, &terms, &bounds).point.slots, Slots(64));
    }

    #[test]
    fn a_ceiling_outranks_the_slowdown_but_not_the_time_limit() {
        let ceiling = |terms: &mut Terms| terms.max_slots = Some(Slots(10));
        assert_eq!(pick_freely(ceiling), (8, Cause::MaxSlots));
        let limited = Bounds { time_limit: Some(Seconds(4000.0)), ..Bounds::default() };
        assert_eq!(pick(limited, ceiling), (16, Cause::TimeLimit));
    }

    #[test]
    fn a_trade_goes_as_far_as_it_pays() {
        let trading = |trade: &str| pick_freely(|terms| terms.trade = trade.parse().ok());
        assert_eq!(trading("1%/10%"), (32, Cause::Trade));
        assert_eq!(trading("1%/1%"), (16, Cause::Trade));
    }

    #[test]
    fn a_budget_buys_the_fastest_size_it_can_within_what_users_may_ask() {
        assert_eq!(pick_freely(|terms| terms.budget = Some(18.0)), (16, Cause::Budget));
        assert_eq!(pick_freely(|terms| terms.budget = Some(12.1)), (32, Cause::Slowdown));
    }

    #[test]
    fn a_deadline_moves_the_size_either_way() {
        let by = |seconds| pick_freely(|terms| terms.deadline = Some(Seconds(seconds)));
        assert_eq!(by(6000.0), (8, Cause::Deadline));
        assert_eq!(by(3610.0), (48, Cause::Deadline));
        assert_eq!(by(60.0), (64, Cause::Deadline));
    }
}
