//! The part of `condor_dagman`'s command line that changes what it runs.

use std::path::PathBuf;

use crate::units::Slots;

/// What `condor_dagman` was started with.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Invocation {
    /// The folder that relative paths start from.
    pub directory: PathBuf,
    /// Each `-Dag`, in order.
    pub files: Vec<PathBuf>,
    /// `-MaxJobs`, which overrides a `CONFIG` file. Zero is as good as none.
    pub max_jobs: Option<Slots>,
    /// `-MaxIdle`, likewise.
    pub max_idle: Option<Slots>,
    /// `-Config`, or the file that `_CONDOR_DAGMAN_CONFIG_FILE` names.
    pub config: Option<PathBuf>,
    /// `-UseDagDir`: each file's paths start from its own folder.
    pub use_dag_dir: bool,
    pub rescue: Rescue,
}

/// Which record of finished nodes DAGMan starts from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Rescue {
    /// The rescue file with the highest number, if there is one.
    #[default]
    Newest,
    /// `-AutoRescue 0`.
    Never,
    /// `-DoRescueFrom N`.
    Number(u32),
    /// `-load_save FILE` or `-RescueFile FILE`.
    File(PathBuf),
}
