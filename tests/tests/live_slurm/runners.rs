//! Real task runners do all their work, once, in a shrunk job.

use dagfit::Slots;
use dagfit::simulate::{Order, Setup, Stay, Turn, simulate_watching};
use dagfit::slurm::script::Invocation;
use dagfit::source::Source;
use dagfit_tests::slurm::{User, testbed};

use crate::RUNNING;

const SIX: [&str; 6] = ["1", "2", "3", "4", "5", "6"];

fn user_with(script: &str) -> User<'static> {
    let user = RUNNING.user();
    user.write("fit", "#!/bin/sh\necho \"$1\" >>ran\n");
    user.write("job.sh", format!("#!/bin/bash\n#SBATCH -N8 -n16 -t10\n{script}\n"));
    user
}

#[track_caller]
fn assert_runs_shrunk(user: &User<'_>, tasks: &[&str]) {
    let job = user.sbatch(&["job.sh"]);
    job.complete();
    assert_eq!((job.nodes(), job.tasks()), (3, 6), "{:?}", job.record());
    assert_eq!(user.tasks_run(), tasks, "{}", job.output());
}

#[test]
fn a_runner_that_would_listen_everywhere_stays_on_loopback() {
    let user = RUNNING.user();
    let listen = "perl -MIO::Socket -e 'print IO::Socket::INET->new(Listen => 5)->sockhost'";
    let job = user.sbatch(&["--wrap", listen]);
    job.complete();
    assert_eq!(job.output(), "127.0.0.1");
}

/// A size is only as safe as the order that it was simulated in.
#[test]
fn makeflow_starts_its_rules_in_the_simulated_order() {
    let user = RUNNING.user();
    user.write_makeflow_job("-N1 -t10");
    let ran = user.home().join("ran");
    let rule = |rule: &str| {
        let name = rule.split(':').next().unwrap();
        format!("{rule}\n\techo {name} >>{}; touch {name}\n", ran.display())
    };
    user.write("flow.mf", ["a1: a", "a2: a", "a:", "b1: b", "b2: b", "b:"].map(rule).concat());
    let environment = [("PATH".into(), "/usr/bin:/bin".into())].into();
    let script = Source::open(user.home().join("job.sh")).unwrap();
    let read = dagfit::formats::batch_script(
        &script,
        &Invocation { environment, ..Invocation::default() },
    )
    .unwrap();
    let (Some(farm), Some(flow)) = (read.farm, read.workflow.clone()) else {
        panic!("{:?}", read.leave_reason)
    };
    assert_ne!(farm.turns, Turn::UNKNOWN, "this build of Makeflow is not recognised");

    user.sbatch(&["job.sh"]).complete();
    for &turn in farm.turns {
        let mut setup = Setup::ideal(Slots(1));
        setup.dispatcher.turn = turn;
        let mut simulated = Vec::new();
        let note = |stay: Stay| simulated.push(flow.name(stay.task));
        simulate_watching(&flow, &[1.0; 6], &Order::first_come(&flow), &setup, note);
        assert_eq!(user.read("ran").lines().collect::<Vec<_>>(), simulated, "{turn:?}");
    }
}

#[test]
fn gnu_parallel_runs_each_task_once() {
    let user = user_with("parallel -j \"$SLURM_NTASKS\" srun --exact -N1 -n1 ./fit ::: {1..6}");
    assert_runs_shrunk(&user, &SIX);
}

#[test]
fn a_loop_of_steps_runs_each_task_once() {
    let user = user_with("for i in {1..6}; do srun --exact -N1 -n1 ./fit $i & done\nwait");
    assert_runs_shrunk(&user, &SIX);
}

#[test]
fn disbatch_runs_each_task_once() {
    let tools = testbed().join("disbatch/bin");
    assert!(tools.join("disBatch").exists(), "no disBatch: run tests/setup.sh");
    let user = user_with(&format!("export PATH={}:$PATH\ndisBatch Tasks", tools.display()));
    let repeat = "#DISBATCH REPEAT 6 start 1 ./fit $DISBATCH_REPEAT_INDEX";
    user.write("Tasks", format!("{repeat}\n#DISBATCH BARRIER\n./fit merge\n"));
    assert_runs_shrunk(&user, &[&SIX[..], &["merge"]].concat());
}

#[test]
fn pegasus_mpi_cluster_keeps_its_master_rank() {
    let user = crate::QUEUE.user();
    let tasks = (0..8).map(|task| format!("TASK t{task} /bin/sleep 3600\n"));
    user.write("w.dag", tasks.collect::<String>());
    user.write("job.sh", "#!/bin/bash\n#SBATCH -n20 -t70\nsrun pegasus-mpi-cluster w.dag\n");
    // Eight workers and the master need five nodes of two CPUs.
    assert_eq!(user.sbatch(&["job.sh"]).tasks(), 10);
}
