//! Job arrays are throttled where the policy asks, and stay so.

use dagfit::cause::Cause;
use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::slurm::{Cluster, Job, wait_for};

use crate::{ENFORCE, QUEUE, cause_of_leaving, queue};

const THROTTLING: &str = "mode = \"enforce\"\n[slurm]\narray_throttle = 4\n";

fn throttle(job: &Job<'_>) -> Option<String> {
    job.request().iter().find_map(|field| Some(field.strip_prefix("ArrayTaskThrottle=")?.into()))
}

#[test]
fn an_array_is_left_unless_the_policy_has_a_ceiling() {
    let cause = cause_of_leaving(&QUEUE.user(), &["--array=1-100", "--wrap", "true"]);
    assert_eq!(cause, Cause::NotAWorkflow);
}

#[test]
fn every_form_of_array_is_throttled_but_never_above_the_users_own_limit() {
    let cluster = queue(THROTTLING);
    let user = cluster.user();
    for (indices, expected) in [
        ("1-100", Some("4")),
        ("0-40:4", Some("4")),
        ("1,3,5-9,20", Some("4")),
        ("1-100%50", Some("4")),
        ("1-100%1", Some("1")),
        ("4,9", None),
    ] {
        let job = user.sbatch(&["--array", indices, "--wrap", "true"]);
        assert_eq!(throttle(&job).as_deref(), expected, "{indices}");
    }
    user.write("job.sh", "#!/bin/sh\n#SBATCH -a 1-100\n#DAGFIT off\ntrue\n");
    assert_eq!(cause_of_leaving(&user, &["job.sh"]), Cause::OptedOut);
    let job = user.sbatch(&["job.sh"]);
    let update = ["update", &format!("JobId={}", job.id), "ArrayTaskThrottle=50"];
    stdout_of(user.command("scontrol").args(update));
    assert_eq!(throttle(&job).as_deref(), Some("50"));
}

#[test]
fn only_an_admin_can_lift_the_ceiling_of_a_queued_array() {
    let cluster = queue(&format!("{ENFORCE}[[rule]]\npartitions = [\"main\"]\nmax_slots = 4"));
    let user = cluster.user();
    let job = user.sbatch(&["--array=1-100", "--wrap", "true"]);
    let update = |mut scontrol: std::process::Command, wanted: &str| {
        let fields = [format!("JobId={}", job.id), format!("ArrayTaskThrottle={wanted}")];
        stdout_of(scontrol.arg("update").args(fields));
        throttle(&job).unwrap()
    };
    for (wanted, expected) in [("50", "4"), ("2", "2"), ("0", "4")] {
        assert_eq!(update(user.command("scontrol"), wanted), expected);
    }
    assert_eq!(update(cluster.command("scontrol"), "50"), "50");
}

#[test]
fn the_ceiling_also_holds_once_some_tasks_run() {
    let cluster = Cluster::builder().policy(THROTTLING).nodes_per_class(1).start();
    let user = cluster.user();
    let job = user.sbatch(&["--array=1-100", "--wrap", "sleep 600"]);
    let running = || stdout_of(cluster.command("squeue").args(["-h", "-tR"])).lines().count();
    wait_for("four tasks", || (running() == 4).then_some(()));
    let update = ["update", &format!("JobId={}", job.id), "ArrayTaskThrottle=0"];
    stdout_of(user.command("scontrol").args(update));
    assert_eq!((throttle(&job).as_deref(), running()), (Some("4"), 4));
    assert!(!cluster.controller_log().contains("could not be kept"));
}

#[test]
fn an_array_with_no_room_for_a_throttle_is_still_accepted() {
    let cluster = queue(THROTTLING);
    let indices = format!("{}1-99", "1,".repeat(2046));
    assert_eq!(indices.len(), 4096);
    let job = cluster.user().sbatch(&["--array", &indices, "--wrap", "true"]);
    assert_eq!((throttle(&job), job.record().decision.cause), (None, Cause::CannotCap));
}
