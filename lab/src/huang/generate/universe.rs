//! A synthetic platform of many clusters joined by a network (III.2), and its file.
//!
//! Huang used Kee, Casanova and Chien's cluster generator and BRITE, and gives none of their
//! parameters. The distributions here are assumed, and keep what the text does say: about 33 hosts
//! a cluster, node degrees that follow a power law, and links from OC3 to 10 Gbit/s.

use dagfit::source::Source;
use dagfit::units::Bandwidth;
use dagfit::{Error, Result};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_distr::LogNormal;
use rand_pcg::Pcg64Mcg;
use serde::{Deserialize, Serialize};

use super::REFERENCE_GHZ;
use crate::schedule::heuristic::{Cluster, Platform};

const VERSION: u32 = 1;
const CLOCK_RATES_GHZ: [f64; 8] = [1.5, 1.8, 2.0, 2.4, 2.8, 3.0, 3.2, 3.5];
/// OC3, OC12, Gigabit Ethernet, OC48 and 10 Gigabit Ethernet.
const LINK_BITS_PER_SECOND: [f64; 5] = [155.52e6, 622.08e6, 1e9, 2488.32e6, 10e9];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Universe {
    version: u32,
    clusters: Vec<Site>,
    links: Vec<Link>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Site {
    hosts: u32,
    ghz: f64,
    /// Between the cluster's own hosts.
    bandwidth: Bandwidth,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Link {
    between: [usize; 2],
    bandwidth: Bandwidth,
}

/// Some of a universe's hosts: how many of each cluster.
pub type Share = Vec<(usize, u32)>;

impl Universe {
    /// The table of bandwidths grows with the square of this.
    pub const MAX_CLUSTERS: u32 = 5_000;
    pub const MAX_HOSTS: u32 = 10_000_000;

    /// Cluster sizes are log-normal around 16. Each cluster links to two earlier ones, preferring
    /// those with many links (Barabási and Albert's model, which BRITE offers).
    pub fn generate(clusters: u32, seed: u64) -> Self {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let sizes = LogNormal::new(16f64.ln(), 1.2).expect("the deviation is finite");
        let mut universe = Self { version: VERSION, clusters: Vec::new(), links: Vec::new() };
        for new in 0..clusters as usize {
            universe.clusters.push(Site {
                hosts: rng.sample::<f64, _>(sizes).round().clamp(1.0, 4096.0) as u32,
                ghz: CLOCK_RATES_GHZ[rng.random_range(..CLOCK_RATES_GHZ.len())],
                bandwidth: Bandwidth::REFERENCE,
            });
            let earlier = universe.links.len();
            for _ in 0..new.min(2) {
                let end = usize::from(rng.random::<bool>());
                let old = universe.links[..earlier].choose(&mut rng).map_or(0, |l| l.between[end]);
                let bits = LINK_BITS_PER_SECOND[rng.random_range(..LINK_BITS_PER_SECOND.len())];
                universe.links.push(Link { between: [old, new], bandwidth: Bandwidth(bits / 8.0) });
            }
        }
        universe
    }

    pub fn read(source: &Source) -> Result<Self> {
        let universe: Self = source.json()?;
        universe.check().map_err(|cause| Error::in_file(source.path(), cause))?;
        Ok(universe)
    }

    fn check(&self) -> Result<(), String> {
        let count = self.clusters.len();
        if self.version != VERSION {
            return Err(format!(
                "version {} is unknown; this dagfit reads {VERSION}",
                self.version
            ));
        }
        if !(1..=Self::MAX_CLUSTERS as usize).contains(&count) {
            return Err(format!("a platform has 1 to {} clusters", Self::MAX_CLUSTERS));
        }
        if self.hosts() > Self::MAX_HOSTS.into() {
            return Err(format!("more than the limit of {} hosts", Self::MAX_HOSTS));
        }
        if let Some(bad) = self.clusters.iter().position(|c| c.hosts == 0 || c.ghz < 1e-3) {
            return Err(format!("cluster {bad} needs a host and a clock rate of 1 MHz or more"));
        }
        if let Some(bad) = self.links.iter().flat_map(|l| l.between).find(|&end| end >= count) {
            return Err(format!("a link ends at cluster {bad}, but the last is {}", count - 1));
        }
        let cut_off = self.bandwidths()[0].iter().position(|bandwidth| bandwidth.0 <= 0.0);
        cut_off.map_or(Ok(()), |bad| Err(format!("no path leads from cluster 0 to cluster {bad}")))
    }

    pub fn hosts(&self) -> u64 {
        self.clusters.iter().map(|cluster| u64::from(cluster.hosts)).sum()
    }

    /// Every host.
    pub fn whole(&self) -> Share {
        self.clusters.iter().map(|cluster| cluster.hosts).enumerate().collect()
    }

    /// The fastest `hosts` hosts, wherever they are (IV.2.4.1).
    pub fn top_hosts(&self, hosts: u32) -> Share {
        self.fastest_of(self.whole(), hosts)
    }

    /// Up to `hosts` of the largest set of hosts of at least `ghz` that reach each other at the
    /// reference bandwidth: the TightBag of IV.2.4.2. Empty if no host is that fast.
    pub fn tight_bag(&self, ghz: f64, hosts: u32) -> Share {
        let around = |bandwidths: &Vec<Bandwidth>| {
            let mut share = self.whole();
            share.retain(|&(c, _)| self.clusters[c].ghz >= ghz);
            share.retain(|&(c, _)| bandwidths[c] >= Bandwidth::REFERENCE);
            share
        };
        let size = |share: &Share| share.iter().map(|&(_, hosts)| hosts).sum::<u32>();
        let largest = self.bandwidths().iter().map(around).max_by_key(size);
        self.fastest_of(largest.unwrap_or_default(), hosts)
    }

    fn fastest_of(&self, mut share: Share, mut wanted: u32) -> Share {
        share.sort_by(|a, b| self.clusters[b.0].ghz.total_cmp(&self.clusters[a.0].ghz));
        share.retain_mut(|(_, hosts)| {
            *hosts = wanted.min(*hosts);
            wanted -= *hosts;
            *hosts > 0
        });
        share
    }

    /// The hosts of a share that is not empty, with speed 1 at the reference clock rate.
    pub fn platform(&self, share: &Share) -> Platform {
        let bandwidths = self.bandwidths();
        let cluster = |&(to, hosts): &(usize, u32)| Cluster {
            speeds: vec![self.clusters[to].ghz / REFERENCE_GHZ; hosts as usize],
            bandwidths: share.iter().map(|&(from, _)| bandwidths[to][from]).collect(),
        };
        Platform::of_clusters(&share.iter().map(cluster).collect::<Vec<_>>())
    }

    /// Between any two clusters, the narrowest link of the widest path: with links taken from the
    /// widest down, the one that first joins them.
    fn bandwidths(&self) -> Vec<Vec<Bandwidth>> {
        let count = self.clusters.len();
        let mut table = vec![vec![Bandwidth(0.0); count]; count];
        self.clusters.iter().enumerate().for_each(|(c, site)| table[c][c] = site.bandwidth);
        let mut links = self.links.clone();
        links.sort_by(|a, b| b.bandwidth.0.total_cmp(&a.bandwidth.0));
        let mut island: Vec<usize> = (0..count).collect();
        for Link { between, bandwidth } in links {
            let [left, right] = between.map(|end| island[end]);
            if left == right {
                continue;
            }
            let members = |of| (0..count).filter(|&c| island[c] == of).collect::<Vec<_>>();
            let (staying, joining) = (members(left), members(right));
            for b in joining {
                island[b] = left;
                staying.iter().for_each(|&a| (table[a][b], table[b][a]) = (bandwidth, bandwidth));
            }
        }
        table
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRIANGLE: &str = r#"{"version": 1, "clusters": [
        {"hosts": 2, "ghz": 3.0, "bandwidth": "10Gbit/s"},
        {"hosts": 4, "ghz": 1.5, "bandwidth": "10Gbit/s"},
        {"hosts": 3, "ghz": 3.2, "bandwidth": "10Gbit/s"}],
      "links": [{"between": [0, 2], "bandwidth": 10}, {"between": [0, 1], "bandwidth": 50},
        {"between": [1, 2], "bandwidth": 100}]}"#;

    fn read(text: &str) -> Result<Universe> {
        Universe::read(&Source::from_text("p.json", text))
    }

    #[test]
    fn data_takes_the_widest_path() {
        let universe = read(TRIANGLE).unwrap();
        let platform = universe.platform(&universe.whole());
        assert_eq!(platform.transfer_seconds(100.0, 0, 8), 2.0);
        assert_eq!((platform.speed(0), platform.speed(2)), (2.0, 1.0));
    }

    #[test]
    fn top_hosts_ignore_the_network_and_a_tight_bag_does_not() {
        let universe = read(TRIANGLE).unwrap();
        assert_eq!(universe.top_hosts(4), [(2, 3), (0, 1)]);
        assert_eq!(universe.tight_bag(3.0, 4), [(2, 3)]);
    }

    #[test]
    fn a_generated_platform_reads_back() {
        let universe = Universe::generate(200, 1);
        assert_eq!(read(&serde_json::to_string(&universe).unwrap()).unwrap(), universe);
        assert!((20..50).contains(&(universe.hosts() / 200)));
    }

    #[test]
    fn a_broken_platform_is_refused_with_its_cause() {
        let cause = |text: String| read(&text).unwrap_err().to_string();
        assert!(cause(TRIANGLE.replace("[1, 2]", "[1, 3]")).contains("ends at cluster 3"));
        assert!(cause(TRIANGLE.replace("2],", "1],")).contains("to cluster 2"));
        assert!(cause(TRIANGLE.replace("\"hosts\": 4", "\"hosts\": 0")).contains("cluster 1"));
    }
}
