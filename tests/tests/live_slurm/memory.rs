//! slurmctld under Valgrind, through the whole life of jobs whose fields dagfit has written.

use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::slurm::{Cluster, ClusterBuilder, Job, User, wait_for};

const POLICY: &str = r#"mode = "enforce"
[slurm]
array_throttle = 2
[[class]]
name = "slow"
feature = "slow"
nodes = 2
cores = 2
speed = 1.0
partitions = ["main"]
[[class]]
name = "fast"
feature = "fast"
nodes = 2
cores = 2
speed = 2.0
partitions = ["main"]
"#;

/// It mentions a runner, so every job that is made from it carries a profile.
const FARM: &str = "#!/bin/bash\n#SBATCH -t10 -o /dev/null\n\
    for i in 1 2; do srun --exact -N1 -n1 ./task & done\nwait\n";
const TASK: &str = "#!/bin/sh\nuntil [ -e go ]; do sleep 0.5; done\n";

struct Jobs<'a> {
    user: User<'a>,
    farm: Job<'a>,
    array: Job<'a>,
    parts: Job<'a>,
}

impl<'a> Jobs<'a> {
    /// A farm that is shrunk and steered, an array that is throttled, and a heterogeneous job.
    fn start(cluster: &'a Cluster) -> Self {
        let user = cluster.user();
        user.write("job.sh", FARM);
        user.write("task", TASK);
        let farm = user.sbatch(&["-N6", "-n6", "job.sh"]);
        let array = user.sbatch(&["--array=1-4", "job.sh"]);
        let parts = user.sbatch(&["-n1", ":", "-n1", "job.sh"]);
        assert_eq!((farm.nodes(), farm.tasks()), (2, 2), "{:?}", farm.record());
        assert_eq!(array.field("ArrayTaskThrottle"), "2");

        user.sbatch(&["--hold", "--array=1-3", "--export=NONE", "job.sh"]);
        for (option, is_accepted) in [("--test-only", true), ("--partition=missing", false)] {
            let answer = user.command("sbatch").args([option, "-N6", "job.sh"]).output().unwrap();
            assert_eq!(answer.status.success(), is_accepted, "{answer:?}");
        }
        let jobs = Self { user, farm, array, parts };
        jobs.await_running();
        jobs
    }

    fn count(&self, states: &str) -> usize {
        stdout_of(self.user.command("squeue").args(["-h", "-t", states])).lines().count()
    }

    /// The farm, two of the array's tasks, and both parts.
    fn await_running(&self) {
        wait_for("five running jobs", || (self.count("RUNNING") == 5).then_some(()));
    }

    fn scontrol(&self, words: &str) {
        stdout_of(self.user.command("scontrol").args(words.split(' ')));
    }

    fn modify_and_requeue(&self, cluster: &Cluster) {
        let (farm, array, parts) = (self.farm.id, self.array.id, self.parts.id);
        self.scontrol(&format!("update JobId={array} ArrayTaskThrottle=9"));
        let is_kept = || self.array.field("ArrayTaskThrottle") == "2";
        wait_for("the ceiling", || is_kept().then_some(()));
        // Naming a waiting task splits it off.
        self.scontrol(&format!("update JobId={array}_3 Comment=split"));
        for job in [farm.to_string(), format!("{array}_1"), parts.to_string()] {
            self.scontrol(&format!("requeue {job}"));
        }
        wait_for("the requeue", || (self.count("COMPLETING") == 0).then_some(()));
        self.scontrol(&format!("update JobId={farm} Features=fast Comment=again"));
        let mut admin = cluster.command("scontrol");
        stdout_of(admin.args(["update", &format!("JobId={farm}"), "AdminComment+=seen"]));
    }

    fn cancel_and_await_purge(&self) {
        stdout_of(self.user.command("scancel").arg("--partition=main"));
        wait_for("the purge", || (self.count("all") == 0).then_some(()));
    }
}

fn live_through(builder: ClusterBuilder) {
    let builder = builder.policy(POLICY).nodes_per_class(2).conf("MinJobAge=2");
    let cluster = builder.with_memory_checker().start();
    let assert_sound = || {
        let faults = cluster.memory_faults();
        assert!(faults.is_empty(), "{}", faults.concat());
    };

    // A restart rebuilds every record, so the first jobs are purged without one.
    let jobs = Jobs::start(&cluster);
    jobs.modify_and_requeue(&cluster);
    jobs.cancel_and_await_purge();
    assert_sound();

    let jobs = Jobs::start(&cluster);
    let comment = jobs.farm.admin_comment();
    cluster.restart_controller();
    assert_eq!((jobs.farm.nodes(), jobs.farm.admin_comment()), (2, comment));
    jobs.await_running();
    jobs.user.write("go", "");
    let completed = || cluster.read("log/jobcomp.txt").matches("JobState=COMPLETED").count();
    wait_for("the farm, four tasks and two parts to end", || (completed() == 7).then_some(()));
    jobs.cancel_and_await_purge();
    assert_sound();
    assert!(!cluster.controller_log().contains("could not be kept"));
}

#[test]
fn the_plugin_leaves_slurmctlds_memory_sound() {
    live_through(Cluster::builder());
}

#[test]
#[ignore = "takes two minutes, and Slurm's own code does the writing"]
fn the_lua_route_leaves_slurmctlds_memory_sound() {
    live_through(Cluster::builder().job_submit_lua(crate::lua::SITE_SCRIPT));
}
