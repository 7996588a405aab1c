//! The machines that a site has.

use serde::{Deserialize, Serialize};

use crate::units::{Bytes, Cores, Nodes};

/// A site's machines. Empty if the admin has described none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub classes: Vec<NodeClass>,
}

/// Machines that are alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NodeClass {
    pub name: String,
    pub nodes: Option<Nodes>,
    pub cores: Option<Cores>,
    pub memory: Option<Bytes>,
    /// How fast a task runs here, where runtime hints and history are for speed 1.
    pub speed: Option<f64>,
    /// What these machines advertise to HTCondor as `Mips`.
    pub mips: Option<u32>,
    /// The Slurm feature that selects exactly these nodes.
    pub feature: Option<String>,
    /// The Slurm partitions that hold these nodes.
    pub partitions: Vec<String>,
}
