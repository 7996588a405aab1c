//! What a single-task job step takes of the job's share of its node, and so keeps from other steps.

use crate::units::{Bytes, Cores};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Claim {
    pub cpus: Cpus,
    /// Whether each of its CPUs is a core, where the job's own are hardware threads.
    pub counts_cores: bool,
    pub memory: Memory,
    pub gres: Gres,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cpus {
    All,
    /// One CPU, or those of one of the job's tasks: it depends on Slurm's version.
    Unstated,
    Count(Cores),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Memory {
    /// As the job asked: all of a `--mem`, or the part that comes with the step's CPUs.
    Inherited,
    /// `--mem=0`: the step may use all, and keeps none from others.
    Shared,
    PerNode(Bytes),
    PerCpu(Bytes),
}

/// GPUs and other generic resources.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gres {
    Nothing,
    /// What one of the job's tasks has.
    OfOneTask,
    /// So much that a node has enough for this many steps.
    OneIn(u32),
    Unknown,
}

impl Claim {
    /// `srun --exact` in a job without generic resources.
    pub(crate) const EXACT: Self = Self {
        cpus: Cpus::Unstated,
        counts_cores: false,
        memory: Memory::Inherited,
        gres: Gres::Nothing,
    };

    /// Whether what the step can reach depends on how much the job has of its node.
    pub(crate) fn grows_with_node(&self) -> bool {
        self.cpus == Cpus::All || self.memory == Memory::Shared || self.gres == Gres::Unknown
    }
}
