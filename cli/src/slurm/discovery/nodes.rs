//! Slurm's nodes as machines.

use std::collections::BTreeMap;

use dagfit::Result;
use dagfit::read::command::is_among;
use dagfit::units::Bytes;

use super::records::{Listing, Record};
use crate::batch::classify::Machine;
use crate::batch::hostlist::MAX_HOSTS;

/// States and flags under which a node takes no ordinary job.
const AWAY: &str = "down drain drained draining error fail failing future inval invalid_reg maint \
    maintenance not_responding reserved";

/// The nodes by name.
pub fn read(listing: &Listing) -> Result<BTreeMap<String, Machine>> {
    let mut machines = BTreeMap::new();
    for record in &listing.nodes {
        let machine = machine(record)?;
        for host in record.hosts(&record.name)? {
            machines.insert(host.clone(), Machine { host, ..machine.clone() });
        }
        if machines.len() > MAX_HOSTS {
            return Err(record.error(format!("more than the limit of {MAX_HOSTS} nodes")));
        }
    }
    Ok(machines)
}

fn machine(record: &Record) -> Result<Machine> {
    let keys = ["ActiveFeatures", "AvailableFeatures", "Features", "Feature"];
    let features = keys.into_iter().find(|key| record.text(key).is_some());
    let mut features: Vec<_> =
        features.iter().flat_map(|key| record.list(key)).map(String::from).collect();
    let mut seen = std::collections::HashSet::new();
    features.retain(|feature| seen.insert(feature.clone()));

    let state =
        record.list("State").chain(record.list("StateFlags")).flat_map(|state| state.split('+'));
    let away = |flag: &str| {
        flag.ends_with('*')
            || is_among(&flag.trim_end_matches(['~', '$', '@']).to_lowercase(), AWAY)
    };
    let reserved = record.mebibytes("MemSpecLimit")?.unwrap_or_default();
    // A node with no RealMemory in slurm.conf is shown with 1 MB.
    let memory = record.mebibytes("RealMemory")?.filter(|memory| memory.mebibytes() > 1);
    Ok(Machine {
        cores: cores(record)?,
        threads_per_core: threads_per_core(record)?,
        memory: memory.map(|memory| Bytes(memory.0.saturating_sub(reserved.0))),
        gpus: gpus(record.text("Gres").unwrap_or_default()),
        features,
        partitions: record.list("Partitions").map(String::from).collect(),
        working: !state.into_iter().any(away),
        busy_cores: record.number("CPUAlloc")?,
        ..Machine::default()
    })
}

/// What Slurm calls CPUs: hardware threads, where they are enabled.
fn cores(record: &Record) -> Result<u32> {
    for key in ["CPUEfctv", "CPUTot", "CPUs", "Procs"] {
        if let Some(cores) = record.number(key)? {
            return Ok(cores);
        }
    }
    Ok(physical_cores(record)?.saturating_mul(record.number("ThreadsPerCore")?.unwrap_or(1)))
}

fn physical_cores(record: &Record) -> Result<u32> {
    let sockets: &[&str] = if record.text("Sockets").is_some() {
        &["Sockets"]
    } else {
        &["Boards", "SocketsPerBoard"]
    };
    let mut factors = sockets.iter().chain(&["CoresPerSocket"]);
    factors
        .try_fold(1u32, |product, key| Ok(product.saturating_mul(record.number(key)?.unwrap_or(1))))
}

/// A site may count cores as CPUs, and leave their threads out.
fn threads_per_core(record: &Record) -> Result<Option<u32>> {
    let are_counted = cores(record)? > physical_cores(record)?;
    Ok(record.number("ThreadsPerCore")?.filter(|&threads| threads > 1 && are_counted))
}

/// The GPUs in a list such as `gpu:a100:2(S:0,1),gpu,nic:4`.
fn gpus(gres: &str) -> u32 {
    let count = |entry: &str| {
        let mut fields = entry.split('(').next()?.split(':');
        (fields.next()? == "gpu")
            .then(|| fields.next_back().and_then(|last| last.parse().ok()).unwrap_or(1))
    };
    gres.split(',').filter_map(count).fold(0, u32::saturating_add)
}
