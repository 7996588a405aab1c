//! The `[history]` table.

use std::path::PathBuf;

use serde::Deserialize;

use crate::units::Seconds;

/// Where past runs are found, and how long they count.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct History {
    /// The folder that `dagfit learn` fills. Default: `/var/lib/dagfit/history`.
    pub directory: PathBuf,
    /// Whether the logs of a workflow's earlier run, lying beside it, are read. Default: true.
    pub earlier_run: bool,
    /// A run counts half as much as one that is this much newer. Default: 30 days.
    pub half_life: Seconds,
    /// The accounts, beside root, whose logs may speak for other users. Default: `condor`, `slurm`.
    pub trusted_accounts: Vec<String>,
}

impl Default for History {
    fn default() -> Self {
        Self {
            directory: "/var/lib/dagfit/history".into(),
            earlier_run: true,
            half_life: Seconds(30.0 * 86_400.0),
            trusted_accounts: vec!["condor".to_owned(), "slurm".to_owned()],
        }
    }
}
