//! The DAG characteristics of Huang III.1.1, measured on the tasks alone.
//!
//! A path from one task to another through hostless vertices counts as one edge.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{VertexId, Workflow};
use crate::units::{Bandwidth, Seconds};

/// Which level each task is on: the number of tasks on the longest path that leads to it.
#[derive(Clone, Debug)]
pub struct Levels {
    of_vertex: Vec<u32>,
    sizes: Vec<u32>,
}

impl Levels {
    pub fn of(workflow: &Workflow) -> Self {
        let mut of_vertex = vec![0u32; workflow.vertices().len()];
        let mut sizes = Vec::new();
        for &id in workflow.topological_order() {
            let after = |&parent: &VertexId| {
                of_vertex[parent as usize] + u32::from(workflow.needs_host(parent))
            };
            let level = workflow.parents(id).iter().map(after).max().unwrap_or(0);
            of_vertex[id as usize] = level;
            if workflow.needs_host(id) {
                sizes.resize(sizes.len().max(level as usize + 1), 0);
                sizes[level as usize] += 1;
            }
        }
        Self { of_vertex, sizes }
    }

    pub fn level(&self, id: VertexId) -> u32 {
        self.of_vertex[id as usize]
    }

    /// The number of tasks on each level, from the entry tasks down.
    pub fn sizes(&self) -> &[u32] {
        &self.sizes
    }

    /// The size of the widest level, which is what users ask for today.
    pub fn width(&self) -> u32 {
        self.sizes.iter().copied().max().unwrap_or(0)
    }
}

/// The numbers by which Huang describes a DAG.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Characteristics {
    pub tasks: u64,
    pub edges: u64,
    pub levels: u32,
    pub width: u32,
    /// The mean over edges of transfer time, at the reference bandwidth, to the parent's runtime.
    pub ccr: f64,
    /// 0 for a chain and 1 for independent tasks.
    pub parallelism: f64,
    /// The mean share of the previous level that a task depends on, over non-entry tasks.
    pub density: f64,
    /// 1 where all levels are equally wide. Negative where one is over twice the mean.
    pub regularity: f64,
    /// The mean of the runtimes that are known.
    pub mean_runtime: Option<Seconds>,
}

impl Characteristics {
    /// Measures a workflow with the runtimes in its file.
    pub fn of(workflow: &Workflow) -> Self {
        Self::with_runtimes(workflow, |id| workflow.vertex(id).runtime)
    }

    pub(crate) fn with_runtimes(
        workflow: &Workflow,
        runtime: impl Fn(VertexId) -> Option<Seconds>,
    ) -> Self {
        if workflow.task_count() == 0 {
            return Self::default();
        }
        let levels = Levels::of(workflow);
        let tasks = workflow.task_count() as f64;
        let per_level = tasks / levels.sizes().len() as f64;
        let departures = levels.sizes().iter().map(|&size| (f64::from(size) - per_level).abs());
        let links = Links::count(workflow, &levels);
        let non_entry = tasks - f64::from(levels.sizes()[0]);
        let (total, known) = workflow
            .tasks()
            .filter_map(&runtime)
            .fold((0.0, 0u32), |(total, known), seconds| (total + seconds.0, known + 1));
        Self {
            tasks: workflow.task_count() as u64,
            edges: links.edges,
            levels: levels.sizes().len() as u32,
            width: levels.width(),
            ccr: transfer_ratios(workflow, &runtime) / links.edges.max(1) as f64,
            parallelism: if tasks > 1.0 { per_level.ln() / tasks.ln() } else { 0.0 },
            density: links.previous_level_shares / non_entry.max(1.0),
            regularity: 1.0 - departures.fold(0.0, f64::max) / per_level,
            mean_runtime: (known > 0).then(|| Seconds(total / f64::from(known))),
        }
    }
}

/// The sum over edges of transfer time to the parent's runtime. A parent that takes no time has
/// no ratio, and adds nothing.
fn transfer_ratios(workflow: &Workflow, runtime: impl Fn(VertexId) -> Option<Seconds>) -> f64 {
    if !workflow.moves_data() {
        return 0.0;
    }
    let ratio = |(parent, bytes)| {
        let transfer: Seconds = bytes / Bandwidth::REFERENCE;
        runtime(parent).filter(|work| work.0 > 0.0).map(|work| transfer.0 / work.0)
    };
    workflow.tasks().flat_map(|id| workflow.inputs(id)).filter_map(ratio).fold(0.0, |a, b| a + b)
}

#[derive(Default)]
struct Links {
    edges: u64,
    previous_level_shares: f64,
}

impl Links {
    /// Tasks behind the same hostless parents share one walk, so a dependency of 10,000 on
    /// 10,000 takes 20,000 steps.
    fn count(workflow: &Workflow, levels: &Levels) -> Self {
        let is_task = |id: &VertexId| workflow.needs_host(*id);
        let mut groups: HashMap<Vec<VertexId>, usize> = HashMap::default();
        let mut members: Vec<(Vec<VertexId>, Vec<VertexId>)> = vec![Default::default()];
        let mut hostless = Vec::new();
        for id in workflow.tasks() {
            hostless.clear();
            hostless.extend(workflow.parents(id).iter().copied().filter(|p| !is_task(p)));
            let known = if hostless.is_empty() { Some(0) } else { groups.get(&hostless).copied() };
            let group = known.unwrap_or_else(|| {
                groups.insert(hostless.clone(), members.len());
                members.push((hostless.clone(), Vec::new()));
                members.len() - 1
            });
            members[group].1.push(id);
        }

        let mut links = Self::default();
        let mut seen_by = vec![usize::MAX; workflow.vertices().len()];
        for (group, (hostless, tasks)) in members.into_iter().enumerate() {
            let shared = tasks_behind(workflow, hostless, |id| {
                std::mem::replace(&mut seen_by[id as usize], group) != group
            });
            let deepest = shared.iter().map(|&id| levels.level(id)).max();
            let on_deepest = shared.iter().filter(|&&id| Some(levels.level(id)) == deepest).count();
            for id in tasks {
                let Some(previous) = levels.level(id).checked_sub(1) else { continue };
                let parents = workflow.parents(id).iter();
                let own = parents.filter(|&p| is_task(p) && seen_by[*p as usize] != group);
                let near = own.clone().filter(|&&p| levels.level(p) == previous).count()
                    + if deepest == Some(previous) { on_deepest } else { 0 };
                links.edges += (shared.len() + own.count()) as u64;
                links.previous_level_shares +=
                    near as f64 / f64::from(levels.sizes()[previous as usize]);
            }
        }
        links
    }
}

/// The tasks that lead to any of `hostless` through hostless vertices only.
fn tasks_behind(
    workflow: &Workflow,
    mut hostless: Vec<VertexId>,
    mut first_visit: impl FnMut(VertexId) -> bool,
) -> Vec<VertexId> {
    let mut tasks = Vec::new();
    while let Some(id) = hostless.pop() {
        for &parent in workflow.parents(id).iter().filter(|&&parent| first_visit(parent)) {
            if workflow.needs_host(parent) { &mut tasks } else { &mut hostless }.push(parent);
        }
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::{Builder, Vertex};

    #[test]
    fn a_joint_measures_as_the_edges_it_stands_for() {
        let measure = |through_joint: bool| {
            let mut builder = Builder::new();
            let ids: Vec<_> =
                (0..21).map(|n| builder.add(&n.to_string(), Vertex::TASK).unwrap()).collect();
            let (parents, children) = (&ids[..10], &ids[10..20]);
            if through_joint {
                builder.connect(parents, children).unwrap();
            } else {
                parents.iter().for_each(|&p| builder.connect(&[p], children).unwrap());
            }
            builder.connect(&[0, 20], &[10]).unwrap();
            Characteristics::of(&builder.build().unwrap())
        };
        assert_eq!(measure(true).edges, 101);
        assert_eq!(measure(true).edges, measure(false).edges);
        assert!((measure(true).density - measure(false).density).abs() < 1e-12);
        assert_eq!((measure(true).levels, measure(true).width), (2, 11));
    }

    #[test]
    fn one_task_is_a_chain() {
        let mut builder = Builder::new();
        builder.add("only", Vertex::TASK).unwrap();
        let measured = Characteristics::of(&builder.build().unwrap());
        assert_eq!((measured.parallelism, measured.density, measured.regularity), (0.0, 0.0, 1.0));
    }
}
