//! Generated jobs come to no harm, and many of them are still made smaller.

use std::ops::Range;

use dagfit_tests::slurm::referee::{Bed, Tally, judge};

fn assert_harmless(seeds: Range<u64>, most_runs: usize) -> Tally {
    let tally = judge(&Bed::start(), seeds, most_runs);
    println!("{tally}");
    assert!(tally.harmed.is_empty(), "harmed: {:?}", tally.harmed);
    tally
}

/// Leaving every job alone would do no harm either.
#[track_caller]
fn assert_useful(tally: &Tally, least_compared: usize) {
    let plain = tally.plainly_too_large;
    assert!(3 * plain.rewritten >= plain.accepted, "only {plain} were rewritten");
    assert!(tally.compared >= least_compared, "only {} jobs were compared", tally.compared);
}

#[test]
fn some_generated_jobs_come_to_no_harm() {
    assert_useful(&assert_harmless(0..120, 24), 16);
}

/// `DAGFIT_SEEDS=17` or `DAGFIT_SEEDS=100..200` judges those cases instead.
#[test]
#[ignore = "takes a quarter of an hour"]
fn thousands_of_generated_jobs_come_to_no_harm() {
    let Ok(chosen) = std::env::var("DAGFIT_SEEDS") else {
        let tally = assert_harmless(0..2400, 360);
        assert!(tally.all.accepted >= 2000, "Slurm accepts only {}", tally.all.accepted);
        return assert_useful(&tally, 300);
    };
    let seed = |text: &str| text.parse::<u64>().expect("DAGFIT_SEEDS is N or N..M");
    let seeds = match chosen.split_once("..") {
        Some((first, end)) => seed(first)..seed(end),
        None => seed(&chosen)..seed(&chosen) + 1,
    };
    assert_harmless(seeds.clone(), seeds.count());
}
