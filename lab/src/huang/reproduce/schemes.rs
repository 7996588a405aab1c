//! Chapter IV: MCP and greedy, each on the whole universe, the top hosts and a virtual grid.

use dagfit::predict::model::Heuristic;
use dagfit::units::Seconds;
use dagfit::workflow::{Levels, Workflow};

use super::Setup;
use crate::huang::curve::graph_of;
use crate::huang::generate::{Montage, RandomDag, Universe};
use crate::plot::{Chart, Scale, Series};
use crate::report::{Report, Table, Value, mean};
use crate::schedule::heuristic::{Platform, Scheduler};

const CLUSTERS: u32 = 1000;
/// The floor in the vgDL of Figure IV-4.
const VIRTUAL_GRID_GHZ: f64 = 3.0;
const MONTAGE_CCRS: [f64; 5] = [0.1, 0.5, 1.0, 2.0, 10.0];

/// Table IV-1.
const SCHEMES: [&str; 6] =
    ["MCP universe", "MCP top", "MCP VG", "greedy universe", "greedy top", "greedy VG"];

/// A characteristic, its values, and how to set it.
type Sweep = (&'static str, &'static [f64], fn(&mut RandomDag, f64));

/// Table IV-3.
const SWEEPS: [Sweep; 6] = [
    ("tasks", &[44.0, 447.0, 4469.0, 8938.0], |dag, value| dag.tasks = value as u32),
    ("CCR", &[0.1, 0.2, 1.0, 2.0, 10.0], |dag, value| dag.ccr = value),
    ("parallelism", &[0.1, 0.2, 0.5, 0.8, 1.0], |dag, value| dag.parallelism = value),
    ("density", &[0.1, 0.2, 0.5, 0.8, 1.0], |dag, value| dag.density = value),
    ("regularity", &[0.1, 0.2, 0.5, 0.8, 1.0], |dag, value| dag.regularity = value),
    ("mean cost", &[1.0, 5.0, 40.0, 100.0], |dag, value| dag.mean_runtime = Seconds(value)),
];

#[derive(Clone, Copy, Debug)]
struct Run {
    hosts: u32,
    makespan: f64,
    scheduling: f64,
}

impl Run {
    fn turn_around(&self) -> f64 {
        self.makespan + self.scheduling
    }
}

struct World {
    universe: Universe,
    whole: Platform,
}

impl World {
    fn new(clusters: u32, seed: u64) -> Self {
        let universe = Universe::generate(clusters, seed);
        Self { whole: universe.platform(&universe.whole()), universe }
    }

    /// In the order of [`SCHEMES`]. Both selections ask for the DAG's width.
    fn run(&self, workflow: &Workflow) -> [Run; 6] {
        let (graph, width) = (graph_of(workflow), Levels::of(workflow).width());
        let top = self.universe.platform(&self.universe.top_hosts(width));
        let tight = self.universe.platform(&self.universe.tight_bag(VIRTUAL_GRID_GHZ, width));
        std::array::from_fn(|scheme| {
            let heuristic = [Heuristic::Mcp, Heuristic::Greedy][scheme / 3];
            let platform = [&self.whole, &top, &tight][scheme % 3];
            Run {
                hosts: platform.hosts(),
                makespan: heuristic.schedule(&graph, platform).makespan().0,
                scheduling: heuristic.scheduling_time(&graph, platform.hosts()).0,
            }
        })
    }
}

pub fn schemes(setup: &Setup) -> Report {
    let world = World::new(CLUSTERS, setup.seed);
    let ccrs: Vec<_> = [None].into_iter().chain(MONTAGE_CCRS.map(Some)).collect();
    let runs = setup.workers.map(&ccrs, |&ccr| world.run(&Montage::LARGE.generate(ccr)));
    let (actual, by_ccr) = (&runs[0], &runs[1..]);
    Report {
        tables: vec![in_detail(actual), montage_by_ccr(by_ccr), random_dags(setup, &world)],
        plots: vec![("figure-iv-5".into(), bars(actual)), ("figure-iv-8".into(), lines(by_ccr))],
    }
}

fn in_detail(runs: &[Run; 6]) -> Table {
    let columns = ["Scheme", "Hosts", "Makespan (s)", "Scheduling (s)", "Turn-around (s)"];
    let mut table = Table::new("Figure IV-5: Montage with its own file sizes", columns);
    for (scheme, run) in SCHEMES.iter().zip(runs) {
        let times = [run.makespan, run.scheduling, run.turn_around()].map(|s| Value::Number(s, 1));
        table.row([Value::text(scheme), Value::count(run.hosts as usize)].into_iter().chain(times));
    }
    table
}

fn montage_by_ccr(by_ccr: &[[Run; 6]]) -> Table {
    let title = "Figures IV-6 and IV-8: Montage's turn-around in seconds, by CCR";
    let mut table = Table::new(title, ["CCR"].iter().chain(&SCHEMES));
    for (ccr, runs) in MONTAGE_CCRS.into_iter().zip(by_ccr) {
        let times = runs.map(|run| Value::Number(run.turn_around(), 0));
        table.row([Value::Number(ccr, 1)].into_iter().chain(times));
    }
    table
}

fn random_dags(setup: &Setup, world: &World) -> Table {
    let mut rows = Vec::new();
    for (name, values, set) in SWEEPS {
        for &value in values {
            let mut dag = RandomDag::default();
            set(&mut dag, value);
            // Each sweep passes through the default DAG, which needs only one row.
            let is_default = dag == RandomDag::default();
            if dag.tasks <= setup.max_tasks && (!is_default || name == SWEEPS[0].0) {
                rows.push((format!("{name} {value}"), dag));
            }
        }
    }
    let times = setup.workers.map(&rows, |(_, dag)| {
        let seeds = (0..setup.instances).map(|n| setup.fresh_seed().wrapping_add(n.into()));
        let workflows = seeds.map(|seed| dag.generate(seed).expect("Table IV-3's DAGs are small"));
        let runs: Vec<_> = workflows.map(|workflow| world.run(&workflow)).collect();
        std::array::from_fn(|scheme| mean(runs.iter().map(|run| run[scheme].turn_around())))
    });
    let title = "Figures IV-9 to IV-14: turn-around of random DAGs, against greedy on the VG";
    let mut table = Table::new(title, ["DAG"].iter().chain(&SCHEMES[..5]));
    for ((name, _), [others @ .., greedy_vg]) in rows.iter().zip::<Vec<[f64; 6]>>(times) {
        let ratios = others.map(|seconds| Value::Number(seconds / greedy_vg, 2));
        table.row([Value::text(name)].into_iter().chain(ratios));
    }
    table
}

fn bars(runs: &[Run; 6]) -> String {
    let parts = [
        ("makespan".into(), runs.map(|run| run.makespan).to_vec()),
        ("scheduling".into(), runs.map(|run| run.scheduling).to_vec()),
    ];
    let title = "Figure IV-5: Montage with its own file sizes";
    Chart { title, x: Scale::Linear("scheme"), y: Scale::Linear("turn-around (s)") }
        .bars(&SCHEMES.map(String::from), &parts)
}

fn lines(by_ccr: &[[Run; 6]]) -> String {
    let series = |(scheme, name): (usize, &str)| {
        let ratios = by_ccr.iter().map(|runs| runs[scheme].turn_around() / runs[0].turn_around());
        (name.to_owned(), MONTAGE_CCRS.into_iter().zip(ratios).collect())
    };
    let series: Vec<Series> = SCHEMES.into_iter().enumerate().map(series).collect();
    let (title, y) =
        ("Figure IV-8: Montage by CCR", Scale::Log("turn-around against MCP universe"));
    Chart { title, x: Scale::Log("CCR"), y }.lines(&series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_virtual_grid_spares_greedy_the_slow_links() {
        let workflow = RandomDag { tasks: 400, ..RandomDag::default() }.generate(1).unwrap();
        let [mcp_universe, _, mcp_vg, greedy_universe, _, greedy_vg] =
            World::new(60, 1).run(&workflow);
        assert!(greedy_vg.makespan < greedy_universe.makespan / 2.0);
        assert!(mcp_vg.hosts <= 30 && mcp_vg.scheduling < mcp_universe.scheduling / 10.0);
    }
}
