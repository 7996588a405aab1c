//! The referee: the same job on real daemons, with dagfit and with `#DAGFIT off`.
//!
//! It shares no code with the product, and judges only what Slurm and the tasks themselves report.
//! A *case* is a job with its files. An *arm* is one of the two ways to submit it.

mod bed;
mod case;
mod generate;
mod harm;
mod reach;
mod run;
mod tally;
mod task;

use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::Range;
use std::sync::Mutex;

pub use bed::{Answers, Arm, Bed, Request, Site};
pub use case::{Case, Task};
use dagfit_lab::parallel::Workers;
pub use generate::generate;
pub use harm::{Harm, Verdict};
pub use tally::Tally;

/// Submits the case of each seed in both arms, and runs up to `most_runs` of those that dagfit
/// changed. A case that it left is checked to have the same request, so running it shows nothing.
pub fn judge(bed: &Bed, seeds: Range<u64>, most_runs: usize) -> Tally {
    let cases: Vec<Case> = seeds.map(generate).collect();
    let tally = Mutex::new(Tally::default());
    for site in Site::ALL {
        bed.describe(site);
        let here: Vec<&Case> = cases.iter().filter(|case| case.site == site).collect();
        let answers = bed.while_full(|| on_threads(3, &here, |case| bed.answers(case)));
        let (reasons, mut changed) = (bed.reasons(), Vec::new());
        for (case, answers) in here.iter().zip(&answers) {
            let reason = reasons.get(&answers.record).map_or("", String::as_str);
            tally.lock().unwrap().count_submission(case, answers, reason);
            changed.extend(Some(*case).filter(|case| case.can_run && answers.is_rewritten()));
        }
        changed.truncate((most_runs * here.len()).div_ceil(cases.len()));
        side_by_side(&changed, |case| {
            let verdict = Verdict::on(bed, case);
            tally.lock().unwrap().count_run(case, &verdict);
        });
    }
    tally.into_inner().unwrap()
}

/// Cases that share nodes take turns, so that both arms meet the same idle nodes.
pub fn side_by_side<R: Send>(cases: &[&Case], run: impl Fn(&Case) -> R + Sync) -> Vec<R> {
    let mut queues: BTreeMap<&str, Vec<&Case>> = BTreeMap::new();
    for case in cases {
        queues.entry(case.kind_of_node()).or_default().push(case);
    }
    let queues: Vec<_> = queues.into_values().collect();
    let in_turn = |queue: &Vec<&Case>| Vec::from_iter(queue.iter().map(|case| run(case)));
    on_threads(queues.len(), &queues, in_turn).into_iter().flatten().collect()
}

fn on_threads<T: Sync, R: Send>(
    count: usize,
    items: &[T],
    work: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let threads = NonZero::new(count).unwrap_or(NonZero::<usize>::MIN);
    Workers { threads, ..Workers::QUIET }.map(items, work)
}
