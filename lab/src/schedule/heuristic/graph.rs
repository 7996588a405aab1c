//! A workflow with its costs, laid out for the schedulers' inner loops.

use dagfit::workflow::{VertexId, Workflow};

use super::{HostId, Placement, Platform, later};

/// A workflow in which every vertex has a runtime.
#[derive(Clone, Debug)]
pub struct TaskGraph<'a> {
    workflow: &'a Workflow,
    seconds: Vec<f64>,
    /// Where each vertex's inputs begin in `bytes`.
    starts: Vec<usize>,
    bytes: Vec<f64>,
}

impl<'a> TaskGraph<'a> {
    /// `seconds` holds each vertex's finite runtime on a host of speed 1.
    pub fn new(workflow: &'a Workflow, seconds: Vec<f64>) -> Self {
        assert_eq!(seconds.len(), workflow.vertices().len(), "one runtime for each vertex");
        let mut starts = Vec::with_capacity(seconds.len());
        let mut bytes = Vec::with_capacity(workflow.stored_edges());
        for (id, vertex) in (0..).zip(workflow.vertices()) {
            starts.push(bytes.len());
            bytes.extend(workflow.inputs(id).map(|(parent, size)| {
                let travels = vertex.needs_host && workflow.vertex(parent).needs_host;
                if travels { size.0 as f64 } else { 0.0 }
            }));
        }
        Self { workflow, seconds, starts, bytes }
    }

    pub fn workflow(&self) -> &'a Workflow {
        self.workflow
    }

    /// Each vertex's runtime on a host of speed 1.
    pub fn seconds(&self) -> &[f64] {
        &self.seconds
    }

    /// Each parent with the bytes that it sends to `id`.
    #[inline]
    pub fn inputs(&self, id: VertexId) -> impl Iterator<Item = (VertexId, f64)> + '_ {
        let bytes = &self.bytes[self.starts[id as usize]..];
        self.workflow.parents(id).iter().copied().zip(bytes.iter().copied())
    }

    /// How long task `id` takes on `host`.
    pub fn duration(&self, id: VertexId, platform: &Platform, host: HostId) -> f64 {
        self.work(id, platform, platform.cluster_of(host)) * platform.speed(host).recip()
    }

    /// How long task `id` takes on a host of speed 1 in `cluster`.
    pub(super) fn work(&self, id: VertexId, platform: &Platform, cluster: usize) -> f64 {
        platform.listed_cost(id, cluster).unwrap_or(self.seconds[id as usize])
    }

    /// The placement of a hostless vertex whose parents are placed.
    pub(super) fn place_hostless(&self, id: VertexId, placed: &[Placement]) -> Placement {
        let ends = self.workflow.parents(id).iter().map(|&parent| placed[parent as usize].finish);
        let start = ends.fold(0.0, later);
        Placement { host: None, start, finish: start + self.seconds[id as usize] }
    }

    /// When the last input of task `id`, whose parents are placed, reaches `host`.
    pub(super) fn inputs_reach(
        &self,
        id: VertexId,
        host: HostId,
        platform: &Platform,
        placed: &[Placement],
    ) -> f64 {
        let links = platform.links_to(platform.cluster_of(host));
        let arrival = |(parent, bytes): (VertexId, f64)| {
            let parent = &placed[parent as usize];
            let from = parent.host.unwrap_or(host);
            // Arithmetic and not a branch, which no processor could predict.
            parent.finish + bytes * links.seconds_per_byte(from) * f64::from(from != host)
        };
        self.inputs(id).map(arrival).fold(0.0, later)
    }
}
