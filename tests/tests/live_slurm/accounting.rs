//! With slurmdbd, a job has an account and a QOS even if it names none.

use dagfit::cause::Cause;
use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::slurm::{Cluster, wait_for};

use crate::{ENFORCE, with_farm};

#[test]
fn default_accounts_and_undescribed_qos_minimums_are_respected() {
    let cluster = Cluster::builder().policy(ENFORCE).with_accounting().queue_only().start();
    for change in [
        "add qos wide MinTRESPerJob=node=5 Flags=DenyOnLimit",
        "add qos many MinTRESPerJob=cpu=6 Flags=DenyOnLimit",
        "add account physics,chemistry",
        "add user games Account=physics QOS=normal,wide,many DefaultQOS=normal",
        "add user daemon Account=chemistry QOS=wide DefaultQOS=wide",
    ] {
        stdout_of(cluster.command("sacctmgr").arg("-i").args(change.split(' ')));
    }
    // Slurm 26.05 finds no association for `nobody`.
    let [physicist, chemist] = ["games", "daemon"].map(|name| with_farm(cluster.user_named(name)));
    let is_known = || chemist.command("sbatch").arg("job.sh").output().unwrap().status.success();
    wait_for("slurmctld to learn of the users", || is_known().then_some(()));

    assert_eq!(physicist.sbatch(&["job.sh"]).nodes(), 3);
    assert_eq!(physicist.sbatch(&["--qos=wide", "job.sh"]).nodes(), 5);
    assert_eq!(physicist.sbatch(&["--qos=many", "job.sh"]).nodes(), 6);
    assert_eq!(chemist.sbatch(&["job.sh"]).nodes(), 5);

    for rule in ["accounts = [\"chemistry\"]", "qos = [\"wide\"]"] {
        cluster.set_policy(&format!("{ENFORCE}[[rule]]\nexempt = true\n{rule}"));
        assert_eq!(chemist.sbatch(&["job.sh"]).record().decision.cause, Cause::Exempt, "{rule}");
        assert_eq!(physicist.sbatch(&["job.sh"]).nodes(), 3, "{rule}");
    }
}
