//! One decision with its job's ending, and what it saved.

use dagfit::Action;
use dagfit::audit::Record;
use dagfit::decide::Field;
use dagfit::units::Seconds;
use serde::Serialize;

use crate::batch::history::Ending;

/// What was done with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Rewritten,
    /// Would have been rewritten in enforce mode.
    Observed,
    /// Would have been rewritten if the rollout had reached its user.
    Control,
    Left,
}

impl Fate {
    pub const ALL: [Self; 4] = [Self::Rewritten, Self::Observed, Self::Control, Self::Left];

    pub fn name(self) -> &'static str {
        match self {
            Self::Rewritten => "rewritten",
            Self::Observed => "observed",
            Self::Control => "control",
            Self::Left => "left",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub record: Record,
    pub ending: Option<Ending>,
    pub fate: Fate,
}

impl Entry {
    pub fn new((record, ending): (Record, Option<Ending>)) -> Self {
        let fate = match record.decision.action {
            _ if record.applied => Fate::Rewritten,
            Action::Rewrite if record.decision.control => Fate::Control,
            Action::Rewrite => Fate::Observed,
            Action::Leave => Fate::Left,
        };
        Self { record, ending, fate }
    }

    /// How long the job took, if it completed.
    pub fn actual(&self) -> Option<Seconds> {
        self.ending.as_ref().filter(|ending| ending.completed).map(|ending| ending.seconds)
    }

    /// The time that was predicted for the size at which the job really ran.
    pub fn predicted(&self) -> Option<Seconds> {
        let decision = &self.record.decision;
        if self.record.applied { decision.predicted_seconds } else { decision.baseline_seconds }
    }

    /// The hosts before and after: nodes where the request counts nodes, and otherwise slots.
    pub fn hosts(&self) -> Option<(u32, u32)> {
        let decision = &self.record.decision;
        let nodes = decision.changes.iter().find(|change| change.field == Field::Nodes);
        let nodes = nodes.and_then(|c| c.before.as_ref()?.parse().ok().zip(c.after.parse().ok()));
        nodes.or(Some((decision.baseline_slots?.0, decision.slots?.0)))
    }

    /// The host-hours that the rewrite saved, or would have. Negative if it cost more.
    ///
    /// Only one of the two sizes ever runs. Its actual time is used where it is known, and the
    /// other size's follows from the predicted slowdown.
    pub fn host_hours_saved(&self) -> Option<f64> {
        let decision = &self.record.decision;
        let (before, after) = self.hosts().filter(|_| self.fate != Fate::Left)?;
        let times = decision.predicted_seconds.zip(decision.baseline_seconds);
        let stretch = times.filter(|(_, old)| old.0 > 0.0).map_or(1.0, |(new, old)| new.0 / old.0);
        let ran = self.ending.as_ref().map(|ending| ending.seconds).or(self.predicted())?.0;
        let (old, new) =
            if self.record.applied { (ran / stretch, ran) } else { (ran, ran * stretch) };
        Some((f64::from(before) * old - f64::from(after) * new) / 3600.0).filter(|h| h.is_finite())
    }
}
