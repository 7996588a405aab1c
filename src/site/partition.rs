//! `[[partition]]` and `[[qos]]`: Slurm's limits on a job.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Price, Site};
use crate::units::{Bytes, Cores, Nodes, Seconds};

/// A Slurm partition. A limit that is `None` is unlimited or unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Partition {
    pub name: String,
    /// Whether jobs that name no partition come here.
    pub default: Option<bool>,
    /// Whether an ordinary job cannot start here: down, drained, for root or for reservations.
    pub closed: Option<bool>,
    /// Whether only some accounts, groups, QOS or submit hosts may use it.
    pub restricted: Option<bool>,
    /// Whether every job gets whole nodes.
    pub exclusive: Option<bool>,
    pub min_nodes: Option<Nodes>,
    pub max_nodes: Option<Nodes>,
    pub max_cores_per_node: Option<Cores>,
    pub default_time: Option<Seconds>,
    pub max_time: Option<Seconds>,
    pub default_memory_per_cpu: Option<Bytes>,
    pub default_memory_per_node: Option<Bytes>,
    pub max_memory_per_cpu: Option<Bytes>,
    pub max_memory_per_node: Option<Bytes>,
    /// The QOS whose limits hold for every job here.
    pub qos: Option<String>,
    /// How long a job waits when it cannot start at once.
    pub queue_wait: Option<Seconds>,
    /// The price of one node for one hour, in place of its class's.
    pub price: Option<Price>,
    /// The working nodes of each class. A class that is not listed here, but that lists this
    /// partition, is in it whole.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub nodes: BTreeMap<String, Nodes>,
}

/// A Slurm quality of service, with its limits on one job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Qos {
    pub name: String,
    pub min_nodes: Option<Nodes>,
    pub min_cores: Option<Cores>,
    pub min_memory: Option<Bytes>,
    pub min_gpus: Option<u32>,
    pub min_billing: Option<u32>,
    pub max_nodes: Option<Nodes>,
    pub max_cores: Option<Cores>,
    pub max_time: Option<Seconds>,
}

impl Partition {
    /// The time limit of a job that states none, before any QOS.
    pub(crate) fn time_for_unstated(&self) -> Option<Seconds> {
        self.default_time.or(self.max_time)
    }
}

impl Qos {
    /// Whether `names` holds this QOS. A job may list several, and Slurm ignores their case.
    pub fn is_named_in(&self, names: &str) -> bool {
        names.split(',').any(|name| name.eq_ignore_ascii_case(&self.name))
    }
}

impl Site {
    /// The QOS that bind a job in `partition`: the partition's own and the job's.
    pub(crate) fn qos_binding<'a>(
        &'a self,
        partition: &'a Partition,
        job_qos: Option<&'a str>,
    ) -> impl Iterator<Item = &'a Qos> {
        let named = [partition.qos.as_deref(), job_qos].into_iter().flatten();
        named.flat_map(|names| self.qos.iter().filter(|qos| qos.is_named_in(names)))
    }
}
