//! Real workflow shapes as sleep jobs under Makeflow on a live Slurm, with dagfit off and on.
//!
//! As root: `make && cargo bench -p dagfit-tests --bench slurm_live -- CORPUS [REPEATS]`, where
//! CORPUS holds WfCommons' instances in `wfformat/`. Each job asks for its width in nodes.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use dagfit::workflow::{Levels, VertexId, Workflow};
use dagfit_tests::slurm::{Cluster, Job, User};

/// The smallest instance of each application that is no wider than the cluster.
const INSTANCES: [&str; 6] = [
    "1000genome/1000genome-chameleon-2ch-100k-001.json",
    "blast/blast-chameleon-small-001.json",
    "cycles/cycles-chameleon-1l-1c-9p-001.json",
    "epigenomics/epigenomics-chameleon-hep-1seq-100k-001.json",
    "montage/montage-chameleon-2mass-005d-001.json",
    "srasearch/srasearch-chameleon-10a-001.json",
];
const NODES_PER_CLASS: u32 = 16;
/// Every workflow's runtimes are scaled so that its critical path takes this long at speed 1.
const CRITICAL_PATH_SECONDS: f64 = 60.0;

const CLASSES: [&str; 3] = ["slow", "mid", "fast"];
const MACHINES: [(&str, [f64; 3]); 2] = [("equal", [1.0; 3]), ("mixed", [1.0, 1.3, 1.6])];

struct Shape {
    name: &'static str,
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
    let shapes = INSTANCES.map(|instance| Shape::read(&corpus, instance));
    // With a CPU for each workflow on every node, all run side by side and none waits.
    let cluster = Cluster::builder().nodes_per_class(NODES_PER_CLASS).cpus_per_node(6).start();

    println!("Times in seconds; each makespan is the median of {repeats} runs.\n");
    println!(
        "| Machines | Workflow | Nodes | Peak | Makespan | Slowdown | Node-seconds | Predicted | Error |"
    );
    println!("|---|---|---|---|---|---|---|---|---|");
    for (machines, speeds) in MACHINES {
        let mut rounds = [Vec::new(), Vec::new()];
        for _ in 0..repeats {
            for (mode, rounds) in ["observe", "enforce"].into_iter().zip(&mut rounds) {
                cluster.set_policy(&policy(mode, speeds));
                let jobs = shapes.each_ref().map(|shape| shape.submit(&cluster, speeds));
                rounds.push(jobs.map(|(user, job)| Run::of(&user, &job)));
            }
        }
        report(machines, &shapes, &rounds);
    }
}

fn policy(mode: &str, speeds: [f64; 3]) -> String {
    let mut policy = format!("mode = \"{mode}\"\n");
    for (name, speed) in CLASSES.into_iter().zip(speeds) {
        _ = writeln!(policy, "[[class]]\nname = \"{name}\"\nfeature = \"{name}\"");
        _ = writeln!(policy, "nodes = {NODES_PER_CLASS}\nspeed = {speed:?}");
    }
    policy
}

fn report(machines: &str, shapes: &[Shape], rounds: &[Vec<[Run; 6]>; 2]) {
    let percent = |value: f64, of: f64| format!("{:+.1}%", (value / of - 1.0) * 100.0);
    let mut totals = [0.0; 2];
    for (index, shape) in shapes.iter().enumerate() {
        let [off, on] = rounds.each_ref().map(|rounds| {
            let mut runs: Vec<_> = rounds.iter().map(|round| round[index]).collect();
            runs.sort_by(|a, b| a.makespan.total_cmp(&b.makespan));
            runs[runs.len() / 2]
        });
        let costs = [off, on].map(|run| f64::from(run.nodes) * run.makespan);
        totals = [totals[0] + costs[0], totals[1] + costs[1]];
        let cells = [
            format!("{} → {}", off.nodes, on.nodes),
            format!("{} → {}", off.peak, on.peak),
            format!("{:.1} → {:.1}", off.makespan, on.makespan),
            percent(on.makespan, off.makespan),
            format!("{:.0} → {:.0}", costs[0], costs[1]),
            format!("{:.1}", on.predicted),
            percent(on.predicted, on.makespan),
        ];
        println!("| {machines} | {} | {} |", shape.name, cells.join(" | "));
    }
    let [off, on] = totals;
    println!("| {machines} | all | | | | | {off:.0} → {on:.0} ({}) | | |", percent(on, off));
}

impl Shape {
    fn read(corpus: &Path, instance: &'static str) -> Self {
        let read = dagfit::read::submission(corpus.join("wfformat").join(instance));
        let workflow = read.unwrap_or_else(|error| panic!("{error}")).workflow.unwrap();
        let real = workflow.vertices().iter().map(|vertex| vertex.runtime.unwrap_or_default().0);
        let real: Vec<_> = real.collect();
        let longest = workflow.bottom_levels(&real).into_iter().fold(0.0, f64::max);
        let seconds = real.iter().map(|real| real * CRITICAL_PATH_SECONDS / longest).collect();
        Self { name: instance.split('/').next().unwrap(), workflow, seconds }
    }

    fn submit<'a>(&self, cluster: &'a Cluster, speeds: [f64; 3]) -> (User<'a>, Job<'a>) {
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
        user.write_makeflow_job(&format!("-N{} -t20", Levels::of(&self.workflow).width()));
        let timed = user.read("job.sh").replace("srun ", "date +%s.%N >began\nsrun ");
        user.write("job.sh", timed + "date +%s.%N >ended\n");
        let job = user.sbatch(&["job.sh"]);
        (user, job)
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
