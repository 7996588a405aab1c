//! The curve of time against size.

use serde::{Deserialize, Serialize};

use super::Heuristic;
use crate::estimate::RuntimeSource;
use crate::policy::Tolerance;
use crate::units::{Fraction, Seconds, Slots};
use crate::workflow::Characteristics;

/// What simulating one size gave.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub slots: Slots,
    pub seconds: Seconds,
    pub bad_seconds: Seconds,
    /// The expected share by which a run is longer than at the baseline. Negative if shorter.
    pub slowdown: f64,
    pub bad_slowdown: f64,
}

impl Point {
    pub fn within(&self, tolerance: Tolerance) -> bool {
        // Sums of the same runtimes in another order differ in their last bits.
        const ROUNDING: f64 = 1e-12;
        self.slowdown <= tolerance.expected.0 + ROUNDING
            && self.bad_slowdown <= tolerance.bad_case.0 + ROUNDING
    }

    /// The slowdowns on nodes that are `gain` times as fast as the baseline's.
    pub(crate) fn on_faster_nodes(&self, gain: f64) -> Self {
        Self {
            slowdown: (1.0 + self.slowdown) / gain - 1.0,
            bad_slowdown: (1.0 + self.bad_slowdown) / gain - 1.0,
            ..*self
        }
    }

    pub fn slot_hours(&self) -> f64 {
        f64::from(self.slots.0) * self.seconds.0 / 3600.0
    }
}

/// All that a decision needs to know of a workflow. Small enough to send to slurmctld.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// For people alone, and so not sent.
    #[serde(skip)]
    pub characteristics: Characteristics,
    pub source: RuntimeSource,
    pub evidence: String,
    /// The order in which tasks are to start: MCP's, or else the dispatcher's own.
    pub heuristic: Heuristic,
    /// What the user would have got.
    pub baseline: Point,
    /// The simulated sizes, from the smallest up. No other size is ever chosen.
    pub points: Vec<Point>,
    /// The size model's answer for each slowdown that was asked about.
    pub guesses: Vec<(Fraction, Slots)>,
    /// The least size at which no runtimes could make a task wait, if that was asked for.
    pub enough_for_any_runtimes: Option<Slots>,
}

impl Forecast {
    /// The points and the baseline, from the smallest up.
    pub fn curve(&self) -> impl Iterator<Item = &Point> + Clone {
        let smaller = self.points.iter().filter(|point| point.slots < self.baseline.slots);
        smaller.chain([&self.baseline])
    }
}
