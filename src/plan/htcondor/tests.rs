use super::*;
use crate::read::{Submission, Target};
use crate::source::Source;
use crate::units::Slots;
use crate::workflow::{Builder, Vertex};
use crate::{Planner, Policy};

const TWO_SPEEDS: &str = "class = [{ name = 'slow', mips = 1000, nodes = 8, speed = 0.5 },
    { name = 'fast', mips = 2000, nodes = 4, speed = 1 }]";

/// Plans for independent jobs of so many hours.
fn planned(policy: &str, version: &str, hours: &[f64], facts: DagFacts) -> (Decision, Changes) {
    let mut builder = Builder::new();
    for (n, hours) in hours.iter().enumerate() {
        builder.add(&format!("n{n}"), Vertex::lasting(Seconds(hours * 3600.0))).unwrap();
    }
    let mut submission = Submission::of("w.dag", Format::Dagman, builder.build().unwrap());
    submission.target = Target::Htcondor(facts);
    let mut planner =
        Planner::new(Policy::parse(&Source::from_text("p", policy)).unwrap()).unwrap();
    planner.pool = Pool::from_knobs(|name| (name == "CONDOR_VERSION").then(|| version.into()));
    let plan = planner.plan_with(&submission, &Default::default());
    (plan.decision, plan.htcondor.unwrap())
}

#[test]
fn the_cap_is_a_limit_from_24_7_on_unless_the_policy_says_otherwise() {
    let cap =
        |policy, version| planned(policy, version, &[9.0, 1.0, 1.0], Default::default()).1.cap;
    assert_eq!(cap("", "24.7.0"), Some(Cap::Limit(Slots(2))));
    assert_eq!(cap("", "24.6.1"), Some(Cap::MaxJobs(Slots(2))));
    assert_eq!(cap("htcondor.cap = 'maxjobs'", "25.0.1"), Some(Cap::MaxJobs(Slots(2))));
}

#[test]
fn no_count_rests_on_an_order_that_maxjobs_cannot_impose() {
    let changes = |version| planned("", version, &[1.0, 1.0, 1.0, 9.0], Default::default()).1;
    assert_eq!(changes("23.9.6"), Changes::default());
    assert_eq!(changes("25.0.1").cap, Some(Cap::Limit(Slots(2))));
    assert!(changes("25.0.1").order.is_some());
}

/// Uncapped, the long job draws a slow machine and takes 20 hours, which two slots would match.
#[test]
fn the_cap_does_not_use_up_what_the_floor_gains() {
    let hours = [3.0, 3.0, 3.0, 3.0, 3.0, 3.0, 10.0];
    let (decision, changes) = planned(TWO_SPEEDS, "25.0.1", &hours, Default::default());
    assert_eq!(changes.floor.unwrap().rungs, [2000]);
    let hours = |seconds: Option<Seconds>| (seconds.unwrap().0 / 3600.0).round();
    assert_eq!(hours(decision.baseline_seconds), 20.0);
    assert!(hours(decision.predicted_seconds) <= 13.0, "{}", decision.reason);
}

#[test]
fn jobs_with_requirements_of_their_own_get_a_rank_but_no_floor() {
    let facts = DagFacts { has_own_requirements: true, ..Default::default() };
    let (_, changes) = planned(TWO_SPEEDS, "25.0.1", &[9.0, 1.0, 1.0], facts);
    assert_eq!((changes.floor, changes.rank), (None, true));
}
