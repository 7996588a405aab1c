//! The question that a DAG puts to the predictor, and the count that follows.

use super::machines;
use crate::decide::htcondor::Cap;
use crate::decide::{Bounds, Cause, Choice, choose};
use crate::estimate::RuntimeSource;
use crate::plan::Case;
use crate::predict::{Baseline, Forecast, Point, Question};
use crate::read::dagman::DagFacts;
use crate::schedule::dispatch::{Dispatcher, Setup};
use crate::units::{Seconds, Slots};

pub(super) struct Sizing {
    pub forecast: Forecast,
    pub choice: Choice,
    /// Whether the DAG would run more jobs at once without a cap.
    pub binds: bool,
    /// The floor in Mips, if the count was found on the machines above it.
    pub floor: Option<u32>,
}

/// `None` if the DAG cannot finish even uncapped.
///
/// Where keeping off the slow machines is faster in itself, the slowdown is measured from there.
/// Otherwise the cap would use up that gain, and would rest on which jobs drew a slow machine.
pub(super) fn size(
    case: Case<'_>,
    facts: &DagFacts,
    cap: fn(Slots) -> Cap,
    priorities: Option<&[f64]>,
) -> Option<Sizing> {
    let Case { planner, workflow, estimate, terms, .. } = case;
    let head_start = head_start(case, facts);
    let floor = head_start.map(|(floor, _)| floor);
    let uncapped = uncapped(case, facts, floor);
    let setup = |slots| capped(&uncapped, cap(slots));
    let question = Question {
        priorities,
        whole_curve: planner.whole_curve,
        ..Question::new(Baseline::Uncapped(uncapped.clone()), &setup, std::slice::from_ref(terms))
    };
    let mut forecast = planner.forecast(workflow, estimate, &question)?;
    let mut choice = choose(&forecast, terms, &Bounds::default());
    let binds = choice.point.slots < forecast.baseline.slots;
    if let Some((_, anywhere)) = head_start {
        if choice.cause == Cause::Slowdown {
            choice.why += " of the time on the fast machines alone";
        }
        for point in forecast.points.iter_mut().chain([&mut choice.point]) {
            point.slowdown = point.seconds.0 / anywhere.seconds.0 - 1.0;
            point.bad_slowdown = point.bad_seconds.0 / anywhere.bad_seconds.0 - 1.0;
        }
        forecast.baseline = anywhere;
    }
    Some(Sizing { forecast, choice, binds, floor })
}

/// The floor, if it alone makes the DAG faster, and how the DAG runs without it.
fn head_start(case: Case<'_>, facts: &DagFacts) -> Option<(u32, Point)> {
    let timed = case.estimate.runtimes.source != RuntimeSource::Shape;
    let floor = machines::floor_mips(case, facts, Slots(1)).filter(|_| timed)?;
    let run = |floor| {
        let setup = uncapped(case, facts, floor);
        let same = |_| setup.clone();
        let question = Question::new(Baseline::Uncapped(setup.clone()), &same, &[]);
        Some(case.planner.forecast(case.workflow, case.estimate, &question)?.baseline)
    };
    let (above, anywhere) = (run(Some(floor))?, run(None)?);
    let gains = above.seconds < anywhere.seconds && above.bad_seconds <= anywhere.bad_seconds;
    gains.then_some((floor, anywhere))
}

fn uncapped(case: Case<'_>, facts: &DagFacts, floor: Option<u32>) -> Setup {
    let site = case.planner.pool.dispatcher();
    // The simulator counts jobs, where MaxJobs counts nodes. A user's own MaxJobs is among the
    // workflow's throttles, and takes the place of the site's.
    let counts_jobs = !facts.has_many_job_nodes && !facts.has_subdags;
    let sites_stands = counts_jobs && case.submission.user_limit.is_none();
    let dispatcher = Dispatcher {
        idle_window: facts.max_idle.or(site.idle_window).filter(|window| window.0 > 0),
        max_submitted: site.max_submitted.filter(|_| sites_stands),
        ..site
    };
    Setup { pool: machines::of_site(case, floor), dispatcher }
}

fn capped(uncapped: &Setup, cap: Cap) -> Setup {
    let mut setup = uncapped.clone();
    match cap {
        Cap::Limit(slots) => {
            setup.pool.cap = Some(slots);
            setup.dispatcher.claim_hold = Seconds::ZERO;
        }
        Cap::MaxJobs(slots) => setup.dispatcher.max_submitted = Some(slots),
    }
    setup
}
