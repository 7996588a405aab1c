//! Lozano and Rivera's QB-MUF urgency, and the priority that follows from it.
//!
//! The paper names the factors but gives no formula. Ours is
//!
//! ```text
//! urgency = (1 − failure) × (0.4 × criticity/100 + 0.4 × K/(K + |laxity|) + 0.2 × match)
//! ```
//!
//! The laxity term peaks when the job must start now. It falls again once the deadline is out of
//! reach, because the paper's aim is to run first the jobs that can still succeed.

use std::fmt;
use std::str::FromStr;

use crate::policy::Directives;
use crate::policy::selection::Urgency;
use crate::site::{NodeClass, STORAGE, Site};
use crate::units::{Bytes, Fraction, Seconds, UnixTime};

const CRITICITY_WEIGHT: f64 = 0.4;
const LAXITY_WEIGHT: f64 = 0.4;
const MATCH_WEIGHT: f64 = 0.2;

/// The criticity of a job whose user states none.
const ORDINARY_CRITICITY: u8 = 50;

/// The paper's factors (3.2).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Factors {
    pub criticity: u8,
    /// The deadline, less the present time and the job's expected latency.
    pub laxity: Option<Seconds>,
    /// How well the machines on offer serve the job.
    pub qos_match: Fraction,
    pub failure: Fraction,
}

impl Factors {
    /// A job that states nothing and has never failed. It keeps its place in the queue.
    pub(crate) const ORDINARY: Self = Self {
        criticity: ORDINARY_CRITICITY,
        laxity: None,
        qos_match: Fraction(1.0),
        failure: Fraction(0.0),
    };

    /// From 0 to 1. `horizon` is the paper's modulator K: the laxity that halves the laxity term.
    pub fn urgency(&self, horizon: Seconds) -> f64 {
        let horizon = horizon.0.max(f64::MIN_POSITIVE);
        let pressure = self.laxity.map_or(0.0, |laxity| horizon / (horizon + laxity.0.abs()));
        let relevance = CRITICITY_WEIGHT * unit(f64::from(self.criticity) / 100.0)
            + LAXITY_WEIGHT * unit(pressure)
            + MATCH_WEIGHT * unit(self.qos_match.0);
        (1.0 - unit(self.failure.0)) * relevance
    }

    /// How far the job moves towards the head of the queue: from minus to plus the admin's band,
    /// and 0 for an ordinary job, so that it ranks with the jobs that dagfit never saw.
    pub fn shift(&self, policy: &Urgency) -> i32 {
        let ordinary = Self::ORDINARY.urgency(policy.horizon);
        let excess = self.urgency(policy.horizon) - ordinary;
        let span = if excess > 0.0 { 1.0 - ordinary } else { ordinary };
        (f64::from(policy.band.min(Urgency::MAX_BAND)) * excess / span).round() as i32
    }
}

/// `value` held within 0 and 1, where NaN is 0.
fn unit(value: f64) -> f64 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

/// What a job carries so that its urgency can be worked out again while it waits.
///
/// It is written `1:CRITICITY:DEADLINE:LATENCY:FAILURE:DATA`, where 1 is the version. That holds
/// only digits, `.`, `-` and `:`, so it needs no quoting.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub criticity: u8,
    pub deadline: Option<UnixTime>,
    /// The predicted makespan, or failing that the time limit.
    pub latency: Seconds,
    /// The share of such jobs that failed in the past.
    pub failure: Fraction,
    /// The input and results that travel between storage and the machines.
    pub data: Bytes,
}

impl Stamp {
    /// The stamp of a job submitted `now`, which has no known failures or data.
    pub fn new(wishes: &Directives, latency: Seconds, now: UnixTime) -> Self {
        Self {
            criticity: wishes.criticity.unwrap_or(ORDINARY_CRITICITY).min(100),
            deadline: wishes.deadline.map(|after| UnixTime(now.0.saturating_add(after.0 as u64))),
            latency,
            failure: Fraction(0.0),
            data: Bytes(0),
        }
    }

    /// The factors `now`, for a job that may run in `partitions`, or anywhere if there are none.
    pub fn factors(&self, site: &Site, partitions: &[String], now: UnixTime) -> Factors {
        let qos_match = if site.is_stale(now) { 1.0 } else { self.qos_match(site, partitions) };
        Factors {
            criticity: self.criticity,
            laxity: self.deadline.map(|deadline| deadline.since(now) - self.latency),
            qos_match: Fraction(qos_match),
            failure: self.failure,
        }
    }

    /// How the best class with an idle machine compares with the best of all that the job may use,
    /// in the time that it needs for the job's work and data. 1 if none is idle or known.
    fn qos_match(&self, site: &Site, partitions: &[String]) -> f64 {
        let allowed = |class: &NodeClass| {
            partitions.is_empty() || partitions.iter().any(|p| site.nodes_in(class, p).0 > 0)
        };
        let speeds = site.speeds();
        let fastest_time = |only_idle: bool| {
            let classes = site.classes.iter().zip(&speeds).filter(|(class, _)| allowed(class));
            let classes =
                classes.filter(|(c, _)| !only_idle || c.idle_nodes.is_some_and(|n| n.0 > 0));
            let time = |(class, speed): (&NodeClass, &Option<f64>)| {
                let link = site.link(STORAGE, class.group_name());
                let delivery = link.map_or(0.0, |link| (self.data / link.bandwidth).0);
                Some(self.latency.0.max(1.0) / (*speed)? + delivery)
            };
            classes.filter_map(time).reduce(f64::min)
        };
        fastest_time(false).zip(fastest_time(true)).map_or(1.0, |(best, offered)| best / offered)
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let deadline = self.deadline.map_or("-".into(), |deadline| deadline.0.to_string());
        let (latency, failure) = (self.latency.0.round() as u64, unit(self.failure.0));
        write!(f, "1:{}:{deadline}:{latency}:{failure:.3}:{}", self.criticity, self.data.0)
    }
}

impl FromStr for Stamp {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let read = || match text.splitn(7, ':').collect::<Vec<_>>()[..] {
            ["1", criticity, deadline, latency, failure, data] => Some(Self {
                criticity: criticity.parse().ok().filter(|&criticity| criticity <= 100)?,
                deadline: if deadline == "-" {
                    None
                } else {
                    Some(UnixTime(deadline.parse().ok()?))
                },
                latency: latency.parse().ok()?,
                failure: failure.parse().ok()?,
                data: Bytes(data.parse().ok()?),
            }),
            _ => None,
        };
        read().ok_or_else(|| format!("{text:?} is not an urgency stamp of version 1"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const POLICY: Urgency = Urgency { band: 100, horizon: Seconds(3600.0) };
    const STAMP: Stamp = Stamp {
        criticity: 80,
        deadline: Some(UnixTime(5000)),
        latency: Seconds(1000.0),
        failure: Fraction(0.25),
        data: Bytes(0),
    };

    #[test]
    fn the_formula_gives_the_value_worked_by_hand() {
        // Laxity 3600 s: 0.75 × (0.4 × 0.8 + 0.4 × 0.5 + 0.2) = 0.54, and (0.54 − 0.4) / 0.6 = 23%.
        let factors = STAMP.factors(&Site::default(), &[], UnixTime(400));
        assert!((factors.urgency(POLICY.horizon) - 0.54).abs() < 1e-12);
        assert_eq!(factors.shift(&POLICY), 23);
        assert_eq!(Factors::ORDINARY.shift(&POLICY), 0);
    }

    #[test]
    fn urgency_peaks_when_the_job_must_start() {
        let shift = |now| STAMP.factors(&Site::default(), &[], UnixTime(now)).shift(&POLICY);
        assert!(shift(0) < shift(3000) && shift(3000) < shift(4000) && shift(4000) > shift(9000));
    }

    #[test]
    fn the_match_falls_when_only_slow_or_distant_machines_are_idle() {
        let site = Site::from_toml(
            "class = [{ name = 'a', speed = 1, nodes = 1, idle_nodes = 1, partitions = ['p'], group = 'far' },
                      { name = 'b', speed = 4, nodes = 1, idle_nodes = 0 }]
             link = [{ between = ['storage', 'far'], bandwidth = 1 }]",
        );
        let matched =
            |stamp: Stamp, of: &[String]| stamp.factors(&site, of, UnixTime(0)).qos_match.0;
        assert_eq!(matched(STAMP, &[]), 0.25);
        assert_eq!(matched(Stamp { data: Bytes(1000), ..STAMP }, &[]), 0.125);
        assert_eq!(matched(STAMP, &["p".into()]), 1.0);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_input_moves_a_job_beyond_the_band(criticity: u8, numbers in [prop::num::f64::ANY; 3]) {
            let [laxity, qos_match, failure] = numbers;
            let (qos_match, failure) = (Fraction(qos_match), Fraction(failure));
            let factors = Factors { criticity, laxity: Some(Seconds(laxity)), qos_match, failure };
            prop_assert!(factors.shift(&POLICY).abs() <= 100);
        }
    }
}
