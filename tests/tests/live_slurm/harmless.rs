//! Jobs that a careless cut would harm, each beside itself without dagfit.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use dagfit_tests::slurm::referee::{
    Answers, Arm, Bed, Case, Harm, Site, Task, Verdict, side_by_side,
};

const STEP: &str = "srun --exact -N1 -n1";
const RUNTIMES: &str = "task,runtime\n*,24\n";
const LAUNCHER: &str = "export LAUNCHER_JOB_FILE=tasks\n$LAUNCHER_DIR/paramrun\n";

/// The tests take turns, since each needs idle nodes and a policy of its own.
fn bed(site: Site) -> MutexGuard<'static, Bed> {
    static BED: LazyLock<Mutex<Bed>> = LazyLock::new(|| Bed::start().into());
    let bed = BED.lock().unwrap_or_else(PoisonError::into_inner);
    bed.describe(site);
    bed
}

/// `request` starts with the partition. The tasks `t1`, `t2`, .. take 24 seconds each.
fn job(name: &str, request: &'static str, tasks: usize, body: &str) -> Case {
    let (partition, options) = request.split_once(' ').unwrap();
    let task = |number| Task { name: format!("t{number}"), seconds: 24.0, ..Task::default() };
    Case {
        name: name.into(),
        partition,
        header: vec![format!("{options} -t10")],
        body: body.into(),
        tasks: (1..=tasks).map(task).collect(),
        ..Case::default()
    }
}

/// A loop that starts each task with `srun`.
fn farm(name: &str, request: &'static str, tasks: usize, srun: &str) -> Case {
    let body = format!("for i in $(seq {tasks}); do {srun} ./task t$i & done\nwait\n");
    job(name, request, tasks, &body)
}

fn between(before: &str, case: Case, after: &str) -> Case {
    Case { body: format!("{before}\n{}{after}\n", case.body), ..case }
}

fn with_runtimes(case: Case) -> Case {
    Case { files: vec![("job.runtimes.csv", RUNTIMES.into())], ..case }
}

fn control() -> Case {
    farm("step-control", "plain -N4 --ntasks-per-node=4", 8, STEP)
}

/// Each case must run so many tasks at once without dagfit, which shows that it is the case meant.
#[track_caller]
fn assert_unharmed(cases: &[(Case, usize)]) {
    let bed = bed(Site::Undescribed);
    let fault = |case: &Case| {
        let verdict = Verdict::on(&bed, case);
        let at_once = cases.iter().find(|c| c.0.name == case.name).map(|c| &c.1);
        let is_meant = verdict.has_baseline(case) && verdict.without.at_once.get(&0) == at_once;
        (!is_meant || !verdict.harms.is_empty()).then(|| format!("{case}{verdict:?}\n\n"))
    };
    let faults = side_by_side(&Vec::from_iter(cases.iter().map(|c| &c.0)), fault);
    let faults: String = faults.into_iter().flatten().collect();
    assert!(faults.is_empty(), "{faults}");
}

fn answers<const N: usize>(site: Site, cases: [Case; N]) -> [Answers; N] {
    let bed = bed(site);
    bed.while_full(|| cases.map(|case| bed.answers(&case)))
}

#[track_caller]
fn nodes(answers: &Answers) -> u32 {
    answers.with.as_ref().unwrap().count("NumNodes").unwrap()
}

#[test]
fn a_plain_loop_of_steps_still_shrinks() {
    let Verdict { without, with, harms } = Verdict::on(&bed(Site::Undescribed), &control());
    assert_eq!((&*without.nodes, &*with.nodes), ("plain[1-4]", "plain[1-2]"));
    assert_eq!((with.at_once[&0], harms), (8, Vec::new()));
}

#[test]
fn steps_keep_their_cpus_memory_and_gres() {
    let small = |name, request, tasks, flag| {
        farm(name, request, tasks, &format!("srun --exact -n1 {flag}"))
    };
    let wide = |name, request, tasks, flag| farm(name, request, tasks, &format!("{STEP} {flag}"));
    let by_variable = small("step-cpus-env", "big -N1 -n16", 4, "");
    assert_unharmed(&[
        (between("export SRUN_CPUS_PER_TASK=4", by_variable, ""), 4),
        (small("step-memory", "big -N1 -n16 --mem-per-cpu=100M", 4, "--mem=400M"), 4),
        (small("step-memory-c", "big -N1 -n16 --mem-per-cpu=100M", 3, "--mem=500M"), 3),
        (small("step-memory-e", "big -N1 -n16", 3, "--mem=500M"), 3),
        (wide("step-gpu", "big -N4 --ntasks-per-node=8 --gres=gpu:2", 8, "--gres=gpu:1"), 8),
        (wide("step-gres", "gpu -N4 --ntasks-per-node=4 --gres=gpu:4", 4, ""), 4),
        (wide("step-mem", "plain -N4 --ntasks-per-node=4 --mem=2000", 8, "--mem=1000"), 8),
        (wide("step-defmem", "defmem -N4 --ntasks-per-node=4", 4, ""), 4),
    ]);
}

/// Slurm 22.05 stalls some steps on these nodes even without dagfit, so the size is checked too.
#[test]
fn steps_keep_their_whole_cores() {
    let case = farm("step-threads", "ht -N4 --ntasks-per-node=4", 4, STEP);
    assert_eq!(Verdict::on(&bed(Site::Undescribed), &case).harms, []);
    let [answers] = answers(Site::Undescribed, [case]);
    assert!(nodes(&answers) >= 2, "a node has two cores");
}

#[test]
fn commands_after_the_farm_keep_their_cpus_and_memory() {
    let wide = farm("wide-after", "big -N1 -n16", 4, "srun --exact -n1");
    let merge = farm("merge-after-farm-loses-memory", "big -N1 -n8 --mem-per-cpu=100M", 3, STEP);
    assert_unharmed(&[
        (between("", wide, "seq 16 | xargs -P 16 -I@ ./task post"), 4),
        (between("set -e", merge, "./task merge"), 3),
    ]);
}

#[test]
fn runners_keep_their_pace() {
    let paused = "for i in {1..13}; do srun --exact -n1 ./task t$i & sleep 2; done\nwait\n";
    let mut paused = with_runtimes(job("launch-pause", "big -N1 -n12", 13, paused));
    for (earlier, task) in paused.tasks.iter_mut().enumerate() {
        task.launch_seconds = 2.0 * earlier as f64;
    }

    let parallel = format!("parallel -j \"$SLURM_NTASKS\" {STEP} ./task ::: t1 t2 t3 t4\n");
    let mixed = job("mixed-speed", "main -N12 --ntasks-per-node=1", 4, &parallel);

    let makeflow = "rm -f *.out\nunset SLURM_STEP_ID\n\
        srun work_queue_worker --cores 1 --single-shot -b 1 localhost @PORT@ &\n\
        makeflow -T wq -p @PORT@ flow.mf\n";
    let rule = |n| format!("t{n}.out:\n\t@HOME@/task t{n} && touch t{n}.out\n\n");
    let redone = Case {
        files: vec![
            ("flow.mf", (1..=12).map(rule).collect()),
            ("flow.mf.runtimes.csv", RUNTIMES.into()),
        ],
        rehearsal: Some("makeflow -T local flow.mf && rm t1.out"),
        ..job("makeflow-outputs-removed", "plain -N8", 12, makeflow)
    };
    assert_unharmed(&[(paused, 12), (mixed, 4), (redone, 8)]);
}

#[test]
fn a_whole_node_runs_as_many_steps_as_it_has_cpus() {
    let case = farm("whole-node-slots", "big -N4 --exclusive", 6, "srun --exclusive -N1 -n1");
    let Verdict { with, harms, .. } = Verdict::on(&bed(Site::Undescribed), &with_runtimes(case));
    assert_eq!((&*with.nodes, with.at_once[&0], harms), ("big1", 6, Vec::new()));
}

/// Debian does not package the launcher, so these are only submitted.
#[test]
fn a_launcher_keeps_a_slot_for_each_line_and_thread() {
    let launcher = |name, request, lines: &str| Case {
        files: vec![("tasks", lines.into())],
        ..job(name, request, 0, LAUNCHER)
    };
    let threaded = launcher("threaded-tasks", "big -N3 -n48", &"./task\n".repeat(6));
    let cases = [
        between("export OMP_NUM_THREADS=8", threaded, ""),
        launcher("launcher-line-count", "plain -N4 -n8", &"./task\n\n".repeat(4)),
        launcher("launcher-arithmetic", "plain -N2 -n8", "./task\n./task\n./task\n./task"),
    ];
    assert_eq!(answers(Site::Undescribed, cases).each_ref().map(nodes), [3, 4, 1]);
}

#[test]
fn a_counted_feature_and_a_qos_in_any_spelling_keep_their_nodes() {
    let [counted, spelt, listed] = answers(
        Site::Undescribed,
        [
            farm("constraint-count-one", "main -N4 --constraint=slow*3", 2, STEP),
            farm("qos-case", "plain -N4 --qos=Wide", 2, STEP),
            farm("qos-list", "plain -N4 --qos=wide,wider", 2, STEP),
        ],
    );
    assert!(nodes(&counted) >= 3);
    assert_eq!(nodes(&spelt), 3);
    // Slurm takes lists from 24.11 on.
    assert_eq!(listed.harms(), []);
}

#[test]
fn a_job_with_gpus_is_not_steered_to_nodes_without_any() {
    let srun = format!("{STEP} --gpus-per-task=1");
    for site in [Site::Preferring, Site::Requiring] {
        let case = farm("gpus-per-task-steered", "main -N4 -n4 --gpus-per-task=1", 2, &srun);
        let [answers] = answers(site, [case]);
        assert!(nodes(&answers) >= 2 && !answers.comment.contains("fast"), "{}", answers.comment);
    }
}

/// The referee must be able to fail.
#[test]
fn cuts_that_are_made_by_hand_are_seen_to_harm() {
    let bed = bed(Site::Undescribed);
    let harms = |case: Case, options: &str| -> Vec<Harm> {
        let cut = Case { flags: options.split(' ').map(Into::into).collect(), ..case.clone() };
        let verdict = Verdict::between(&bed, &case, (&cut, Arm::Without));
        verdict.harms.into_iter().map(|(harm, _)| harm).collect()
    };
    let merged = between("", farm("merged", "big -N1 -n8", 4, STEP), "./task merge");
    assert_eq!(harms(merged, "-n2"), [Harm::Waited, Harm::Slowed, Harm::LostReach]);
    let one_each = format!("for i in $(seq $SLURM_NTASKS); do {STEP} ./task t$i & done\nwait\n");
    assert_eq!(harms(job("one-each", "big -N1 -n4", 4, &one_each), "-n3"), [Harm::LostWork]);
    assert_eq!(harms(control(), "-N1 --qos=wide"), [Harm::Failed, Harm::LostWork]);
}
