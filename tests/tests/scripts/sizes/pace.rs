//! Runners start their tasks when the real ones do.

use super::*;
use crate::tasks;

#[test]
fn a_pause_between_starts_counts() {
    // 13 tasks of 24 s, 2 s apart, end after 48 s on 12 slots, 50 s on 11 and 58 s on 7.
    let cluster = Cluster::with_cpus(1).timing(13, 24);
    let with =
        |pause| format!("for i in {{1..13}}; do srun --exact -n1 ./fit & {pause}; done\nwait");
    assert_eq!(cluster.size("-n12", &with("true")), Some(7));
    for pause in ["sleep 2", "sleep 1s 1", "sleep $PAUSE", "./prepare"] {
        assert_eq!(cluster.size("-n12", &with(pause)), None, "{pause}");
    }
    let delayed = "parallel --delay 2 -j $SLURM_NTASKS srun --exact -n1 ./fit ::: {1..13}";
    assert_eq!(cluster.size("-n12", delayed), None);
    // Only five run at once when they start 5 s apart.
    assert_eq!(cluster.size("-n12", &with("sleep 5")), Some(5));
    assert_eq!(cluster.size("-n20", &with("./prepare")), Some(13));
}

#[test]
fn launcher_runs_as_many_jobs_as_its_file_has_line_ends() {
    let folder = Folder::new();
    for (list, count, warning) in [
        ("./a\n./b\n./c\n./d\n", 4, None),
        ("./a\n./b\n./c\n./d", 3, Some("never runs")),
        ("./a\n\n./b\n\n./c\n\n./d\n\n", 8, Some("again")),
        ("./a\n\n./b\n# end\n", 2, None),
    ] {
        folder.write("list", list);
        let submission = folder.submit("export LAUNCHER_JOB_FILE=list\n$LAUNCHER_DIR/paramrun");
        assert_eq!(tasks(&submission), Some(count), "{list:?}");
        let said: Vec<_> = submission.warnings.iter().map(ToString::to_string).collect();
        assert_eq!(said.len(), usize::from(warning.is_some()), "{list:?}");
        assert!(warning.is_none_or(|words| said[0].contains(words)), "{said:?}");
    }
}

#[test]
fn a_long_step_may_be_overtaken_by_those_that_the_loop_starts_after_it() {
    let cluster = Cluster::with_cpus(1);
    cluster.folder.write("job.runtimes.csv", "task,seconds\nfit_2,2400\n*,600\n");
    assert_eq!(cluster.size("-N3", &steps(4, "--exact")), None);
    let in_order = "parallel -j $SLURM_NTASKS srun --exact -N1 -n1 ./fit ::: {1..4}";
    assert_eq!(cluster.size("-N3", in_order), Some(2));
}

#[test]
fn a_one_in_five_chance_of_waiting_is_seen_wherever_the_long_step_stands() {
    let cluster = Cluster::with_cpus(4);
    for long in 1..=15 {
        cluster
            .folder
            .write("job.runtimes.csv", &format!("task,seconds\nfit_{long},1200\n*,600\n"));
        assert_eq!(cluster.size(SIXTEEN, &steps(15, "--exact")), None, "{long}");
    }
}
