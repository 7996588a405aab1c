//! Which changes each of sbatch's options allows. One that is in no list here allows none.

use crate::read::command::is_among;
use crate::slurm::request::counts_features;
use crate::slurm::shell::{Options, marks};

/// These mean the same at any size and on any node, or dagfit works out what they need.
const FREE: &str = "account acctg-freq array begin chdir comment constraint container container-id \
    cpu-freq cpus-per-task deadline delay-boot dependency distribution error exclusive export \
    export-file extra get-user-env gid hold ignore-pbs input job-name kill-on-invalid-dep \
    mail-type mail-user mcs-label mem mem-bind mem-per-cpu nice no-kill no-requeue nodes ntasks \
    ntasks-per-node oom-kill-step open-mode output oversubscribe parsable partition power prefer \
    priority profile propagate qos quiet reboot requeue signal spread-job test-only time time-min uid \
    use-min-nodes verbose wait wait-all-nodes wckey wrap";

/// These hold at any size, but rule some nodes out.
const NARROWING: &str = "gres gpus-per-node gpus-per-task gpus-per-socket tres-per-task \
    reservation licenses exclude tmp mincpus extra-node-info sockets-per-node cores-per-socket \
    threads-per-core hint ntasks-per-core ntasks-per-socket batch cluster-constraint contiguous \
    switches cpus-per-gpu mem-per-gpu gres-flags gpu-bind gpu-freq tres-bind";

pub(crate) const GRES: &str = "gres gpus gpus-per-node gpus-per-task gpus-per-socket tres-per-task";

/// The first option that Slurm may refuse, or read differently, at another size.
pub(super) fn pinned_by(options: &Options) -> Option<String> {
    let is_listed = |name| is_among(name, FREE) || is_among(name, NARROWING);
    if let Some(given) = options.given.iter().find(|given| !is_listed(given.name)) {
        return Some(format!("--{}", given.name));
    }
    let distribution = options.value("distribution").unwrap_or_default();
    if let Some(kind) = ["arbitrary", "plane"].iter().find(|&kind| distribution.contains(kind)) {
        return Some(format!("--distribution={kind}"));
    }
    // It leaves the job one core of each socket, and sockets are not counted.
    if options.value("hint").is_some_and(|hint| hint.contains("memory_bound")) {
        return Some("--hint=memory_bound".into());
    }
    let is_counted = |name| options.value(name).is_some_and(|c| counts_features(c.as_bytes()));
    if is_counted("constraint") || is_counted("prefer") {
        return Some("a count of features".into());
    }
    // Alone, it sets the number of tasks from the sockets of the nodes that the job gets.
    options
        .any_of("ntasks-per-socket")
        .filter(|_| options.any_of("ntasks ntasks-per-node").is_none())
}

pub(super) fn narrowed_by(options: &Options) -> Option<String> {
    options.any_of(NARROWING)
}

/// What pins a job with an option of a newer Slurm, or of a site's own plugin.
pub(super) fn unknown(word: &str) -> String {
    format!("the unknown option {}", marks::shown(word.split('=').next().unwrap_or(word)))
}
