//! `[[class]]`: machines that are alike.

use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::units::{Bytes, Cores, Fraction, Nodes};

/// Machines that are alike. Sizes are those of one machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NodeClass {
    pub name: String,
    /// The machines' names, as a range such as `n[01-16]`.
    pub hosts: Option<String>,
    /// The machines that work: not down, drained or absent.
    pub nodes: Option<Nodes>,
    pub cores: Option<Cores>,
    /// The hardware threads of a core, where `cores` counts each as a CPU and there are several.
    pub threads_per_core: Option<u32>,
    pub memory: Option<Bytes>,
    pub gpus: Option<u32>,
    /// How fast a task runs here, where runtime hints and history are for speed 1.
    /// [`Site::speeds`](super::Site::speeds) also derives it from `mips` or `clock_ghz`.
    pub speed: Option<Positive>,
    /// The lowest `Mips` that any of these machines advertises to HTCondor.
    pub mips: Option<u32>,
    pub clock_ghz: Option<Positive>,
    /// The price of one machine for one hour. Default: 1.
    pub price: Option<Price>,
    /// The Slurm feature that selects exactly these nodes.
    pub feature: Option<String>,
    /// The Slurm partitions that hold these nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub partitions: Vec<String>,
    /// The local network that these machines are on. Default: one shared by all such classes.
    pub group: Option<String>,
    /// The machines that ran no job when the site was discovered.
    pub idle_nodes: Option<Nodes>,
    /// The share of the cores that jobs held then.
    pub load: Option<Fraction>,
    /// The share of the cores' time that went to work outside the batch system.
    pub background_load: Option<Fraction>,
}

impl NodeClass {
    /// The name of the class's group, which is empty for the default one.
    pub(crate) fn group_name(&self) -> &str {
        self.group.as_deref().unwrap_or_default()
    }
}

/// A finite number above zero.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Positive(pub f64);

/// Money for one machine for one hour, in the site's own currency. With the default, a cost is a
/// number of node-hours.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, SmartDefault)]
#[serde(try_from = "f64")]
pub struct Price(#[default(1.0)] pub f64);

impl TryFrom<f64> for Positive {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let valid = number.is_finite() && number > 0.0;
        valid.then_some(Self(number)).ok_or_else(|| format!("{number} is not a number above zero"))
    }
}

impl TryFrom<f64> for Price {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let valid = number.is_finite() && number >= 0.0;
        valid.then_some(Self(number)).ok_or_else(|| format!("{number} is not a price of 0 or more"))
    }
}
