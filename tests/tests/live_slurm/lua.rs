//! The same core, called from a site's own `job_submit.lua`.

use dagfit_tests::artefacts::stdout_of;
use dagfit_tests::slurm::{Cluster, ClusterBuilder, wait_for};

use crate::with_farm;

const POLICY: &str = "mode = \"enforce\"\n[slurm]\narray_throttle = 4\n";

pub const SITE_SCRIPT: &str = r#"
local loaded, dagfit = pcall(dofile, "@DIR@/plugins/dagfit.lua")

function slurm_job_submit(job_desc, part_list, submit_uid)
    job_desc.admin_comment = "site"
    if job_desc.name == "halved" then
        job_desc.min_nodes, job_desc.max_nodes, job_desc.min_cpus = 4, 4, 4
    end
    if loaded then dagfit.job_submit(job_desc) end
    return slurm.SUCCESS
end

function slurm_job_modify(job_desc, job_rec, part_list, modify_uid)
    if loaded then dagfit.job_modify(job_desc, job_rec, modify_uid) end
    return slurm.SUCCESS
end
"#;

fn site() -> ClusterBuilder {
    Cluster::builder().policy(POLICY).job_submit_lua(SITE_SCRIPT)
}

#[test]
fn a_farm_is_shrunk_and_runs() {
    let cluster = site().nodes_per_class(6).start();
    let user = cluster.user();
    let farm = "parallel -j $SLURM_NTASKS srun --exact -N1 -n1 echo task ::: 1 2 3 4";
    user.write("job.sh", format!("#!/bin/bash\n#SBATCH -N6 -n12\necho n=$SLURM_NTASKS\n{farm}\n"));
    let job = user.sbatch(&["job.sh"]);
    job.complete();
    assert_eq!(job.nodes(), 2, "{}", cluster.controller_log());
    assert!(job.output().starts_with("n=4\n") && job.output().matches("task ").count() == 4);
    assert!(job.admin_comment().starts_with("site dagfit:id=") && job.record().applied);
    assert!(job.notice.starts_with("sbatch: dagfit: nodes=6->2 ntasks=12->4: "), "{}", job.notice);
}

#[test]
fn an_array_is_throttled_and_stays_so() {
    let cluster = site().queue_only().start();
    let user = cluster.user();
    let job = user.sbatch(&["--array=1-50", "--wrap", "true"]);
    assert_eq!(job.field("ArrayTaskThrottle"), "4");
    let update = ["update", &format!("JobId={}", job.id), "ArrayTaskThrottle=9"];
    stdout_of(user.command("scontrol").args(update));
    wait_for("the ceiling", || (job.field("ArrayTaskThrottle") == "4").then_some(()));
}

#[test]
fn a_request_that_the_site_has_already_changed_is_left() {
    let cluster = site().queue_only().start();
    let job = with_farm(cluster.user()).sbatch(&["-Jhalved", "job.sh"]);
    assert_eq!((job.nodes(), job.record().applied), (4, false));
}

#[test]
fn applying_twice_changes_nothing() {
    let cluster = site().conf("JobSubmitPlugins=lua,dagfit").queue_only().start();
    let job = with_farm(cluster.user()).sbatch(&["job.sh"]);
    assert_eq!((job.nodes(), job.notice.lines().count(), cluster.audit().len()), (3, 1, 1));
    assert_eq!(job.admin_comment().matches("dagfit:id=").count(), 1);
}
