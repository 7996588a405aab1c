//! However a DAG is submitted, DAGMan loads the hook.

use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::htcondor::on_each_version;

use crate::fixtures::*;

#[test]
fn htcondor_dag_submit_is_sized() {
    on_each_version(|version| {
        let user = shared(version).user().under_policy(ENFORCE);
        write_dag(&user, "");
        let dag =
            user.start_dag("w.dag", user.command("htcondor").args(["dag", "submit", "w.dag"]));
        assert_capped_to_the_end(&user, &dag);
    });
}

#[test]
fn a_dag_prepared_with_no_submit_is_sized_as_it_is_when_it_starts() {
    on_each_version(|version| {
        let user = shared(version).user().under_policy(ENFORCE);
        write_job(&user, "");
        user.write("w.dag", "JOB only job.sub\n");
        stdout_of(user.command("condor_submit_dag").args(["-no_submit", "w.dag"]));
        user.write("w.dag", dag_text());
        let dag = user.dag("w.dag", user.submit("w.dag.condor.sub"));
        assert_capped_to_the_end(&user, &dag);
    });
}

#[test]
fn nodes_submitted_through_condor_submit_are_capped_too() {
    on_each_version(|version| {
        let user = shared(version).user().under_policy(ENFORCE);
        write_job(&user, "");
        user.write("own.config", "DAGMAN_USE_DIRECT_SUBMIT = false\n");
        user.write("w.dag", dag_text() + "CONFIG own.config\n");
        assert_capped_to_the_end(&user, &user.submit_dag(&["w.dag"]));
    });
}
