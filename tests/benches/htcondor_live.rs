//! Real workflows as sleep jobs on live HTCondor pools with stock timers, with dagfit off and on.
//!
//! As root: `make && cargo bench -p dagfit-tests --bench htcondor_live -- CORPUS [WORD...]`.
//! Every arm has a pool to itself, and 18 run side by side, which takes about 35 minutes. Words
//! such as `25.x equal` keep only the rows that hold them all.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread::sleep;
use std::time::Duration;

use dagfit::decide::{Change, Decision};
use dagfit::workflow::Workflow;
use dagfit_tests::htcondor::{Events, Pool, Version, wait_for};

const WORKFLOWS: [&str; 3] = [
    "1000genome/1000genome-chameleon-2ch-100k-001.json",
    "cycles/cycles-chameleon-1l-1c-9p-001.json",
    "srasearch/srasearch-chameleon-20a-002.json",
];

/// Runtimes are scaled so that each workflow's critical path takes this long at full speed.
const CRITICAL_PATH_SECONDS: f64 = 300.0;
const FULL_SPEED_MIPS: u32 = 3000;

/// With three arms each. More pools than that disturb each other on two cores.
const CASES_AT_ONCE: usize = 6;

/// Between the starts of two pools, so that their bursts of new jobs do not coincide.
const STAGGER: Duration = Duration::from_millis(3300);

#[derive(Clone, Copy)]
struct Machines {
    /// The number and the Mips of each group of slots.
    slots: &'static [(u32, u32)],
    /// Slots of one core are static.
    cores: u32,
}

const MACHINES: [(&str, Machines); 3] = [
    ("partitionable", Machines { slots: &[(4, FULL_SPEED_MIPS)], cores: 8 }),
    ("equal", Machines { slots: &[(32, FULL_SPEED_MIPS)], cores: 1 }),
    ("mixed", Machines { slots: &[(16, 1500), (16, FULL_SPEED_MIPS)], cores: 1 }),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Arm {
    Off,
    /// No dagfit and no cap, but no idle claims either: the part of any gain that needs no sizing.
    Control,
    On,
}

struct Measured {
    makespan: u64,
    claimed: u64,
    peak: usize,
    decision: Option<Decision>,
}

fn main() {
    let mut arguments = std::env::args().skip(1).filter(|word| word != "--bench");
    let corpus = PathBuf::from(arguments.next().expect("usage: htcondor_live CORPUS [WORD...]"));
    let words: Vec<_> = arguments.collect();
    let dags = WORKFLOWS.map(|file| as_dag(&corpus.join("wfformat").join(file)));
    println!(
        "| HTCondor | Workflow | Machines | Arm | Cap | Peak | Claimed slot-s | Makespan s | Against off | Predicted s | Error |"
    );
    println!("|---|---|---|---|---|---|---|---|---|---|---|");
    let mut cases = Vec::new();
    for version in Version::ALL.into_iter().rev() {
        for (kind, machines) in MACHINES {
            for (file, dag) in WORKFLOWS.iter().zip(&dags) {
                let label = format!("{version} | {} | {kind}", file.split('/').next().unwrap());
                cases.push((label, version, machines, dag));
            }
        }
    }
    cases.retain(|(label, ..)| words.iter().all(|word| label.contains(word)));
    let cases = Mutex::new(cases.into_iter());
    let next = || cases.lock().unwrap().next();
    std::thread::scope(|scope| {
        for _ in 0..CASES_AT_ONCE {
            scope.spawn(|| {
                while let Some((label, version, machines, dag)) = next() {
                    print_rows(&label, &compare(version, machines, dag));
                }
            });
            sleep(STAGGER * 3);
        }
    });
}

fn compare(version: Version, machines: Machines, dag: &str) -> [(Arm, Measured); 3] {
    std::thread::scope(|scope| {
        let start = |arm| {
            let running = scope.spawn(move || (arm, run(version, machines, arm, dag)));
            sleep(STAGGER);
            running
        };
        [Arm::Off, Arm::Control, Arm::On].map(start).map(|running| running.join().unwrap())
    })
}

/// The workflow as a DAG file, with its scaled runtimes as hints.
fn as_dag(path: &Path) -> String {
    let workflow: Workflow = dagfit::formats::submission(path).unwrap().workflow.unwrap();
    let seconds: Vec<f64> = workflow.vertices().iter().map(|v| v.runtime.unwrap().0).collect();
    let critical_path = workflow.bottom_levels(&seconds).into_iter().fold(0.0, f64::max);
    let mut dag = String::new();
    for task in workflow.tasks() {
        let name = workflow.name(task);
        let scaled = seconds[task as usize] * CRITICAL_PATH_SECONDS / critical_path;
        writeln!(dag, "JOB {name} job.sub\nVARS {name} seconds=\"{}\"", scaled.round().max(1.0))
            .unwrap();
        for &parent in workflow.parents(task) {
            writeln!(dag, "PARENT {} CHILD {name}", workflow.name(parent)).unwrap();
        }
    }
    dag
}

fn run(version: Version, Machines { slots, cores }: Machines, arm: Arm, dag: &str) -> Measured {
    let class = |&(nodes, mips): &(u32, u32)| {
        let speed = f64::from(mips) / f64::from(FULL_SPEED_MIPS);
        format!(
            "[[class]]\nname = '{mips}'\nnodes = {nodes}\ncores = {cores}\n\
             mips = {mips}\nspeed = {speed:?}\n"
        )
    };
    let speeds: Vec<_> = slots.iter().map(|(count, mips)| format!("{count}x{mips}")).collect();
    let pool = Pool::builder(version).stock_timers().speeds(&speeds.join(" "));
    let pool = if cores == 1 { pool.static_slots() } else { pool.cores(cores) };
    let pool = match arm {
        Arm::Off => pool.without_dagfit(),
        Arm::Control => pool.without_dagfit().config("DAGMAN_HOLD_CLAIM_TIME = 0"),
        Arm::On => pool
            .policy(&slots.iter().map(class).fold("mode = 'enforce'\n".to_owned(), |a, b| a + &b)),
    };
    let pool = pool.start();
    // A pool that has just started holds back its second negotiation; one in service would not.
    sleep(Duration::from_secs(25));

    let user = pool.user();
    user.write("job.sh", format!("#!/bin/sh\nexec sleep $(($1 * {FULL_SPEED_MIPS} / $2))\n"));
    user.write(
        "job.sub",
        "executable = job.sh\narguments = $(seconds) $$(Mips)\n+DagfitRuntime = $(seconds)\n\
         should_transfer_files = no\nqueue\n",
    );
    user.write("w.dag", dag);
    let dag = user.submit_dag(&["w.dag"]);
    while !user.read("w.dag.dagman.log").contains("Job terminated") {
        sleep(Duration::from_secs(5));
    }
    let events = dag.complete().events();
    let claimed = wait_for("the last claim to end", || pool.claimed_seconds());
    let began = Events::parse(&user.read("w.dag.dagman.log")).runs[0].start;
    Measured {
        makespan: events.runs.iter().filter_map(|run| run.end).max().unwrap() - began,
        claimed,
        peak: events.peak,
        decision: (arm == Arm::On).then(|| dag.record().decision),
    }
}

fn print_rows(label: &str, arms: &[(Arm, Measured); 3]) {
    let [(_, off), _, (_, on)] = arms;
    let _together = std::io::stdout().lock();
    let decision = on.decision.as_ref().unwrap();
    let is_cap =
        |change: &&Change| ["concurrency limit", "MaxJobs"].contains(&&*change.field.to_string());
    let percent = |value: f64, base: u64| format!("{:+.1}%", (value / base as f64 - 1.0) * 100.0);
    for (arm, Measured { makespan, claimed, peak, .. }) in arms {
        let (cap, predicted) = match arm {
            Arm::Off => (None, decision.baseline_seconds),
            Arm::Control => (None, None),
            Arm::On => (decision.changes.iter().find(is_cap), decision.predicted_seconds),
        };
        let cap = cap.map_or("none", |change| &change.after);
        let forecast =
            predicted.map_or(" | ".into(), |p| format!("{:.0} | {}", p.0, percent(p.0, *makespan)));
        let (arm, change) =
            (format!("{arm:?}").to_lowercase(), percent(*makespan as f64, off.makespan));
        println!(
            "| {label} | {arm} | {cap} | {peak} | {claimed} | {makespan} | {change} | {forecast} |"
        );
    }
}
