//! The hosts and the network that a schedule is made for.

use std::ops::Range;

use dagfit::units::Bandwidth;
use dagfit::workflow::VertexId;

/// A host's position on its platform, counted through the clusters in order.
pub type HostId = u32;

/// Hosts that are equally well connected to each other and to the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Cluster {
    /// Each host's speed. A task of `t` seconds takes `t / speed`.
    pub speeds: Vec<f64>,
    /// The bandwidth from each cluster to this one, its own included.
    pub bandwidths: Vec<Bandwidth>,
}

/// At least one host, in clusters. An infinite bandwidth makes transfers free.
#[derive(Clone, Debug)]
pub struct Platform {
    speeds: Vec<f64>,
    cluster_of: Vec<u32>,
    hosts_of: Vec<Range<HostId>>,
    /// A row for each receiving cluster.
    seconds_per_byte: Vec<f64>,
    /// A row for each vertex and a column for each cluster; empty where speeds say it all.
    costs: Vec<Vec<f64>>,
}

impl Platform {
    /// `hosts` hosts of speed 1.
    pub fn identical(hosts: u32, bandwidth: Bandwidth) -> Self {
        Self::with_speeds(vec![1.0; hosts as usize], bandwidth)
    }

    /// One host for each speed, with the same bandwidth between any two.
    pub fn with_speeds(speeds: Vec<f64>, bandwidth: Bandwidth) -> Self {
        Self::of_clusters(&[Cluster { speeds, bandwidths: vec![bandwidth] }])
    }

    /// Unrelated hosts: task `id` takes `costs[id][host]` seconds.
    pub fn with_costs(costs: Vec<Vec<f64>>, bandwidth: Bandwidth) -> Self {
        let hosts = costs.first().map_or(1, Vec::len);
        assert!(costs.iter().all(|row| row.len() == hosts), "one cost for each host");
        let single = Cluster { speeds: vec![1.0], bandwidths: vec![bandwidth; hosts] };
        Self { costs, ..Self::of_clusters(&vec![single; hosts]) }
    }

    pub fn of_clusters(clusters: &[Cluster]) -> Self {
        assert!(!clusters.is_empty(), "a platform has a cluster");
        let (mut speeds, mut cluster_of, mut hosts_of) = (Vec::new(), Vec::new(), Vec::new());
        for (number, cluster) in (0..).zip(clusters) {
            assert!(!cluster.speeds.is_empty(), "a cluster has a host");
            assert_eq!(cluster.bandwidths.len(), clusters.len(), "a bandwidth from each cluster");
            let first = speeds.len() as HostId;
            speeds.extend(&cluster.speeds);
            cluster_of.resize(speeds.len(), number);
            hosts_of.push(first..speeds.len() as HostId);
        }
        let bandwidths = clusters.iter().flat_map(|cluster| &cluster.bandwidths);
        let seconds_per_byte = bandwidths.map(|bandwidth| bandwidth.0.recip()).collect();
        Self { speeds, cluster_of, hosts_of, seconds_per_byte, costs: Vec::new() }
    }

    pub fn hosts(&self) -> u32 {
        self.speeds.len() as u32
    }

    pub fn speed(&self, host: HostId) -> f64 {
        self.speeds[host as usize]
    }

    /// How long `bytes` take from one host to another.
    pub fn transfer_seconds(&self, bytes: f64, from: HostId, to: HostId) -> f64 {
        if from == to {
            return 0.0;
        }
        bytes * self.links_to(self.cluster_of(to)).seconds_per_byte(from)
    }

    /// The mean, over all pairs of hosts, of the time that one byte takes.
    pub fn mean_seconds_per_byte(&self) -> f64 {
        let first = self.seconds_per_byte[0];
        if self.seconds_per_byte.iter().all(|&other| other == first) {
            return first;
        }
        let rows = self.seconds_per_byte.chunks(self.hosts_of.len()).zip(&self.hosts_of);
        let mut total = 0.0;
        for (row, to) in rows {
            for (seconds, from) in row.iter().zip(&self.hosts_of) {
                total += seconds * (to.len() * (from.len() - usize::from(from == to))) as f64;
            }
        }
        total / (f64::from(self.hosts()) * f64::from(self.hosts() - 1))
    }

    pub(super) fn clusters(&self) -> &[Range<HostId>] {
        &self.hosts_of
    }

    pub(super) fn cluster_of(&self, host: HostId) -> usize {
        self.cluster_of[host as usize] as usize
    }

    pub(super) fn listed_cost(&self, id: VertexId, cluster: usize) -> Option<f64> {
        self.costs.get(id as usize).map(|row| row[cluster])
    }

    pub(super) fn links_to(&self, cluster: usize) -> Links<'_> {
        let count = self.hosts_of.len();
        match &self.seconds_per_byte[cluster * count..][..count] {
            &[only] => Links::Uniform(only),
            row => Links::ByCluster { row, cluster_of: &self.cluster_of },
        }
    }

    /// `hosts` from the fastest to the slowest, and by number among equals.
    pub(super) fn fastest_first(&self, hosts: Range<HostId>) -> Vec<HostId> {
        let mut hosts: Vec<HostId> = hosts.collect();
        hosts.sort_by(|&a, &b| self.speed(b).total_cmp(&self.speed(a)));
        hosts
    }
}

/// The links that lead to one cluster.
#[derive(Clone, Copy, Debug)]
pub(super) enum Links<'a> {
    Uniform(f64),
    ByCluster { row: &'a [f64], cluster_of: &'a [u32] },
}

impl Links<'_> {
    pub fn seconds_per_byte(self, from: HostId) -> f64 {
        match self {
            Self::Uniform(seconds) => seconds,
            Self::ByCluster { row, cluster_of } => row[cluster_of[from as usize] as usize],
        }
    }
}
