//! Real workflow shapes as sleep jobs under Makeflow on a live Slurm, with dagfit off and on.
//!
//! As root: `make && cargo bench -p dagfit-tests --bench slurm_live -- CORPUS [REPEATS [WORD...]]`.
//! CORPUS holds WfCommons' instances in `wfformat/APPLICATION/`. The sets are `narrowest` and
//! `widest`: that instance of each application, among those that the test bed can hold. Each job
//! asks for its width in nodes. Words such as `widest mixed` keep only those runs.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use dagfit::workflow::{Levels, VertexId, Workflow};
use dagfit_tests::slurm::{Cluster, Job, User};

/// The most nodes that the test bed has.
const MOST_NODES: u32 = 96;
/// All nodes share this machine's cores, so one job's workers start before the next job comes.
const LAUNCH_PER_NODE: Duration = Duration::from_millis(60);
/// Lets the steps of one round wind down before the next starts.
const SETTLE: Duration = Duration::from_secs(5);
/// Every workflow's runtimes are scaled so that its critical path takes this long at speed 1.
const CRITICAL_PATH_SECONDS: f64 = 60.0;

const CLASSES: [&str; 3] = ["slow", "mid", "fast"];
const MACHINES: [(&str, [f64; 3]); 2] = [("equal", [1.0; 3]), ("mixed", [1.0, 1.3, 1.6])];

struct Shape {
    name: String,
    width: u32,
    workflow: Workflow,
    seconds: Vec<f64>,
}

/// What one job came to.
#[derive(Clone, Copy)]
struct Run {
    nodes: u32,
    makespan: f64,
    peak: i32,
    predicted: f64,
}

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let corpus = PathBuf::from(arguments.next().expect("usage: slurm_live CORPUS [REPEATS]"));
    let repeats = arguments.next().map_or(3, |count| count.parse().expect("REPEATS is a count"));
    let words: Vec<_> = arguments.collect();
    let applications = files_in(&corpus.join("wfformat"))
        .into_iter()
        .filter(|folder| folder.is_dir() && !folder.ends_with("helloworld"));
    let instances: Vec<Vec<Shape>> = applications.map(|folder| Shape::all_in(&folder)).collect();
    let narrowest = instances.iter().filter_map(|all| all.iter().min_by_key(|shape| shape.width));
    let widest = instances.iter().filter_map(|all| all.iter().max_by_key(|shape| shape.width));

    println!("Times in seconds, off → on; each is from the median of {repeats} runs.");
    for (set, shapes) in
        [("narrowest", narrowest.collect::<Vec<_>>()), ("widest", widest.collect())]
    {
        let mut pools = MACHINES.to_vec();
        pools.retain(|(machines, _)| words.iter().all(|word| word == set || word == machines));
        if !pools.is_empty() {
            println!("\nThe {set} instances:\n");
            measure(&shapes, &pools, repeats);
        }
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn measure(shapes: &[&Shape], pools: &[(&str, [f64; 3])], repeats: u32) {
    let per_class = shapes.iter().map(|shape| shape.width.div_ceil(3)).max().unwrap_or(1);
    // With a CPU for each workflow on every node, all run side by side and none waits.
    let builder = Cluster::builder().nodes_per_class(per_class).cpus_per_node(shapes.len() as u32);
    let cluster = builder.start();
    let columns = "Machines | Workflow | Nodes | Any order | Peak | Makespan | Slowdown | Spread";
    println!("| {columns} | Node-seconds | Predicted | Error |\n|{}", "---|".repeat(11));
    for &(machines, speeds) in pools {
        let mut rounds = [Vec::new(), Vec::new()];
        for _ in 0..repeats {
            for (mode, rounds) in ["observe", "enforce"].into_iter().zip(&mut rounds) {
                cluster.set_policy(&policy(mode, speeds, per_class));
                thread::sleep(SETTLE);
                let jobs: Vec<_> =
                    shapes.iter().map(|shape| shape.submit(&cluster, speeds)).collect();
                rounds.push(jobs.iter().map(|(user, job)| Run::of(user, job)).collect());
            }
        }
        let cautious: Vec<_> =
            shapes.iter().map(|shape| shape.nodes_for_any_order(&cluster, speeds)).collect();
        report(machines, shapes, &rounds, &cautious);
    }
}

fn policy(mode: &str, speeds: [f64; 3], per_class: u32) -> String {
    let mut policy = format!("mode = \"{mode}\"\n");
    for (name, speed) in CLASSES.into_iter().zip(speeds) {
        _ = writeln!(policy, "[[class]]\nname = \"{name}\"\nfeature = \"{name}\"");
        _ = writeln!(policy, "nodes = {per_class}\nspeed = {speed:?}");
    }
    policy
}

fn report(machines: &str, shapes: &[&Shape], rounds: &[Vec<Vec<Run>>; 2], cautious: &[u32]) {
    let percent = |value: f64, of: f64| format!("{:+.1}%", (value / of - 1.0) * 100.0);
    let (mut nodes, mut totals, mut log_ratios) = ([0; 2], [0.0; 2], 0.0);
    for (index, shape) in shapes.iter().enumerate() {
        let mut spread = 1f64;
        let [off, on] = rounds.each_ref().map(|rounds| {
            let mut runs: Vec<_> = rounds.iter().map(|round| round[index]).collect();
            runs.sort_by(|a, b| a.makespan.total_cmp(&b.makespan));
            spread = spread.max(runs[runs.len() - 1].makespan / runs[0].makespan);
            runs[runs.len() / 2]
        });
        let costs = [off, on].map(|run| f64::from(run.nodes) * run.makespan);
        nodes = [nodes[0] + off.nodes, nodes[1] + on.nodes];
        totals = [totals[0] + costs[0], totals[1] + costs[1]];
        log_ratios += (costs[1] / costs[0]).ln();
        let cells = [
            format!("{} → {}", off.nodes, on.nodes),
            cautious[index].to_string(),
            format!("{} → {}", off.peak, on.peak),
            format!("{:.1} → {:.1}", off.makespan, on.makespan),
            percent(on.makespan, off.makespan),
            format!("{:.1}%", (spread - 1.0) * 100.0),
            format!("{:.0} → {:.0}", costs[0], costs[1]),
            format!("{:.1}", on.predicted),
            percent(on.predicted, on.makespan),
        ];
        println!("| {machines} | {} | {} |", shape.name, cells.join(" | "));
    }
    let [off, on] = totals;
    let nodes = format!("{} → {} | {}", nodes[0], nodes[1], cautious.iter().sum::<u32>());
    let cost = format!("{off:.0} → {on:.0} ({})", percent(on, off));
    println!("| {machines} | sum | {nodes} | | | | | {cost} | | |");
    let typical = percent((log_ratios / shapes.len() as f64).exp(), 1.0);
    println!("| {machines} | geometric mean | | | | | | | {typical} | | |");
}

impl Shape {
    /// The instances that the test bed can hold.
    fn all_in(folder: &Path) -> Vec<Self> {
        let files =
            files_in(folder).into_iter().filter(|path| path.extension() == Some("json".as_ref()));
        files.map(|path| Self::read(&path)).filter(|shape| shape.width <= MOST_NODES).collect()
    }

    fn read(path: &Path) -> Self {
        let read = dagfit::read::submission(path);
        let workflow = read.unwrap_or_else(|error| panic!("{error}")).workflow.unwrap();
        let real = workflow.vertices().iter().map(|vertex| vertex.runtime.unwrap_or_default().0);
        let real: Vec<_> = real.collect();
        let longest = workflow.bottom_levels(&real).into_iter().fold(0.0, f64::max);
        let seconds = real.iter().map(|real| real * CRITICAL_PATH_SECONDS / longest).collect();
        let name = path.file_stem().unwrap().to_string_lossy().replace("-chameleon", "");
        Self { name, width: Levels::of(&workflow).width(), workflow, seconds }
    }

    fn submit<'a>(&self, cluster: &'a Cluster, speeds: [f64; 3]) -> (User<'a>, Job<'a>) {
        let user = self.write(cluster, speeds);
        let job = user.sbatch(&["job.sh"]);
        thread::sleep(LAUNCH_PER_NODE * self.width);
        (user, job)
    }

    /// The size of a job that is held, not run. Its login shell could find any build of Makeflow.
    fn nodes_for_any_order(&self, cluster: &Cluster, speeds: [f64; 3]) -> u32 {
        let user = self.write(cluster, speeds);
        user.write("job.sh", user.read("job.sh").replace("#!/bin/bash", "#!/bin/bash -l"));
        user.sbatch(&["--hold", "job.sh"]).nodes()
    }

    fn write<'a>(&self, cluster: &'a Cluster, speeds: [f64; 3]) -> User<'a> {
        let user = cluster.user();
        let (mut rules, mut table, home) = (String::new(), String::new(), user.home().display());
        for task in self.workflow.tasks() {
            let file = |id: &VertexId| format!(" t{id}");
            let inputs: String = self.workflow.parents(task).iter().map(file).collect();
            let seconds = self.seconds[task as usize];
            let [slow, mid, fast] = speeds.map(|speed| seconds / speed);
            _ = writeln!(
                rules,
                "t{task}:{inputs}\n\t{home}/task {slow:.3} {mid:.3} {fast:.3} >t{task}\n"
            );
            _ = writeln!(table, "t{task},{seconds:.3}");
        }
        user.write("flow.mf", rules);
        user.write("flow.mf.runtimes.csv", table);
        user.write("task", TASK);
        user.write_makeflow_job(&format!("-N{} -t20", self.width));
        let timed = user.read("job.sh").replace("srun ", "date +%s.%N >began\nsrun ");
        user.write("job.sh", timed + "date +%s.%N >ended\n");
        user
    }
}

/// Sleeps for its node's class, and prints when it began and ended.
const TASK: &str = "#!/bin/bash
case $SLURMD_NODENAME in mid*) shift ;; fast*) shift 2 ;; esac
began=$EPOCHREALTIME; sleep $1; echo $began $EPOCHREALTIME
";

impl Run {
    fn of(user: &User<'_>, job: &Job<'_>) -> Self {
        job.complete();
        let time = |text: &str| text.trim().parse::<f64>().unwrap();
        let outputs = (0..).map(|task| user.read(&format!("t{task}")));
        let mut events = Vec::new();
        for output in outputs.take_while(|output| !output.is_empty()) {
            events.extend(output.split(' ').map(time).zip([1, -1]));
        }
        assert_eq!(events.len(), 2 * user.read("flow.mf.runtimes.csv").lines().count());
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let running = events.iter().scan(0, |running, (_, step)| {
            *running += step;
            Some(*running)
        });
        Self {
            nodes: job.nodes(),
            makespan: time(&user.read("ended")) - time(&user.read("began")),
            peak: running.max().unwrap_or(0),
            predicted: job.record().decision.predicted_seconds.expect("the job was sized").0,
        }
    }
}
