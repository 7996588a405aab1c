//! Planning for no batch system in particular: identical hosts, any order, no delays.

use super::{Case, Field, Plan, Unit};
use crate::cause::Cause;
use crate::decide::{Bounds, Decision};
use crate::predict::{Baseline, Heuristic};
use crate::simulate::{Order, Setup};
use crate::units::Slots;
use crate::workflow::Levels;

pub(super) fn plan(case: Case<'_>) -> Plan {
    let Case { submission, workflow, estimate, terms, .. } = case;
    let width = Slots(Levels::of(workflow).width());
    let asked = submission.user_limit.map_or(width, |limit| limit.min(width));
    let priorities = workflow.bottom_levels(&estimate.runtimes.expected);
    let sized =
        case.size(Baseline::Asked(asked), &Setup::ideal, Some(&priorities), &Bounds::default());
    let Some((forecast, choice)) = sized else {
        return Decision::leave(Cause::CannotFinish, "a throttle lets no task start", terms).into();
    };
    let mut decision = Decision::of(&forecast, &choice, Unit("host", Slots(1)), terms);
    let shrinks = choice.point.slots < asked;
    if shrinks {
        decision.change(Field::Hosts, Some(asked), choice.point.slots);
    } else {
        // The baseline's time is for the first-come order.
        decision.heuristic = Some(Heuristic::Fcfs);
    }
    let order = match decision.heuristic {
        Some(Heuristic::Mcp) => Order::by_priority(workflow, &priorities),
        _ => Order::first_come(workflow),
    };
    Plan { forecast: Some(forecast), order: Some(order), ..decision.into() }
}
