//! Planning for no batch system in particular: identical hosts, any order, no delays.

use super::{Case, Plan};
use crate::decide::{Bounds, Cause, Decision, choose};
use crate::predict::{Baseline, Question, Strategy};
use crate::schedule::dispatch::{Order, Setup};
use crate::units::Slots;
use crate::workflow::Levels;

pub(super) fn plan(Case { planner, submission, workflow, estimate, terms }: Case<'_>) -> Plan {
    let width = Slots(Levels::of(workflow).width());
    let asked = submission.user_limit.map_or(width, |limit| limit.min(width));
    let priorities = workflow.bottom_levels(&estimate.runtimes.expected);
    let question = Question {
        priorities: Some(&priorities),
        whole_curve: planner.whole_curve,
        ..Question::new(Baseline::Asked(asked), &Setup::ideal, std::slice::from_ref(terms))
    };
    let Some(forecast) = planner.forecast(workflow, estimate, &question) else {
        return Decision::leave(Cause::CannotFinish, "a throttle lets no task start", terms).into();
    };
    let choice = choose(&forecast, terms, &Bounds::default());
    let mut decision = Decision::of(&forecast, &choice, terms);
    let shrinks = choice.point.slots < asked;
    if shrinks {
        decision.change("hosts", Some(asked), choice.point.slots);
    } else {
        // The baseline's time is for the first-come order.
        decision.heuristic = Some(Strategy::Fcfs);
    }
    let order = match decision.heuristic {
        Some(Strategy::Mcp) => Order::by_priority(workflow, &priorities),
        _ => Order::first_come(workflow),
    };
    Plan { forecast: Some(forecast), order: Some(order), ..decision.into() }
}
