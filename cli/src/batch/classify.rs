//! Sorting machines into classes, under names that stay the same from one run to the next.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Result, anyhow};
use dagfit::site::NodeClass;
use dagfit::units::{Bytes, Cores, Fraction, Nodes};

use super::hostlist;

/// Machines of one shape with more sets of features than this are told apart by rack or switch,
/// not by what they are.
const MAX_FEATURE_SETS: usize = 8;

/// A class's Mips stay within this factor. HTCondor's benchmark varies by several percent from
/// run to run.
const MIPS_SPREAD: f64 = 1.15;

/// A Slurm node or an HTCondor slot.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    pub host: String,
    pub cores: u32,
    /// How many of `cores` are threads of one physical core, if several.
    pub threads_per_core: Option<u32>,
    pub memory: Option<Bytes>,
    pub gpus: u32,
    pub mips: Option<u32>,
    /// The processor's family and model, as a part of a name.
    pub processor: Option<String>,
    pub features: Vec<String>,
    pub partitions: BTreeSet<String>,
    /// Whether it takes jobs.
    pub working: bool,
    /// The cores that jobs hold, if the listing tells.
    pub busy_cores: Option<u32>,
    /// The share of its host's cores that work outside the batch system takes.
    pub background_load: Option<f64>,
}

/// A class with its machines.
pub type Sorted<'a> = (NodeClass, Vec<&'a Machine>);

/// The classes that `named` picks out by `hosts` or `feature`, and then the rest by their kind.
pub fn classify<'a>(machines: &'a [Machine], named: &[NodeClass]) -> Result<Vec<Sorted<'a>>> {
    let mut bearers: BTreeMap<&str, usize> = BTreeMap::new();
    for feature in machines.iter().flat_map(|machine| &machine.features) {
        *bearers.entry(feature).or_default() += 1;
    }
    let (mut rest, mut groups) = (Vec::from_iter(machines), Vec::new());
    for class in named {
        let hosts = hostlist::expand(class.hosts.as_deref().unwrap_or_default());
        let hosts = hosts.map_err(|why| anyhow!("the policy's class {:?}: {why}", class.name))?;
        let hosts = HashSet::<String>::from_iter(hosts);
        let picked = |machine: &mut &Machine| match &class.feature {
            Some(feature) if hosts.is_empty() => machine.features.contains(feature),
            _ => [machine.host.split('.').next(), Some(&machine.host)]
                .iter()
                .flatten()
                .any(|h| hosts.contains(*h)),
        };
        groups.push((class.name.clone(), rest.extract_if(.., picked).collect::<Vec<_>>()));
    }
    for (shape, alike) in grouped(rest, Machine::shape) {
        for (feature, members) in by_feature(alike, &bearers) {
            let name = feature.unwrap_or(&shape);
            groups.extend(by_mips(members).into_iter().map(|members| (name.to_owned(), members)));
        }
    }
    groups.retain(|(_, members)| !members.is_empty());

    let mut taken = HashSet::new();
    let describe = |(name, members): (String, Vec<&'a Machine>)| {
        let mut names = std::iter::once(name.clone()).chain((2..).map(|n| format!("{name}-{n}")));
        let name = names.find(|name| taken.insert(name.clone())).unwrap_or_default();
        let feature = own_feature(&members, &bearers).map(String::from);
        (NodeClass { name, feature, ..summary(&members) }, members)
    };
    Ok(groups.into_iter().map(describe).collect())
}

impl Machine {
    /// Such as `28c-125g-2gpu`. Memory is rounded, since alike machines report a few MB more or less.
    fn shape(&self) -> String {
        let gibibytes = self.memory.map(|memory| (memory.mebibytes() + 512) / 1024);
        let parts = [
            Some(format!("{}c", self.cores)),
            gibibytes.filter(|&size| size > 0).map(|size| format!("{size}g")),
            (self.gpus > 0).then(|| format!("{}gpu", self.gpus)),
            self.processor.clone(),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("-")
    }
}

fn grouped<'a, K: Ord>(
    machines: Vec<&'a Machine>,
    key: impl Fn(&'a Machine) -> K,
) -> BTreeMap<K, Vec<&'a Machine>> {
    let mut groups: BTreeMap<K, Vec<_>> = BTreeMap::new();
    for machine in machines {
        groups.entry(key(machine)).or_default().push(machine);
    }
    groups
}

/// Splits off the machines that a feature of their own selects.
fn by_feature<'a>(
    alike: Vec<&'a Machine>,
    bearers: &BTreeMap<&str, usize>,
) -> BTreeMap<Option<&'a str>, Vec<&'a Machine>> {
    let sets = grouped(alike.clone(), |machine| &machine.features);
    let whole = own_feature(&alike, bearers);
    let own =
        |(features, members): (_, &Vec<&'a Machine>)| (features, own_feature(members, bearers));
    let own: BTreeMap<_, _> = sets.iter().map(own).collect();
    let splits = own.len() <= MAX_FEATURE_SETS && own.values().any(Option::is_some);
    grouped(alike, |machine| if splits { own[&&machine.features] } else { whole })
}

/// A feature that these machines have and no others do.
fn own_feature<'a>(members: &[&'a Machine], bearers: &BTreeMap<&str, usize>) -> Option<&'a str> {
    members.first()?.features.iter().map(String::as_str).find(|&feature| {
        NodeClass::is_feature(feature)
            && bearers[feature] == members.len()
            && members.iter().all(|machine| machine.features.iter().any(|other| other == feature))
    })
}

/// Bands of Mips from the fastest down, and last the machines that advertise none.
fn by_mips(mut members: Vec<&Machine>) -> Vec<Vec<&Machine>> {
    members.sort_by_key(|machine| std::cmp::Reverse(machine.mips));
    let mips = |machine: &Machine| f64::from(machine.mips.unwrap_or(0));
    let mut bands: Vec<Vec<&Machine>> = Vec::new();
    for machine in members {
        match bands.last_mut() {
            Some(band) if mips(band[0]) <= mips(machine) * MIPS_SPREAD => band.push(machine),
            _ => bands.push(vec![machine]),
        }
    }
    bands
}

/// What every one of `members` offers at least, and how busy they are.
fn summary(members: &[&Machine]) -> NodeClass {
    let all = || members.iter();
    let working = || all().filter(|machine| machine.working);
    let count = working().count();
    let rounded = |share: f64| Fraction((share.clamp(0.0, 1.0) * 100.0).round() / 100.0);
    let busy: Option<Vec<u32>> = working().map(|machine| machine.busy_cores).collect();
    let busy = busy.filter(|_| count > 0);
    let cores: f64 = working().map(|machine| f64::from(machine.cores)).sum();
    let background: Option<f64> = working().map(|machine| machine.background_load).sum();
    let partitions: BTreeSet<_> = all().flat_map(|machine| machine.partitions.clone()).collect();
    NodeClass {
        hosts: Some(hostlist::compress(all().map(|machine| machine.host.as_str()))),
        nodes: Some(Nodes(count as u32)),
        cores: all().map(|machine| Cores(machine.cores)).min(),
        threads_per_core: all().filter_map(|machine| machine.threads_per_core).max(),
        memory: all().map(|machine| machine.memory).min().flatten(),
        gpus: all().map(|machine| machine.gpus).min().filter(|&gpus| gpus > 0),
        mips: all().map(|machine| machine.mips).min().flatten(),
        partitions: partitions.into_iter().collect(),
        idle_nodes: busy
            .as_ref()
            .map(|busy| Nodes(busy.iter().filter(|&&held| held == 0).count() as u32)),
        load: busy
            .map(|busy| rounded(busy.into_iter().map(f64::from).sum::<f64>() / cores.max(1.0))),
        background_load: background
            .map(|sum| rounded(sum / count.max(1) as f64))
            .filter(|load| load.0 > 0.0),
        ..NodeClass::default()
    }
}
