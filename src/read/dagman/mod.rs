//! HTCondor's DAG files and submit files.

mod invocation;
mod sniff;

use super::{Format, Obstacle, ObstacleKind, Submission};
use crate::Result;
use crate::source::Source;
use crate::units::Slots;

pub use invocation::{Invocation, Rescue};
pub use sniff::{is_dag, is_submit_file};

/// What decides how a DAG can be capped. It is filled in even where the tasks are unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DagFacts {
    /// Whether any node queues more than one job, which MaxJobs would count as one.
    pub has_many_job_nodes: bool,
    /// Whether any `SUBDAG EXTERNAL` node is still to run.
    pub has_subdags: bool,
    /// Whether any job is in the parallel universe. Such jobs are hostless in the workflow.
    pub has_parallel_jobs: bool,
    /// Whether any job names concurrency limits of its own.
    pub has_concurrency_limits: bool,
    /// The `DAGNodeName` of each SERVICE and PROVISIONER node, those of sub-DAGs included.
    pub service_nodes: Vec<String>,
    /// The user's own limit on idle jobs, from the command line or a `CONFIG` file.
    pub max_idle: Option<Slots>,
}

/// Reads what `condor_dagman` is about to run.
pub fn read(invocation: &Invocation) -> Result<Submission> {
    let first = invocation.files.first().cloned().unwrap_or_default();
    read_dag_file(&Source::open(invocation.directory.join(first))?)
}

/// Reads one DAG file, as `condor_submit_dag FILE` would run it.
pub fn read_dag_file(source: &Source) -> Result<Submission> {
    let obstacle = Obstacle::new(ObstacleKind::NotUnderstood, "DAG files are not read yet");
    Ok(Submission::unknown(source.path(), Format::Dagman, obstacle))
}

/// Reads a submit file that belongs to no DAG.
pub fn read_submit_file(source: &Source) -> Result<Submission> {
    let obstacle = Obstacle::new(ObstacleKind::NotUnderstood, "submit files are not read yet");
    Ok(Submission::unknown(source.path(), Format::Submit, obstacle))
}
