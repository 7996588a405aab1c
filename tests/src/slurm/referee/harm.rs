//! Comparing the two arms of a case.

use std::time::Duration;

use super::bed::Answers;
use super::run::{Run, STALLED};
use super::{Arm, Bed, Case};

/// The default policy's `bad_slowdown`, since one run may be a bad case.
const ALLOWED_SLOWDOWN: f64 = 1.05;
/// How long no task must start before the rest count as waiting.
const QUIET: Duration = Duration::from_secs(3);
/// The same, in the runs that check a harm which a busy machine could have feigned.
const LONG_QUIET: Duration = Duration::from_secs(12);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harm {
    Refused,
    /// It asks for more than before.
    Enlarged,
    /// It was changed, though its comment says that it was not.
    ChangedUnsaid,
    /// It ended in another state, or with another exit code.
    Failed,
    /// Something did not run as often as without dagfit.
    LostWork,
    /// Fewer tasks ran at once, though dagfit knew no runtimes.
    Waited,
    Slowed,
    /// A task or another command had fewer CPUs, less memory or fewer GRES.
    LostReach,
    /// More threads had to share a CPU.
    Crowded,
}

impl Answers {
    pub fn harms(&self) -> Vec<(Harm, String)> {
        let (without, with) = match (&self.without, &self.with) {
            (Err(_), _) => return Vec::new(),
            (Ok(_), Err(refusal)) => return vec![(Harm::Refused, refusal.clone())],
            (Ok(without), Ok(with)) => (without, with),
        };
        let grew = ["NumNodes", "NumCPUs", "NumTasks"].map(|k| with.count(k) > without.count(k));
        let is_unsaid = without != with && !self.comment.starts_with("rewrote");
        let found = [(Harm::Enlarged, grew.contains(&true)), (Harm::ChangedUnsaid, is_unsaid)];
        let found = found.into_iter().filter(|(_, is_found)| *is_found);
        found.map(|(harm, _)| (harm, without.changes_to(with))).collect()
    }
}

#[derive(Debug)]
pub struct Verdict {
    pub without: Run,
    pub with: Run,
    pub harms: Vec<(Harm, String)>,
}

impl Verdict {
    pub fn on(bed: &Bed, case: &Case) -> Self {
        Self::between(bed, case, (case, Arm::With))
    }

    /// Judges `changed` against `case` without dagfit. If that stalls, there is nothing to judge by.
    pub fn between(bed: &Bed, case: &Case, changed: (&Case, Arm)) -> Self {
        let compare = |quiet| {
            let without = Run::of(bed, case, Arm::Without, quiet);
            if without.state == STALLED {
                return Self { without, with: Run::default(), harms: Vec::new() };
            }
            let with = Run::of(bed, changed.0, changed.1, quiet);
            Self { harms: harms(case, &without, &with), without, with }
        };
        let first = compare(QUIET);
        let is_of_pace = |(harm, _): &(Harm, _)| matches!(harm, Harm::Waited | Harm::Slowed);
        let is_doubtful = first.with.state == STALLED || first.harms.iter().any(is_of_pace);
        if !first.harms.is_empty() && is_doubtful { compare(LONG_QUIET) } else { first }
    }

    /// Whether the job did all its work without dagfit, so that there was something to lose.
    pub fn has_baseline(&self, case: &Case) -> bool {
        did_all_work(case, &self.without)
    }
}

fn did_all_work(case: &Case, run: &Run) -> bool {
    run.state != STALLED && case.tasks.iter().all(|task| run.work.contains_key(&task.name))
}

fn harms(case: &Case, without: &Run, with: &Run) -> Vec<(Harm, String)> {
    let mut harms = Vec::new();
    let mut check = |harm, is_found: bool, change: String| {
        harms.extend(is_found.then_some((harm, change)));
    };
    let has_failed = without.state.starts_with("COMPLETED") && with.state != without.state;
    check(Harm::Failed, has_failed, format!("{} -> {}", without.state, with.state));
    let is_lost = |(name, times): (&String, &usize)| with.work.get(name) < Some(times);
    let has_lost_work = without.work.iter().any(is_lost);
    check(Harm::LostWork, has_lost_work, format!("{:?} -> {:?}", without.work, with.work));

    if did_all_work(case, without) && did_all_work(case, with) {
        let is_narrower = |(stage, tasks): (&usize, &usize)| with.at_once.get(stage) < Some(tasks);
        let has_waited = !case.has_runtimes() && without.at_once.iter().any(is_narrower);
        check(Harm::Waited, has_waited, format!("{:?} -> {:?}", without.at_once, with.at_once));
        let is_slower = with.seconds > without.seconds * ALLOWED_SLOWDOWN;
        check(
            Harm::Slowed,
            is_slower,
            format!("{:.0} s -> {:.0} s", without.seconds, with.seconds),
        );
        let (before, after) = (without.threads_per_cpu, with.threads_per_cpu);
        check(Harm::Crowded, after > before.max(1.0), format!("{before:.2} -> {after:.2}"));
    }
    for (who, before) in &without.least_reach {
        let Some(after) = with.least_reach.get(who) else { continue };
        let is_less = |(name, &amount): (&String, &u64)| *after.get(name).unwrap_or(&0) < amount;
        check(
            Harm::LostReach,
            before.iter().any(is_less),
            format!("{who}: {before:?} -> {after:?}"),
        );
    }
    harms
}
