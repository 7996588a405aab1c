//! The totals that every form of the report shows.

use std::collections::BTreeMap;

use dagfit::audit::System;
use dagfit::cause::Cause;
use dagfit::units::{Seconds, UnixTime};
use serde::Serialize;

use super::entry::{Entry, Fate};

#[derive(Debug, Serialize)]
pub struct Summary {
    pub made_at: UnixTime,
    pub window_seconds: Seconds,
    pub last_decision_at: Option<UnixTime>,
    /// Only the systems that decided anything.
    pub systems: BTreeMap<System, BTreeMap<Fate, Group>>,
    /// Why requests were left alone.
    pub causes: BTreeMap<Cause, u64>,
}

/// The jobs of one batch system that met one fate.
#[derive(Debug, Serialize)]
pub struct Group {
    pub jobs: u64,
    /// For jobs that were not rewritten, what would have been saved.
    pub host_hours_saved: f64,
    pub timed_out: u64,
    /// The completed jobs for which a time had been predicted.
    pub measured: u64,
    /// The median of actual time over the time predicted for the size that ran.
    pub actual_over_predicted: Option<f64>,
    /// The median of actual time over the time predicted for the user's own request. Between
    /// rewritten and control jobs, its difference is the slowdown that users really meet.
    pub time_over_request: Option<f64>,
    /// The same for hosts times time.
    pub cost_over_request: Option<f64>,
}

impl Summary {
    pub fn of(entries: &[Entry], now: UnixTime, window: Seconds) -> Self {
        let (mut systems, mut causes) = (BTreeMap::new(), BTreeMap::new());
        for entry in entries {
            let system = entry.record.system;
            systems.entry(system).or_insert_with(|| {
                let of_fate = |fate| {
                    entries.iter().filter(move |e| (e.record.system, e.fate) == (system, fate))
                };
                Fate::ALL.into_iter().map(|fate| (fate, Group::of(of_fate(fate)))).collect()
            });
            if entry.fate == Fate::Left {
                *causes.entry(entry.record.decision.cause).or_default() += 1;
            }
        }
        let last_decision_at = entries.last().map(|entry| entry.record.time);
        Self { made_at: now, window_seconds: window, last_decision_at, systems, causes }
    }

    pub fn groups(&self) -> impl Iterator<Item = (System, Fate, &Group)> + Clone {
        self.systems
            .iter()
            .flat_map(|(&system, fates)| fates.iter().map(move |(&f, g)| (system, f, g)))
    }
}

impl Group {
    fn of<'a>(entries: impl Iterator<Item = &'a Entry> + Clone) -> Self {
        let each = |ratio: &dyn Fn(&Entry) -> Option<f64>| -> Vec<f64> {
            entries.clone().filter_map(ratio).filter(|ratio| ratio.is_finite()).collect()
        };
        let time = |e: &Entry| Some(e.actual()?.0 / e.record.decision.baseline_seconds?.0);
        let cost = |e: &Entry| {
            let (before, after) = e.hosts()?;
            Some(
                time(e)?
                    * if e.record.applied { f64::from(after) / f64::from(before) } else { 1.0 },
            )
        };
        let errors = each(&|e| Some(e.actual()?.0 / e.predicted()?.0));
        let timed_out = |entry: &&Entry| entry.ending.as_ref().is_some_and(|end| end.timed_out);
        Self {
            jobs: entries.clone().count() as u64,
            host_hours_saved: each(&Entry::host_hours_saved).iter().fold(0.0, |sum, h| sum + h),
            timed_out: entries.clone().filter(timed_out).count() as u64,
            measured: errors.len() as u64,
            actual_over_predicted: median(errors),
            time_over_request: median(each(&time)),
            cost_over_request: median(each(&cost)),
        }
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}
