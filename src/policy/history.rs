//! The `[history]` table.

use std::path::PathBuf;

use serde::Deserialize;
use smart_default::SmartDefault;

use crate::units::Seconds;

/// Where past runs are found, and how long they count.
#[derive(Clone, Debug, Deserialize, SmartDefault)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// The folder that `dagfit learn` fills. Default: `/var/lib/dagfit/history`.
    #[default("/var/lib/dagfit/history".into())]
    pub directory: PathBuf,
    /// Whether the logs of a workflow's earlier run, lying beside it, are read. Default: true.
    #[default(true)]
    pub earlier_run: bool,
    /// A run counts half as much as one that is this much newer. Default: 30 days.
    #[default(Seconds(30.0 * 86_400.0))]
    pub half_life: Seconds,
    /// The accounts, beside root, whose logs may speak for other users. Default: `condor`, `slurm`.
    #[default(vec!["condor".to_owned(), "slurm".to_owned()])]
    pub trusted_accounts: Vec<String>,
}
