//! A task, and every other command, keeps what it could reach.

use dagfit::slurm::profile::PartitionMinimum;

use super::*;

const LAUNCHER: &str = "export LAUNCHER_JOB_FILE=list\n$LAUNCHER_DIR/paramrun";

#[test]
fn a_lone_node_keeps_its_cpus() {
    let cluster = Cluster::with_cpus(32);
    cluster.leaves("-N1 -n20", &steps(4, "--exact"), "a task may use all the CPUs and memory");
    let merge = format!("{}\npython3 merge.py", steps(3, "--exact"));
    cluster.leaves("-N1 -n8 --mem-per-cpu=100", &merge, "the command on line 5");
}

#[test]
fn a_command_beside_the_farm_keeps_a_full_node() {
    let cluster = Cluster::with_cpus(8);
    let size = |header, after| cluster.size(header, &format!("{}\n{after}", steps(3, "--exact")));
    assert_eq!(size("-n32", "echo done; cat out.* > all"), Some(3));
    assert_eq!(size("-n32", "srun --exact -N1 -n1 ./fit 4"), Some(3));
    for after in [
        "./merge",
        "sort out.* > all",
        "seq 200 | xargs -P 8 -n1 ./post",
        "parallel gzip ::: out.1 out.2",
        "srun -N1 -n1 -c8 ./merge",
        "srun -N1 -n1 ./merge",
    ] {
        assert_eq!(
            ["-n32", SIXTEEN, "-n8"].map(|h| size(h, after)),
            [Some(8), Some(4), None],
            "{after}"
        );
    }
}

#[test]
fn tasks_that_no_step_confines_keep_a_full_node() {
    let mut cluster = Cluster::with_cpus(8);
    assert_eq!(cluster.size("-n32", "disBatch list"), Some(8));
    assert_eq!(cluster.size("-n32", &steps(3, "--exact --mem=0")), Some(8));
    assert_eq!(cluster.size("-n32", &steps(9, "--exact --mem=0")), Some(16));
    cluster.leaves("-N3 -n23", "disBatch list", "a task may use all");
    assert_eq!(cluster.size("-n32 --exclusive", "disBatch list"), Some(8));

    let least = PartitionMinimum { name: "main".into(), min_nodes: Some(Nodes(3)), qos: None };
    cluster.live.minimums.partitions.push(least);
    assert_eq!(cluster.size("-n32", "disBatch list"), Some(24));
}

#[test]
fn tasks_with_more_threads_than_cpus_are_not_moved_together() {
    let cluster = Cluster::with_cpus(24);
    assert_eq!(cluster.size("-N2 -n48", LAUNCHER), Some(24));
    assert_eq!(
        cluster.size("-N2 -n48", &format!("export OMP_NUM_THREADS=1\n{LAUNCHER}")),
        Some(24)
    );
    let threaded = format!("export OMP_NUM_THREADS=6\n{LAUNCHER}");
    cluster.leaves("-N2 -n48", &threaded, "6 threads");
    assert_eq!(cluster.size("-N2 -n8 -c6", &threaded), Some(4));

    cluster.folder.write("align.sh", "#!/bin/sh\nbwa mem --threads $(nproc) $1\n");
    for command in ["OMP_NUM_THREADS=8 ./fit", "./fit --threads 8", "./fit --cpus=8", "./align.sh"]
    {
        cluster.folder.write("list", &format!("{command} 1\n{command} 2\n"));
        cluster.leaves("-N2 -n48", LAUNCHER, "threads");
        cluster.leaves("-N2 -n48", "disBatch list", "threads");
    }
    cluster.leaves(SIXTEEN, &steps(4, "--exact env MKL_NUM_THREADS=4"), "4 threads");
}

#[test]
fn a_task_that_is_told_the_size_makes_the_job_rigid() {
    let (cluster, farm) = (Cluster::with_cpus(4), steps(4, "--exact"));
    assert_eq!(
        cluster.size(SIXTEEN, &format!("PARTS=$SLURM_NTASKS\necho $PARTS\n{farm}")),
        Some(4)
    );
    for body in [
        format!("export PARTS=$SLURM_NTASKS\n{farm}"),
        format!("PARTS=$((SLURM_NNODES * 4)); export PARTS\n{farm}"),
        farm.replace("srun", "PARTS=$SLURM_NTASKS srun"),
        farm.replace("$i &", "<<< $SLURM_NTASKS &"),
        steps(4, "--exact --export=ALL,PARTS=$SLURM_NTASKS"),
        steps(4, "--exact env PARTS=$SLURM_NTASKS"),
        "parallel -j0 'PARTS=$SLURM_NTASKS srun --exact -N1 -n1 ./fit' ::: 1 2".into(),
    ] {
        cluster.leaves(SIXTEEN, &body, "the job's size");
    }
    cluster.folder.write("list", "./part 0 $LAUNCHER_NPROCS\n./part 1 $LAUNCHER_NPROCS\n");
    cluster.leaves(SIXTEEN, LAUNCHER, "LAUNCHER_NPROCS");
}
