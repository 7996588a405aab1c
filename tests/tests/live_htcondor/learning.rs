//! A DAG with no hints is sized by its shape at first, and by its own runtimes afterwards.

use dagfit::decide::Decision;
use dagfit::estimate::RuntimeSource;
use dagfit::units::Slots;
use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::htcondor::{Dag, User, on_each_version, wait_for};

use crate::fixtures::*;

/// The long node ends this long after the short ones, which end at once.
const LONG_SECONDS: u32 = 30;

fn write_unhinted_dag(user: &User<'_>) {
    user.write("long.sh", format!("#!/bin/sh\nsleep {LONG_SECONDS}\n"));
    user.write("short.sh", "#!/bin/sh\nsleep 1\n");
    user.write("job.sub", "executable = $(kind).sh\nshould_transfer_files = no\nqueue\n");
    let node = |name: &str, kind| format!("JOB {name} job.sub\nVARS {name} kind=\"{kind}\"\n");
    let short: String = (1..WIDTH).map(|n| node(&format!("short{n}"), "short")).collect();
    user.write("w.dag", node("long", "long") + &short);
}

#[track_caller]
fn assert_smaller(dag: &Dag<'_>, source: RuntimeSource) {
    let record = dag.record();
    let Decision { slots, runtime_source, reason, .. } = &record.decision;
    assert_eq!(*runtime_source, Some(source), "{reason}");
    assert!(record.applied && *slots < Some(Slots(WIDTH as u32)), "{reason}");
}

#[test]
fn a_second_run_is_smaller_from_its_own_logs_or_from_the_sites_history() {
    on_each_version(|version| {
        let pool = shared(version);
        let policy = format!("{ENFORCE}history.directory = '@DIR@/learned'");
        let user = pool.user().under_policy(&policy);
        write_unhinted_dag(&user);
        let first = user.submit_dag(&["w.dag"]);
        let decision = first.complete().record().decision;
        assert_eq!(decision.runtime_source, Some(RuntimeSource::Shape));
        assert_eq!((decision.slots, first.record().applied), (Some(Slots(WIDTH as u32)), false));

        let second = user.submit_dag(&["-force", "w.dag"]);
        assert_smaller(&second, RuntimeSource::EarlierRun);
        await_queued(&user, 1);
        remove_all(&user);
        let own = format!("Iwd == {:?}", user.home());
        wait_for("the second run to end", || pool.queue(&own).is_empty().then_some(()));

        let mut learn = pool.dagfit();
        stdout_of(learn.args(["learn", "--htcondor", "--history"]).arg(pool.path("learned")));
        let user = user.under_policy(&format!("{policy}\nhistory.earlier_run = false"));
        assert_smaller(&user.submit_dag(&["-force", "w.dag"]), RuntimeSource::History);
        remove_all(&user);

        let snapshots = std::fs::read_dir(pool.path("learned/users")).unwrap();
        snapshots.for_each(|snapshot| std::fs::write(snapshot.unwrap().path(), "{\"ver").unwrap());
        let user = pool.user().under_policy(&policy);
        write_unhinted_dag(&user);
        // Jobs that end at once would not be seen running side by side.
        ["long.sh", "short.sh"].iter().for_each(|script| user.write(script, RUNS_UNTIL_RELEASED));
        let dag = user.submit_dag(&["w.dag"]);
        await_running(&user, WIDTH);
        assert!(!dag.record().applied, "{}", dag.notice());
        assert!(dag.dagman_out().contains("learned/users/"), "the damaged snapshot is named");
        remove_all(&user);
    });
}
