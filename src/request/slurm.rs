//! A Slurm request, and how a task runner turns the allocation into places to run tasks.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::step::Claim;
use crate::schedule::dispatch::{Placement, Turn};
use crate::units::{Bytes, Cores, Nodes, Seconds, Slots};

/// The options of one `sbatch`, from its script and command line or from slurmctld's descriptor.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SlurmRequest {
    pub nodes: Option<Nodes>,
    pub tasks: Option<Slots>,
    pub tasks_per_node: Option<Slots>,
    pub cpus_per_task: Option<Cores>,
    pub memory_per_node: Option<Bytes>,
    pub memory_per_cpu: Option<Bytes>,
    /// Whether it asks for GPUs or other generic resources.
    pub has_gres: bool,
    /// Whether each of its CPUs is a whole core, as under `--hint=nomultithread`.
    pub counts_cores: bool,
    pub exclusive: bool,
    /// The lesser of `--time` and `--time-min`. With neither, the partition's default applies.
    pub time_limit: Option<Seconds>,
    /// Empty for the default partition.
    pub partitions: Vec<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub job_name: Option<String>,
    /// The name that Slurm gives a job without `job_name`: the script's own, or `wrap`.
    pub script_name: Option<String>,
    /// Where the job starts, after `--chdir`.
    pub directory: Option<PathBuf>,
    /// The user's own `--constraint` or `--prefer`.
    pub constraint: Option<String>,
    /// The text of `--array`.
    pub array: Option<String>,
    /// Whether the job waits for another, which could rewrite its files.
    pub has_dependency: bool,
    pub nice: Option<i32>,
    /// An option that pins the size, such as a node list, a range or a heterogeneous job.
    pub pinned_by: Option<String>,
    /// An option that rules some nodes out, such as `--gres` or `--reservation`. The job may
    /// shrink, but it is neither moved nor constrained further.
    pub narrowed_by: Option<String>,
}

/// Whether a constraint such as `fast*3` or `[a&b]` asks for some number of nodes with a feature.
pub fn counts_features(constraint: &[u8]) -> bool {
    let bracketed = constraint.split(|letter| b"[]".contains(letter)).skip(1).step_by(2);
    constraint.contains(&b'*') || bracketed.flatten().any(|letter| b"&,".contains(letter))
}

/// A program that spreads many tasks over whatever allocation it finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runner {
    Makeflow,
    PegasusMpiCluster,
    GnuParallel,
    Disbatch,
    Launcher,
    SrunLoop,
    /// Any other, vouched for by `#DAGFIT workflow=FILE`.
    Declared,
}

/// How a recognised runner uses its allocation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Farm {
    pub runner: Runner,
    pub packing: Packing,
    /// Slurm tasks that run no work, such as pegasus-mpi-cluster's master rank.
    pub reserved_tasks: Slots,
    /// Whether task `i` is bound to worker `i mod n` beforehand, not handed to the next free one.
    pub dealt_in_turn: bool,
    /// The orders in which it may start waiting tasks.
    pub turns: &'static [Turn],
    /// Which worker a task goes to, where the first is any.
    pub placement: Placement,
    /// The disk that each Work Queue worker is told to offer, in place of all that it finds free.
    pub worker_disk: Option<Bytes>,
    /// The pause that the runner is told to make between two starts.
    pub start_interval: Seconds,
    /// Whether something of unknown length happens between two starts.
    pub has_unknown_pauses: bool,
    /// Whether the runner ends a task after a time, and counts its wait for a free step too.
    pub times_waiting: bool,
    /// The most threads that a task is seen to ask for.
    pub threads: Cores,
    /// The line of a command beside the tasks, which may use all that the job has of its node.
    pub other_command: Option<u32>,
}

impl Farm {
    /// A runner that hands its work in order to the next free place, and keeps none for itself.
    pub fn new(runner: Runner, packing: Packing) -> Self {
        Self {
            runner,
            packing,
            reserved_tasks: Slots(0),
            dealt_in_turn: false,
            turns: &[Turn::FirstCome],
            placement: Placement::First,
            worker_disk: None,
            start_interval: Seconds::ZERO,
            has_unknown_pauses: false,
            times_waiting: false,
            threads: Cores(1),
            other_command: None,
        }
    }
}

/// What limits the work that runs at once on one node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Packing {
    /// Each Slurm task runs one piece of work at a time.
    OnePerTask,
    /// Each piece of work is a job step, and Slurm runs as many as the allocation holds.
    Steps { claim: Claim, started: Started },
    /// One piece of work for each Slurm task, as long as the node's cores and memory last.
    OnePerTaskWithinNode,
    /// Each Slurm task is a worker that runs as much as fits its cores and memory.
    /// `None` stands for what the request gives a task.
    Worker { cores: Option<Cores>, memory: Option<Bytes> },
    /// Each node has one such worker. `None` stands for what the request gives the node.
    WorkerPerNode { cores: Option<Cores>, memory: Option<Bytes> },
}

/// How many steps a runner has started at a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Started {
    All,
    OnePerTask,
    OnePerNode,
}
