//! Checking the site description against the machines that are really there.

use dagfit::Policy;
use dagfit::policy::slurm::policy_path;
use dagfit::site::{NodeClass, Origin, Site};
use dagfit::units::UnixTime;

use super::{Finding, note, ok, problem};
use crate::htcondor;
use crate::operate::policies::slurm_conf;
use crate::site::{System, live};
use crate::tool::output_of;

const REFRESH: &str = "systemctl enable --now dagfit-site@slurm.timer (or @htcondor)";

pub fn check(policy: &Policy) -> Vec<Finding> {
    let site = match policy.site() {
        Ok(site) => site,
        Err(error) => return vec![problem(error, "write it again with `dagfit site`")],
    };
    if site.origin == Origin::Missing {
        return vec![problem("the policy's site_file does not exist", REFRESH)];
    }
    if site.is_stale(UnixTime::now()) {
        return vec![problem("the site description is stale, so no job is steered", REFRESH)];
    }
    if site.classes.is_empty() {
        let fix = format!("name a site_file in the policy, then {REFRESH}");
        return vec![note("no machines are described, so only counts are sized", fix)];
    }
    let Some(system) = system_of(policy) else { return Vec::new() };
    let differences = match system {
        System::Slurm => against_slurm(&site),
        System::Htcondor => live(system, policy).map(|pool| against_htcondor(&site, &pool)),
    };
    let fix = "correct the policy's [[class]] and [[partition]] tables, or run `dagfit site` again";
    match differences {
        Ok(none) if none.is_empty() => vec![ok("the site description matches the machines")],
        Ok(differences) => differences.into_iter().map(|what| problem(what, fix)).collect(),
        Err(error) => {
            vec![note(
                format!("the machines could not be listed: {error:#}"),
                "start the batch system",
            )]
        }
    }
}

fn system_of(policy: &Policy) -> Option<System> {
    let is_htcondors = htcondor::check::policy_path().as_deref() == policy.path();
    let is_slurms = policy.path() == Some(&policy_path());
    match slurm_conf() {
        Some(_) if is_slurms || !is_htcondors => Some(System::Slurm),
        _ => htcondor::check::version().map(|_| System::Htcondor),
    }
}

/// Slurm rejects a job that is sent to a partition or a feature with too few nodes.
fn against_slurm(site: &Site) -> anyhow::Result<Vec<String>> {
    let listing = output_of("sinfo", &["--all", "--Node", "--noheader", "--format=%N %R %f"])?;
    let nodes: Vec<Vec<&str>> = listing.text().lines().map(|l| l.split(' ').collect()).collect();
    let count = |feature: &str, partition: Option<&str>| {
        let has =
            |row: &&Vec<&str>| row.get(2).is_some_and(|all| all.split(',').any(|f| f == feature));
        let inside = |row: &&Vec<&str>| partition.is_none_or(|name| row.get(1) == Some(&name));
        nodes
            .iter()
            .filter(has)
            .filter(inside)
            .map(|row| row[0])
            .collect::<std::collections::BTreeSet<_>>()
            .len()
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

/// A floor that too few machines meet makes jobs wait until it relaxes.
fn against_htcondor(site: &Site, pool: &Site) -> Vec<String> {
    let cores_from = |site: &Site, floor: u32| -> u64 {
        let fast = site.classes.iter().filter(|class| class.mips.is_some_and(|mips| mips >= floor));
        let cores = |c: &NodeClass| {
            u64::from(c.nodes.unwrap_or_default().0) * c.cores.map_or(1, |n| u64::from(n.0))
        };
        fast.map(cores).sum()
    };
    let shortfall = |floor: u32| {
        let (described, real) = (cores_from(site, floor), cores_from(pool, floor));
        (real < described).then(|| {
            format!(
                "{described} cores of {floor} Mips or more are described, but the pool has {real}"
            )
        })
    };
    site.classes.iter().filter_map(|class| shortfall(class.mips?)).collect()
}
