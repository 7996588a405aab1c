//! Asking the real batch systems.

use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::htcondor::{Pool, on_each_version};
use dagfit_tests::slurm::{Cluster, wait_for};

use crate::Desk;

fn uid_of(home: &std::path::Path) -> u32 {
    std::os::unix::fs::MetadataExt::uid(&home.metadata().unwrap())
}

#[test]
fn htcondor_is_asked_for_the_nodes_that_have_ended() {
    on_each_version(|version| {
        let (desk, pool) =
            (Desk::new(), Pool::builder(version).speeds("2x1000").without_dagfit().start());
        let user = pool.user();
        user.write("t.sub", "executable = /bin/true\nqueue\n");
        user.write("w.dag", "JOB a t.sub\nJOB b t.sub\nPARENT a CHILD b\n");
        user.submit_dag(&["w.dag"]).complete();
        let ask = |arguments: &[&str]| {
            stdout_of(pool.dagfit().args(arguments).arg("--history").arg(desk.path("history")))
        };
        let run = wait_for("both nodes in the history", || {
            ask(&["learn", "--htcondor"]);
            desk.snapshot(uid_of(user.home()))?.runs.pop().filter(|run| run.attempts == 2)
        });
        assert_eq!((&*run.kinds[0].program, run.workflow.as_ref()), ("true", &*user.path("w.dag")));
        assert!(ask(&["learn", "--htcondor"]).starts_with("records: 2, new: 0"));
        assert!(ask(&["replay"]).starts_with("Runs replayed: 1"));
    });
}

#[test]
fn slurm_is_asked_where_it_keeps_its_jobs() {
    let (desk, cluster) =
        (Desk::new(), Cluster::builder().nodes_per_class(1).without_plugins().start());
    let user = cluster.user();
    user.sbatch(&["--job-name=fit", "--array=1-2", "--wrap=true"]);
    let run = wait_for("both jobs in the jobcomp file", || {
        stdout_of(
            cluster.dagfit().args(["learn", "--slurm", "--history"]).arg(desk.path("history")),
        );
        desk.snapshot(uid_of(user.home()))?.runs.pop().filter(|run| run.attempts == 2)
    });
    assert_eq!((&*run.kinds[0].pattern, run.failures), ("fit_#", 0));
}
