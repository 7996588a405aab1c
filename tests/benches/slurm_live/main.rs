//! Real workflow shapes as sleep jobs under Makeflow on a live Slurm, with dagfit off and on.
//!
//! As root: `make && cargo bench -p dagfit-tests --bench slurm_live -- CORPUS [REPEATS [WORD...]]`.
//! CORPUS holds WfCommons' instances in `wfformat/APPLICATION/`. Each set has one instance of each
//! application. Words such as `widest mixed` keep only those runs.

mod report;
mod run;
mod shape;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use dagfit_tests::slurm::Cluster;
use run::Run;
use shape::{MOST_NODES, Shape};

/// Lets the steps of one round wind down before the next starts.
const SETTLE: Duration = Duration::from_secs(5);

const CLASSES: [&str; 3] = ["slow", "mid", "fast"];
const EQUAL: [f64; 3] = [1.0; 3];
const MACHINES: [(&str, [f64; 3]); 2] = [("equal", EQUAL), ("mixed", [1.0, 1.3, 1.6])];

/// Picks from the instances of one application.
type Pick = fn(&[Shape]) -> Option<&Shape>;

const SETS: [(&str, Pick); 3] = [
    ("narrowest", |all| all.iter().filter(|s| s.cores == 1).min_by_key(|s| s.width)),
    ("widest", |all| all.iter().filter(|s| s.cores == 1).max_by_key(|s| s.width)),
    ("multicore", |all| all.iter().filter(|s| s.cores > 1).max_by_key(|s| s.width)),
];

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let corpus = PathBuf::from(arguments.next().expect("no CORPUS was named"));
    let repeats = arguments.next().map_or(3, |count| count.parse().expect("REPEATS is a count"));
    let words: Vec<_> = arguments.collect();
    let applications = files_in(&corpus.join("wfformat"))
        .into_iter()
        .filter(|folder| folder.is_dir() && !folder.ends_with("helloworld"));
    let instances: Vec<Vec<Shape>> = applications.map(|folder| shapes_in(&folder)).collect();

    predict(&instances.iter().flatten().collect::<Vec<_>>());
    println!("\nTimes in seconds, off → on; each is from the median of {repeats} runs.");
    let mut costs = Vec::new();
    for (set, pick) in SETS {
        let shapes: Vec<_> = instances.iter().filter_map(|all| pick(all)).collect();
        let mut pools = MACHINES.to_vec();
        pools.retain(|(machines, _)| words.iter().all(|word| word == set || word == machines));
        if !pools.is_empty() && !shapes.is_empty() {
            println!("\nThe {set} instances:\n");
            costs.extend(measure(&shapes, &pools, repeats));
        }
    }
    println!("\nNode-seconds over all {} rows: {}", costs.len(), report::saving(&costs));
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn shapes_in(folder: &Path) -> Vec<Shape> {
    let is_instance = |path: &PathBuf| path.extension() == Some("json".as_ref());
    files_in(folder).into_iter().filter(is_instance).map(|path| Shape::read(&path)).collect()
}

/// Submits every instance and runs none, to show whether the sets are a fair sample.
fn predict(shapes: &[&Shape]) {
    let per_class = MOST_NODES.div_ceil(3);
    let cores = shapes.iter().map(|shape| shape.cores).max().unwrap_or(1);
    let builder = Cluster::builder().nodes_per_class(per_class).cpus_per_node(cores);
    let cluster = builder.policy(&policy("enforce", EQUAL, per_class)).queue_only().start();
    let costs: Vec<_> = shapes.iter().map(|shape| shape.predicted_cost(&cluster, EQUAL)).collect();
    println!("Predicted node-seconds of all {} instances, on equal machines:", costs.len());
    println!("{}", report::saving(&costs));
}

/// Prints a table, and returns the node-seconds of each row, off and on.
fn measure(shapes: &[&Shape], pools: &[(&str, [f64; 3])], repeats: u32) -> Vec<[f64; 2]> {
    let per_class = shapes.iter().map(|shape| shape.nodes().div_ceil(3)).max().unwrap_or(1);
    // With CPUs for each workflow on every node, none waits for another.
    let cpus = shapes.iter().map(|shape| shape.cores).sum();
    let cluster = Cluster::builder().nodes_per_class(per_class).cpus_per_node(cpus).start();
    report::header();
    let mut costs = Vec::new();
    for &(machines, speeds) in pools {
        let mut rounds = [Vec::new(), Vec::new()];
        for _ in 0..repeats {
            for (mode, rounds) in ["observe", "enforce"].into_iter().zip(&mut rounds) {
                cluster.set_policy(&policy(mode, speeds, per_class));
                thread::sleep(SETTLE);
                rounds.push(run_each(shapes, &cluster, speeds));
            }
        }
        let cautious: Vec<_> =
            shapes.iter().map(|shape| shape.nodes_for_any_order(&cluster, speeds)).collect();
        costs.extend(report::rows(machines, shapes, &rounds, &cautious));
    }
    costs
}

/// Starting hundreds of tasks takes all of this machine's cores, so the jobs that do so run alone.
fn run_each(shapes: &[&Shape], cluster: &Cluster, speeds: [f64; 3]) -> Vec<Run> {
    let mut runs = Vec::new();
    for together in shapes.chunk_by(|a, b| a.cores == 1 && b.cores == 1) {
        let jobs: Vec<_> = together.iter().map(|shape| shape.submit(cluster, speeds)).collect();
        runs.extend(jobs.iter().map(|(user, job)| Run::of(user, job)));
    }
    runs
}

fn policy(mode: &str, speeds: [f64; 3], per_class: u32) -> String {
    let mut policy = format!("mode = \"{mode}\"\n");
    for (name, speed) in CLASSES.into_iter().zip(speeds) {
        _ = writeln!(policy, "[[class]]\nname = \"{name}\"\nfeature = \"{name}\"");
        _ = writeln!(policy, "nodes = {per_class}\nspeed = {speed:?}");
    }
    policy
}
