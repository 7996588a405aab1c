//! HTCondor's DAG files and submit files.

use std::path::PathBuf;

use crate::units::Slots;

/// What `condor_dagman` was started with.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The folder that relative paths start from.
    pub directory: PathBuf,
    /// Each `-Dag`, in order.
    pub files: Vec<PathBuf>,
    pub max_jobs: Option<Slots>,
    pub max_idle: Option<Slots>,
}

/// What decides how a DAG can be capped.
#[derive(Clone, Debug, Default)]
pub struct DagFacts {
    /// Whether any node queues more than one job, which MaxJobs would count as one.
    pub has_many_job_nodes: bool,
    pub has_subdags: bool,
    /// The user's own limit on idle jobs, from the command line or a `CONFIG` file.
    pub max_idle: Option<Slots>,
}
