//! Where a site description promises more than the cluster has.

use std::collections::BTreeSet;

use dagfit::site::{NodeClass, Site};

use crate::batch::tool::output_of;

/// Slurm rejects a job that is sent to a partition or a feature with too few nodes.
pub fn differences(site: &Site) -> anyhow::Result<Vec<String>> {
    let listing = output_of("sinfo", &["--all", "--Node", "--noheader", "--format=%N %R %f"])?;
    let nodes: Vec<Vec<&str>> = listing.text().lines().map(|l| l.split(' ').collect()).collect();
    let count = |feature: &str, partition: Option<&str>| {
        let has =
            |row: &&Vec<&str>| row.get(2).is_some_and(|all| all.split(',').any(|f| f == feature));
        let inside = |row: &&Vec<&str>| partition.is_none_or(|name| row.get(1) == Some(&name));
        nodes.iter().filter(has).filter(inside).map(|row| row[0]).collect::<BTreeSet<_>>().len()
    };
    let absent =
        site.partitions.iter().filter(|p| !nodes.iter().any(|row| row.get(1) == Some(&&*p.name)));
    let mut differences: Vec<_> =
        absent.map(|p| format!("Slurm has no nodes in partition {}", p.name)).collect();
    for class @ NodeClass { name, feature, .. } in &site.classes {
        let Some(feature) = feature else { continue };
        let by_partition = class.partitions.iter().map(|p| (Some(&**p), site.nodes_in(class, p)));
        for (partition, described) in
            [(None, class.nodes.unwrap_or_default())].into_iter().chain(by_partition)
        {
            let real = count(feature, partition);
            if real < described.0 as usize {
                let place = partition.map_or(String::new(), |name| format!(" in {name}"));
                differences.push(format!("class {name} has {described} nodes{place}, but {real} have the feature {feature}"));
                break;
            }
        }
    }
    Ok(differences)
}
