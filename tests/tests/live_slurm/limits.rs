//! A smaller job must still meet its time limit, and its partition's and QOS's minimums.

use dagfit::cause::Cause;
use dagfit_tests::slurm::Cluster;

use crate::{ENFORCE, QUEUE, cause_of_leaving, queue, with_farm};

#[test]
fn a_job_that_would_miss_its_time_limit_is_left_even_under_a_ceiling() {
    let cluster = queue(&format!("{ENFORCE}slowdown = \"200%\"\nmax_slots = 4"));
    let user = cluster.user();
    user.write_makeflow_job("-N8");
    user.write_bag(&[3600.0; 8]);
    user.write_bag_runtimes(&[3600.0; 8]);
    assert_eq!(cause_of_leaving(&user, &["-t70", "job.sh"]), Cause::TimeLimit);
    assert_eq!(cause_of_leaving(&user, &["-t125", "job.sh"]), Cause::TimeLimit, "no margin");
    assert_eq!(cause_of_leaving(&user, &["-t600", "--time-min=70", "job.sh"]), Cause::TimeLimit);
    assert_eq!(user.sbatch(&["-t140", "job.sh"]).nodes(), 4);
}

#[test]
fn without_a_known_time_limit_the_runtimes_count_as_unknown() {
    let user = with_farm(QUEUE.user());
    user.write_makeflow_job("-N12");
    assert_eq!(user.sbatch(&["job.sh"]).nodes(), 8);

    let described = queue(&format!("{ENFORCE}[[partition]]\nname = \"main\"\nmax_time = \"24h\""));
    let user = with_farm(described.user());
    user.write_makeflow_job("-N12");
    assert_eq!(user.sbatch(&["job.sh"]).nodes(), 3);
}

#[test]
fn a_partitions_minimum_holds_even_if_nobody_described_it() {
    let builder = Cluster::builder().conf("PartitionName=wide Nodes=ALL MinNodes=5");
    let cluster = builder.policy(ENFORCE).queue_only().start();
    let user = with_farm(cluster.user());
    let job = user.sbatch(&["-pwide", "job.sh"]);
    assert_eq!((job.nodes(), job.record().decision.cause), (5, Cause::SystemMinimum));
    assert_eq!(user.sbatch(&["-pmain,wide", "job.sh"]).nodes(), 5);
    assert_eq!(user.sbatch(&["job.sh"]).nodes(), 3);
}

#[test]
fn a_described_qos_minimum_holds() {
    let site =
        "[[partition]]\nname = \"main\"\nqos = \"big\"\n[[qos]]\nname = \"big\"\nmin_cores = 12";
    let cluster = queue(&format!("{ENFORCE}{site}"));
    assert_eq!(with_farm(cluster.user()).sbatch(&["-c2", "job.sh"]).nodes(), 6);
}
