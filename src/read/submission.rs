//! What reading a user's file yields, whatever its format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::Error;
use crate::cause::LeaveReason;
use crate::policy::Directives;
use crate::units::Slots;
use crate::workflow::Workflow;

/// The languages that a workflow can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Dagman,
    /// An HTCondor submit file on its own.
    Submit,
    /// A Slurm batch script.
    Sbatch,
    Makeflow,
    /// pegasus-mpi-cluster's `TASK` and `EDGE` lines.
    Pmc,
    /// One command a line, as disBatch and TACC launcher read.
    Tasklist,
    Wfformat,
    Dax,
    /// Pegasus 5 YAML.
    Pegasus,
    Dot,
    /// A listing of Slurm's accounting records.
    Sacct,
}

/// A submission, as far as its files tell.
#[derive(Clone, Debug, SmartDefault)]
pub struct Submission {
    /// The file that holds the tasks: for a batch script, the one that its runner reads.
    /// A runtime table and the logs of an earlier run are looked for beside it.
    pub path: PathBuf,
    /// The batch script, if that is what was read. A runtime table may lie beside it too.
    pub script: Option<PathBuf>,
    #[default(Format::Tasklist)]
    pub format: Format,
    /// The work that is still to run. `None` if it cannot be known yet; `leave_reason` says why.
    pub workflow: Option<Workflow>,
    /// The graph as its own tool counts it, where that differs from the tasks.
    pub raw: Option<RawGraph>,
    /// Why the request must stay as it is, even though the files are valid.
    pub leave_reason: Option<LeaveReason>,
    /// The user's own limit on all that runs at once. It is also among the workflow's throttles.
    pub user_limit: Option<Slots>,
    pub directives: Directives,
    /// Where a batch script has its runner log each task. They may be left from an earlier run.
    pub logs: Vec<PathBuf>,
    pub warnings: Vec<Error>,
}

impl Submission {
    /// A workflow that belongs to no batch system.
    pub fn of(path: impl Into<PathBuf>, format: Format, workflow: Workflow) -> Self {
        Self { workflow: Some(workflow), path: path.into(), format, ..Self::default() }
    }

    /// A valid file whose tasks cannot be counted.
    pub fn unknown(path: impl Into<PathBuf>, format: Format, leave_reason: LeaveReason) -> Self {
        Self { leave_reason: Some(leave_reason), path: path.into(), format, ..Self::default() }
    }
}

/// Nodes and edges as written, whether or not they need a host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RawGraph {
    pub nodes: u64,
    pub edges: u64,
}
