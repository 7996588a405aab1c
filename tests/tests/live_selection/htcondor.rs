use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::htcondor::{Pool, on_each_version, wait_for};
use serde_json::json;

use crate::json_of;

#[test]
fn a_pool_is_described_alike_live_and_from_saved_output() {
    on_each_version(|version| {
        let pool = Pool::builder(version).speeds("3x1000 2x3000").without_dagfit().start();
        let summary = |site: serde_json::Value| {
            let classes = site["class"].as_array().unwrap().iter();
            json!(
                classes
                    .map(|class| [&class["mips"], &class["nodes"], &class["cores"]])
                    .collect::<Vec<_>>()
            )
        };
        let expected = json!([[3000, 2, 8], [1000, 3, 8]]);
        assert_eq!(summary(json_of(pool.dagfit().args(["site", "htcondor"]))), expected);
        for format in ["-long", "-json"] {
            pool.write("saved", &stdout_of(pool.command("condor_status").arg(format)));
            let site = json_of(pool.dagfit().args(["site", "htcondor"]).arg(pool.path("saved")));
            assert_eq!(summary(site), expected, "{format}");
        }
    });
}

/// While one job holds the only slot, three DAGs of one node wait.
#[test]
fn urgency_reorders_waiting_jobs_at_submission_and_on_a_refresh() {
    on_each_version(|version| {
        let policy =
            |horizon| format!("mode = 'enforce'\n[urgency]\nband = 100\nhorizon = '{horizon}'");
        let pool = Pool::builder(version).speeds("1x1000").cores(1).policy(&policy("1m")).start();
        let user = pool.user();
        user.write(
            "hold.sh",
            format!("#!/bin/sh\nuntil [ -e {} ]; do sleep 0.2; done\n", user.path("go").display()),
        );
        user.write("hold.sub", "executable = hold.sh\nqueue\n");
        let holder = user.submit("hold.sub");
        wait_for("the slot to be taken", || {
            pool.queue(&format!("ClusterId == {holder} && JobStatus == 2")).pop()
        });

        user.write("note.sh", format!("#!/bin/sh\necho $1 >> {}\n", user.path("order").display()));
        user.write(
            "note.sub",
            "executable = note.sh\narguments = $(JOB)\n+DagfitRuntime = 1\nqueue\n",
        );
        let wishes =
            [("plain", ""), ("critical", "#DAGFIT criticity=80"), ("due", "#DAGFIT deadline=10h")];
        let dags = wishes.map(|(name, wish)| {
            user.write(&format!("{name}.dag"), format!("{wish}\nJOB {name} note.sub\n"));
            user.submit_dag(&[&format!("{name}.dag")])
        });
        let priorities = || {
            dags.each_ref().map(|dag| wait_for("the node", || dag.queued().pop()).number("JobPrio"))
        };
        assert_eq!(priorities(), [0, 20, 0]);

        // A longer horizon brings the deadline as near as waiting would.
        pool.set_policy(&policy("10h"));
        let refresh = || {
            json_of(
                pool.dagfit()
                    .args(["urgency", "htcondor", "--policy"])
                    .arg(pool.path("dagfit.toml")),
            )
        };
        assert_eq!(refresh()["changes"].as_array().unwrap().len(), 1);
        assert_eq!(priorities(), [0, 20, 33]);
        assert_eq!(refresh()["changes"], json!([]));

        user.write("go", "");
        dags.iter().for_each(|dag| _ = dag.complete());
        assert_eq!(user.read("order"), "due\ncritical\nplain\n");
    });
}
