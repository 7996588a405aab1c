//! Slurm's partitions: their limits, and which nodes they hold.

use std::collections::{BTreeMap, BTreeSet};

use dagfit::Result;
use dagfit::site::Partition;
use dagfit::units::{Bytes, Cores, Nodes};

use super::records::{Listing, Record};
use crate::batch::classify::Machine;

/// Also enters each partition in its `machines`. A partition that is listed twice counts once.
pub fn read(listing: &Listing, machines: &mut BTreeMap<String, Machine>) -> Result<Vec<Partition>> {
    let mut partitions: Vec<Partition> = Vec::new();
    for record in &listing.partitions {
        for host in members(record, listing, machines)? {
            machines.entry(host).and_modify(|node| _ = node.partitions.insert(record.name.clone()));
        }
        let partition = partition(record, listing)?;
        partitions.retain(|earlier| earlier.name != partition.name);
        // Of several defaults, Slurm takes the last.
        if partition.default.is_some() {
            partitions.iter_mut().for_each(|earlier| earlier.default = None);
        }
        partitions.push(partition);
    }
    let named_by_nodes: BTreeSet<_> = machines.values().flat_map(|node| &node.partitions).collect();
    for name in named_by_nodes {
        if !partitions.iter().any(|partition| partition.name == *name) {
            partitions.push(Partition { name: name.clone(), ..Partition::default() });
        }
    }
    Ok(partitions)
}

fn members(
    record: &Record,
    listing: &Listing,
    machines: &BTreeMap<String, Machine>,
) -> Result<Vec<String>> {
    let mut hosts = Vec::new();
    for name in record.hosts(record.text("Nodes").unwrap_or_default())? {
        if let Some(set) = listing.node_sets.iter().find(|set| set.name == name) {
            let bears = |node: &&Machine| {
                node.features.iter().any(|f| Some(f.as_str()) == set.text("Feature"))
            };
            hosts.extend(machines.values().filter(bears).map(|node| node.host.clone()));
            hosts.extend(set.hosts(set.text("Nodes").unwrap_or_default())?);
        } else {
            hosts.push(name);
        }
    }
    let all = hosts.iter().any(|name| name.eq_ignore_ascii_case("all"));
    Ok(if all { machines.keys().cloned().collect() } else { hosts })
}

fn partition(record: &Record, listing: &Listing) -> Result<Partition> {
    let yes = |key| record.is(key, "yes");
    let allows_some = |key| record.text(key).is_some() && !record.is(key, "all");
    let restricted =
        ["AllowGroups", "AllowAccounts", "AllowQos", "AllocNodes"].into_iter().any(allows_some)
            || ["DenyAccounts", "DenyQos"].into_iter().any(|key| record.text(key).is_some());
    let up = record.text("State").is_none() || record.is("State", "up");
    let exclusive = ["OverSubscribe", "Shared"].into_iter().any(|key| record.is(key, "exclusive"))
        || listing.setting("SelectType").is_some_and(|set| set.is("SelectType", "select/linear"));
    let [default_memory_per_cpu, default_memory_per_node] =
        memory(record, listing, ["DefMemPerCPU", "DefMemPerNode"])?;
    let [max_memory_per_cpu, max_memory_per_node] =
        memory(record, listing, ["MaxMemPerCPU", "MaxMemPerNode"])?;
    Ok(Partition {
        name: record.name.clone(),
        default: yes("Default").then_some(true),
        closed: (!up || yes("RootOnly") || yes("ReqResv")).then_some(true),
        restricted: restricted.then_some(true),
        exclusive: exclusive.then_some(true),
        min_nodes: record.number("MinNodes")?.filter(|&least| least > 1).map(Nodes),
        max_nodes: record.number("MaxNodes")?.map(Nodes),
        max_cores_per_node: record.number("MaxCPUsPerNode")?.map(Cores),
        default_time: record.time("DefaultTime")?,
        max_time: record.time("MaxTime")?,
        default_memory_per_cpu,
        default_memory_per_node,
        max_memory_per_cpu,
        max_memory_per_node,
        qos: record.text("QoS").map(String::from),
        ..Partition::default()
    })
}

/// A pair of settings that exclude each other. The cluster's hold if the partition has neither.
fn memory(record: &Record, listing: &Listing, keys: [&str; 2]) -> Result<[Option<Bytes>; 2]> {
    let own = [record.mebibytes(keys[0])?, record.mebibytes(keys[1])?];
    let of_cluster = |key| listing.setting(key).map_or(Ok(None), |set| set.mebibytes(key));
    Ok(if own == [None, None] { [of_cluster(keys[0])?, of_cluster(keys[1])?] } else { own })
}
