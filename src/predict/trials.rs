//! Simulations of one workflow at many sizes, each run once, within a budget.

use std::collections::BTreeMap;

use super::{Baseline, Point, Question};
use crate::estimate::{RuntimeSource, Runtimes};
use crate::simulate::{Dispatcher, Order, Outcome, Setup, Turn, simulate};
use crate::units::{Seconds, Slots};
use crate::workflow::Workflow;

/// The simulated events that one forecast may spend: a few seconds' worth. Counting events and
/// not time makes answers repeat.
const EVENT_BUDGET: u64 = 100_000_000;

/// Once this many events are spent, a search no longer looks for the last slots. At such sizes the
/// curve is rougher than one part in [`COARSE_PARTS`] anyway.
const EXACT_EVENTS: u64 = 1_000_000;
const COARSE_PARTS: u32 = 100;

/// Whether a job is ready just before a negotiation or just after is luck, as is its place in a
/// shuffled queue, and no count may rest on luck. So certain runtimes are run several times.
const MAX_LUCKY_RUNS: usize = 9;
/// Job steps really do start in any order, and nine runs often miss a one-in-five chance.
const MAX_RACES: usize = 99;
/// The vertices and edges of those runs together. In a large workflow the luck of the cycles evens
/// out by itself. That of a shuffle does not: one long task can come last.
const CYCLE_LUCK_EVENTS: usize = 200_000;
/// Enough that after a few cycles a negotiation may fall at any moment.
const CYCLE_SPREAD: f64 = 0.2;

/// The bad case is the scenario that this share of all scenarios do not exceed. At most one run in
/// twenty-five is to pass its bound.
const BAD_CASE_QUANTILE: f64 = 0.96;

pub(super) struct Trials<'a> {
    workflow: &'a Workflow,
    runtimes: &'a Runtimes,
    question: &'a Question<'a>,
    order: Order,
    /// The baseline's outcomes on the roomiest machines, for each turn and scenario.
    at_baseline: Vec<Vec<Outcome>>,
    pub baseline: Point,
    /// By size in steps. `None` is a size at which the workflow cannot finish.
    points: BTreeMap<u32, Option<Point>>,
    events: u64,
}

impl<'a> Trials<'a> {
    /// Simulates the baseline. `None` if the workflow cannot finish even there.
    pub(super) fn begin(
        workflow: &'a Workflow,
        runtimes: &'a Runtimes,
        question: &'a Question<'a>,
    ) -> Option<Self> {
        let (asked, setup) = match &question.baseline {
            Baseline::Asked(slots) => (Some(*slots), (question.setup)(*slots)),
            Baseline::AskedOn(slots, setup) => (Some(*slots), setup.clone()),
            Baseline::Uncapped(setup) => (None, setup.clone()),
        };
        let order = Order::first_come(workflow);
        let roomier = question.roomier.zip(asked).map(|(setup, slots)| setup(slots));
        let outcomes = run_cases(workflow, runtimes, &order, question.turns, setup, roomier);
        let peak = outcomes.iter().flatten().map(|outcome| outcome.peak).max()?;
        Some(Self {
            workflow,
            runtimes,
            question,
            order,
            baseline: worst_case(asked.unwrap_or(peak), &outcomes, &outcomes)?,
            points: BTreeMap::new(),
            events: events_of(&outcomes),
            at_baseline: outcomes[outcomes.len() - question.turns.len()..].to_vec(),
        })
    }

    /// Changes the order of later trials, and forgets the points of the earlier ones.
    pub(crate) fn reorder(&mut self, order: Order) {
        self.order = order;
        self.points.clear();
    }

    /// The largest size, in steps, that is no larger than the baseline.
    pub(super) fn top(&self) -> u32 {
        self.baseline.slots.0 / self.question.step.0.max(1)
    }

    pub(super) fn slots(&self, steps: u32) -> Slots {
        Slots(steps.saturating_mul(self.question.step.0.max(1)))
    }

    /// The point at `steps`. `None` if the workflow cannot finish there or the budget is spent.
    pub(super) fn at(&mut self, steps: u32) -> Option<Point> {
        if let Some(known) = self.points.get(&steps) {
            return *known;
        }
        if self.exhausted() || steps == 0 || steps > self.top() {
            return None;
        }
        let point = self.under(None, steps);
        self.points.insert(steps, point);
        point
    }

    /// The point at `steps` under `order`, or else under the current order, without keeping it.
    pub(super) fn under(&mut self, order: Option<&Order>, steps: u32) -> Option<Point> {
        let (slots, order) = (self.slots(steps), order.unwrap_or(&self.order));
        let Question { setup, roomier, turns, .. } = self.question;
        let (setup, roomier) = (setup(slots), roomier.map(|setup| setup(slots)));
        let outcomes = run_cases(self.workflow, self.runtimes, order, turns, setup, roomier);
        self.events += events_of(&outcomes);
        worst_case(slots, &outcomes, &self.at_baseline)
    }

    pub(crate) fn exhausted(&self) -> bool {
        self.events > EVENT_BUDGET
    }

    /// The least difference between sizes near `steps` that is still worth a trial.
    pub(crate) fn resolution(&self, steps: u32) -> u32 {
        if self.events > EXACT_EVENTS { (steps / COARSE_PARTS).max(1) } else { 1 }
    }

    /// The sizes tried so far, in steps, from the smallest up.
    pub(super) fn tried(&self) -> impl Iterator<Item = (u32, Option<&Point>)> {
        self.points.iter().map(|(&steps, point)| (steps, point.as_ref()))
    }
}

fn events_of(outcomes: &[Vec<Outcome>]) -> u64 {
    outcomes.iter().flatten().map(|outcome| outcome.events).sum()
}

/// A case is one of the setups with one of the turns.
fn run_cases(
    workflow: &Workflow,
    runtimes: &Runtimes,
    order: &Order,
    turns: &[Turn],
    setup: Setup,
    roomier: Option<Setup>,
) -> Vec<Vec<Outcome>> {
    let (mut outcomes, races) = (Vec::new(), turns.contains(&Turn::Racing(0)));
    for mut setup in [setup].into_iter().chain(roomier) {
        for &turn in turns {
            setup.dispatcher.turn = turn;
            outcomes.push(run_scenarios(workflow, runtimes, order, setup.clone(), races));
        }
    }
    outcomes
}

fn run_scenarios(
    workflow: &Workflow,
    runtimes: &Runtimes,
    order: &Order,
    mut setup: Setup,
    races: bool,
) -> Vec<Outcome> {
    if runtimes.source == RuntimeSource::Shape {
        setup.dispatcher = setup.dispatcher.without_delays();
    }
    let Dispatcher { cycle, turn, .. } = setup.dispatcher;
    let affordable = CYCLE_LUCK_EVENTS / (runtimes.expected.len() + workflow.stored_edges() + 1);
    let repeats = match runtimes.scenarios.len() {
        0 if turn.is_by_luck() && races => affordable.clamp(MAX_LUCKY_RUNS, MAX_RACES),
        0 if turn.is_by_luck() => MAX_LUCKY_RUNS,
        // An odd number has about as many longer cycles as shorter ones.
        0 if cycle > Seconds::ZERO => affordable.min(MAX_LUCKY_RUNS).saturating_sub(1) | 1,
        0 => 1,
        _ => 0,
    };
    let runs = runtimes.scenarios.iter().chain(std::iter::repeat_n(&runtimes.expected, repeats));
    let run = |(number, seconds): (u32, &Vec<f64>)| {
        setup.dispatcher.cycle = cycle * stretch(number);
        setup.dispatcher.turn = turn.in_run(number);
        simulate(workflow, seconds, order, &setup)
    };
    (0..).zip(runs).map(run).collect()
}

/// Starts at 1. Steps of the golden ratio cover the range evenly however many are taken.
fn stretch(number: u32) -> f64 {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    1.0 + CYCLE_SPREAD * (2.0 * (0.5 + f64::from(number) * GOLDEN_RATIO).fract() - 1.0)
}

fn worst_case(slots: Slots, outcomes: &[Vec<Outcome>], baseline: &[Vec<Outcome>]) -> Option<Point> {
    let worse = |a: Point, b: Point| Point {
        slots,
        seconds: Seconds(a.seconds.0.max(b.seconds.0)),
        bad_seconds: Seconds(a.bad_seconds.0.max(b.bad_seconds.0)),
        slowdown: a.slowdown.max(b.slowdown),
        bad_slowdown: a.bad_slowdown.max(b.bad_slowdown),
    };
    let pairs = outcomes.iter().zip(baseline.iter().cycle());
    pairs.map(|(runs, base)| summarise(slots, runs, base)).reduce(|a, b| Some(worse(a?, b?)))?
}

/// Compares each scenario with itself at the baseline, so that a long run excuses nothing.
fn summarise(slots: Slots, outcomes: &[Outcome], baseline: &[Outcome]) -> Option<Point> {
    let makespans: Vec<f64> = outcomes.iter().map(|outcome| outcome.makespan.0).collect();
    let slowdown = |(&time, base): (&f64, &Outcome)| match base.makespan.0 {
        base if time == base => 0.0,
        base => time / base - 1.0,
    };
    let slowdowns = makespans.iter().zip(baseline).map(slowdown).collect();
    let (slowdown, bad_slowdown) = mean_and_bad_case(slowdowns);
    let (seconds, bad_seconds) = mean_and_bad_case(makespans);
    (seconds.is_finite() && slowdown.is_finite()).then_some(Point {
        slots,
        seconds: Seconds(seconds),
        bad_seconds: Seconds(bad_seconds),
        slowdown,
        bad_slowdown,
    })
}

fn mean_and_bad_case(mut values: Vec<f64>) -> (f64, f64) {
    values.sort_by(f64::total_cmp);
    let count = values.len() as f64;
    // A new run is worse than the k-th of n with probability 1 - k / (n + 1).
    let rank = ((count + 1.0) * BAD_CASE_QUANTILE).ceil().min(count);
    let bad = values[rank as usize - 1];
    (values.iter().sum::<f64>() / count, bad)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::workflow;

    #[test]
    fn a_large_workflow_is_shuffled_often_enough_for_its_long_task_to_come_late() {
        let mut expected = vec![1.0; CYCLE_LUCK_EVENTS / 2];
        expected[0] = 3000.0;
        let workflow = workflow(&expected, &[]);
        let (source, evidence) = (RuntimeSource::Hints, String::new());
        let runtimes = Runtimes { expected, scenarios: Vec::new(), source, evidence };
        let mut setup = Setup::ideal(Slots(100));
        setup.dispatcher.turn = Turn::Shuffled(0);
        let runs = run_scenarios(&workflow, &runtimes, &Order::first_come(&workflow), setup, false);
        // The short tasks take 1,000 s in all.
        let starts: Vec<_> = runs.iter().map(|run| run.makespan.0 - 3000.0).collect();
        assert!(starts.iter().any(|&start| start < 500.0), "{starts:?}");
        assert!(starts.iter().any(|&start| start > 500.0), "{starts:?}");
    }
}
