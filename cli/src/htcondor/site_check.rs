//! Where a site description promises more than the pool has.

use dagfit::site::{NodeClass, Site};

use super::discovery::discover;

/// A floor that too few machines meet makes jobs wait until it relaxes.
pub fn differences(site: &Site, named: &[NodeClass]) -> anyhow::Result<Vec<String>> {
    let pool = &discover(named)?;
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
    Ok(site.classes.iter().filter_map(|class| shortfall(class.mips?)).collect())
}
