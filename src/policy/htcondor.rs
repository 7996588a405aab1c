//! The `[htcondor]` table.

use serde::Deserialize;
use smart_default::SmartDefault;

use crate::units::Seconds;

/// Which of HTCondor's mechanisms may hold a DAG to its count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CapChoice {
    /// From HTCondor 24.7 on, whichever allows the lower count; MaxJobs before.
    #[default]
    Auto,
    /// Always MaxJobs: for jobs that flock, or where the negotiator cannot be configured.
    Maxjobs,
}

#[derive(Clone, Debug, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct Htcondor {
    /// Default: `"auto"`.
    #[default(CapChoice::Auto)]
    pub cap: CapChoice,
    /// How long a job waits before its speed floor drops to the next slower class. Default: 10m.
    #[default(Seconds(600.0))]
    pub floor_wait: Seconds,
    /// Whether jobs that have no `rank` of their own prefer fast machines. Default: true.
    #[default(true)]
    pub rank: bool,
    /// Whether a capped DAG's waiting jobs may be sorted, longest path first. Default: true.
    #[default(true)]
    pub order: bool,
    /// Whether `max_slots` also holds for a plain `queue N`, and for the `machine_count` of a job
    /// that says `+DagfitMoldable = true`. Default: true.
    #[default(true)]
    pub plain_jobs: bool,
}
