//! How each task runner turns an allocation into machines and a dispatcher for the simulator.

use crate::decide::Cause;
use crate::request::layout::Layout;
use crate::request::slurm::{Farm, Packing, Runner, SlurmRequest};
use crate::schedule::dispatch::{Dispatcher, Division, Hosts, Pool, Setup};
use crate::site::NodeClass;
use crate::units::{Bytes, Cores, Seconds, Slots};
use crate::wire::profile::Veto;
use crate::workflow::{Demand, Workflow};

/// The least memory, and the least disk, that a node is taken to have for a core when nobody says.
const LEAST_PER_CORE: Bytes = Bytes(1 << 30);

/// A runner at work in an allocation of some shape.
#[derive(Clone, Copy)]
pub(super) struct Allocation<'a> {
    farm: Farm,
    layout: Layout,
    request: &'a SlurmRequest,
    /// The most that any task asks for, apart from those that take a whole worker.
    largest: Demand,
    /// Whether to assume the least where it is not known how many tasks a host holds.
    assumes_least: bool,
    /// The class of the nodes, if the job has them to itself.
    whole_node: Option<&'a NodeClass>,
}

impl<'a> Allocation<'a> {
    pub fn new(
        farm: Farm,
        layout: Layout,
        request: &'a SlurmRequest,
        workflow: &Workflow,
    ) -> Result<Self, Veto> {
        let counts_nodes = farm.runner == Runner::Launcher
            || matches!(farm.packing, Packing::OnePerNode | Packing::WorkerPerNode { .. });
        if counts_nodes && layout.per_node.is_none() {
            let why = "the runner counts nodes, and the request does not fill several alike";
            let advice = Some("give --nodes and --ntasks-per-node".into());
            return Err(Veto { advice, ..Veto::new(Cause::CannotCap, why) });
        }
        let demands = workflow.tasks().map(|id| workflow.vertex(id).demand);
        let stated = demands.filter(|&demand| demand.cores != Demand::WHOLE_HOST.cores);
        let largest = stated.reduce(Demand::covering);
        // Tasks that each take a whole worker leave nothing in doubt.
        let (assumes_least, largest) = (largest.is_some(), largest.unwrap_or(Demand::ONE_CORE));
        Ok(Self { farm, layout, request, largest, assumes_least, whole_node: None })
    }

    /// The same if only the limits that are known ever bind.
    pub fn at_its_roomiest(self) -> Self {
        Self { assumes_least: false, ..self }
    }

    /// The same on nodes of `class`, which only matters to a job that gets whole nodes.
    pub fn on(self, class: &'a NodeClass) -> Self {
        Self { whole_node: self.layout.exclusive.then_some(class), ..self }
    }

    pub fn least_size(&self) -> Slots {
        Slots(self.farm.reserved_tasks.0 + 1)
    }

    pub fn farm(&self) -> Farm {
        self.farm
    }

    pub fn setup(&self, size: Slots) -> Setup {
        let dispatcher =
            Dispatcher { dealt_in_turn: self.farm.dealt_in_turn, ..delays(self.farm.runner) };
        Setup { pool: self.pool(self.layout.resized(size)), dispatcher }
    }

    fn pool(&self, layout: Layout) -> Pool {
        let workers = Slots(layout.tasks.0.saturating_sub(self.farm.reserved_tasks.0));
        let nodes = layout.nodes.map_or(1, |nodes| nodes.0);
        let per_node = layout.fullest_node().unwrap_or(layout.tasks);
        match self.farm.packing {
            Packing::OnePerTask => Pool::of_slots(workers),
            Packing::OnePerNode => Pool::of_slots(Slots(nodes)),
            Packing::Worker { cores, memory } => {
                let cores = cores.unwrap_or(layout.cpus_per_task);
                let of_node = layout.memory_of(per_node, self.request);
                let share = of_node.map(|memory| Bytes(memory.0 / u64::from(per_node.0)));
                Pool::of(self.hosts(workers.0, cores, memory.or(share)))
            }
            Packing::WorkerPerNode { cores, memory } => {
                let (node_cores, node_memory) = self.node(&layout, per_node);
                Pool::of(self.hosts(nodes, cores.unwrap_or(node_cores), memory.or(node_memory)))
            }
            Packing::OnePerTaskWithinNode if self.largest == Demand::ONE_CORE => {
                Pool::of_slots(workers)
            }
            Packing::OnePerTaskWithinNode => {
                let (cores, memory) = self.node(&layout, per_node);
                let node =
                    |count, slots| Hosts { slots: Some(slots), ..self.hosts(count, cores, memory) };
                let beside_master = Slots(per_node.0.saturating_sub(self.farm.reserved_tasks.0));
                let mut groups = vec![node(1, beside_master), node(nodes - 1, per_node)];
                groups.retain(|hosts| hosts.count > 0 && hosts.slots > Some(Slots(0)));
                Pool { groups, cap: Some(workers) }
            }
        }
    }

    /// What the job has of a node with so many tasks.
    fn node(&self, layout: &Layout, tasks: Slots) -> (Cores, Option<Bytes>) {
        let whole = self.whole_node.filter(|_| layout.nodes.is_some());
        let cores = whole.and_then(|class| class.cores).unwrap_or(layout.cores_of(tasks));
        (cores, layout.memory_of(tasks, self.request).or(whole.and_then(|class| class.memory)))
    }

    fn hosts(&self, count: u32, cores: Cores, memory: Option<Bytes>) -> Hosts {
        let Demand { memory_mib, disk_mib, .. } = self.largest;
        let may_hold_less = self.assumes_least && cores > Cores(1);
        let limit = |stated: Option<Bytes>, needed_mib: u32| {
            let assumed = Bytes(LEAST_PER_CORE.0.saturating_mul(cores.0.into()));
            let least = assumed.max(Bytes::from_mebibytes(needed_mib.into()));
            stated.or(may_hold_less.then_some(least)).filter(|_| needed_mib > 0)
        };
        let (memory, disk) = (limit(memory, memory_mib), limit(self.farm.worker_disk, disk_mib));
        let division = match self.farm.worker_disk {
            _ if !may_hold_less || self.farm.runner != Runner::Makeflow => Division::AsAsked,
            Some(_) => Division::Equal,
            // A worker that offers all of its free disk has less as soon as anything is written.
            None => Division::Short,
        };
        Hosts { count, slots: None, cores: Some(cores), memory, disk, speed: 1.0, division }
    }
}

/// Each runner's delays. `docs/slurm-measured.md` says where the figures come from.
fn delays(runner: Runner) -> Dispatcher {
    let (startup, start_delay, start_interval) = match runner {
        Runner::Makeflow => (1.0, 0.02, 0.005),
        Runner::Disbatch => (1.0, 0.02, 0.0),
        // Each task is a job step.
        Runner::GnuParallel | Runner::SrunLoop => (0.2, 0.1, 0.005),
        Runner::PegasusMpiCluster | Runner::Launcher | Runner::Declared => (0.0, 0.0, 0.0),
    };
    Dispatcher {
        startup: Seconds(startup),
        start_delay: Seconds(start_delay),
        start_interval: Seconds(start_interval),
        ..Dispatcher::IDEAL
    }
}
