//! How much each past run should count: more if it is recent, of this workflow, and of this size.

use super::matching::{Group, Past};
use crate::units::Seconds;

/// How much a run of another workflow counts, beside one of this workflow.
const OTHER_WORKFLOW: f64 = 0.25;

/// A run half the size of today's, or twice the size, counts a sixteenth.
const OVERLAP_POWER: i32 = 4;

/// How a past run compares with today's workflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Analogue {
    pub weight: f64,
    /// The logarithm of today's number of tasks over that run's, among the kinds in both.
    pub growth: f64,
}

/// One for each of `past`.
pub(super) fn compare(groups: &[Group], past: &[Past], half_life: Seconds) -> Vec<Analogue> {
    let mut counts = vec![Counts::default(); past.len()];
    for group in groups {
        for sighting in &group.sightings {
            counts[sighting.past].add(group.tasks.len() as f64, sighting.tasks as f64);
        }
    }
    let today: f64 = groups.iter().map(|group| group.tasks.len() as f64).sum();
    let relevant = past.iter().zip(&counts).filter(|(_, counts)| counts.today > 0.0);
    let newest = relevant.map(|(past, _)| past.run.ended).max().unwrap_or_default();
    let analogue = |(past, counts): (&Past, &Counts)| {
        let then: f64 = past.run.kinds.iter().map(|kind| kind.tasks as f64).sum();
        let overlap = counts.common / (today + then - counts.common);
        let halvings = newest.since(past.run.ended).0 / half_life.0.max(1.0);
        let kinship = if past.is_same_workflow { 1.0 } else { OTHER_WORKFLOW };
        let weight = 0.5f64.powf(halvings.clamp(0.0, 64.0)) * kinship * overlap.powi(OVERLAP_POWER);
        Analogue { weight, growth: (counts.today / counts.then).ln() }
    };
    past.iter().zip(&counts).map(analogue).collect()
}

/// Tasks of the kinds that a past run shares with today's workflow.
#[derive(Clone, Copy, Default)]
struct Counts {
    today: f64,
    then: f64,
    common: f64,
}

impl Counts {
    fn add(&mut self, today: f64, then: f64) {
        self.today += today;
        self.then += then;
        self.common += today.min(then);
    }
}
