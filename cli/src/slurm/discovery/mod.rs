//! A Slurm cluster, from `scontrol`, `sacctmgr` and `squeue`, or from slurm.conf.

mod nodes;
mod partitions;
mod qos;
mod queue;
mod records;
#[cfg(test)]
mod tests;

use anyhow::Result;
use dagfit::site::{NodeClass, Site};
use dagfit::source::Source;
use dagfit::units::{Nodes, UnixTime};
use records::Listing;

use crate::batch::classify::{Machine, classify};
use crate::batch::tool::output_of;

/// Asks the live cluster.
pub fn discover(named: &[NodeClass], now: UnixTime) -> Result<Site> {
    let show = |what| output_of("scontrol", &["--all", "--oneliner", "show", what]);
    let mut sources = vec![show("config")?, show("node")?, show("partition")?];
    if sources[0].text().contains("accounting_storage/slurmdbd") {
        sources.push(output_of("sacctmgr", &qos::ARGUMENTS)?);
    }
    let mut site = read(&sources, named)?;
    let queue = output_of("squeue", &queue::ARGUMENTS)?;
    for partition in &mut site.partitions {
        partition.queue_wait = queue::wait_in(queue.text(), &partition.name, now);
    }
    Ok(site)
}

pub fn read(sources: &[Source], named: &[NodeClass]) -> Result<Site> {
    let (mut listing, mut site) = (Listing::default(), Site::default());
    for source in sources {
        if qos::is_listing(source) {
            site.qos.extend(qos::read(source)?);
        } else if source.text().trim_start().starts_with('{') {
            listing.add_json(source)?;
        } else {
            listing.add(source)?;
        }
    }
    let mut machines = nodes::read(&listing)?;
    site.partitions = partitions::read(&listing, &mut machines)?;
    let machines: Vec<Machine> = machines.into_values().collect();
    for (class, members) in classify(&machines, named)? {
        for partition in site.partitions.iter_mut().filter(|p| class.partitions.contains(&p.name)) {
            let held =
                members.iter().filter(|m| m.working && m.partitions.contains(&partition.name));
            partition.nodes.insert(class.name.clone(), Nodes(held.count() as u32));
        }
        site.classes.push(class);
    }
    Ok(site)
}
