//! The partition, and what a job asks of it: nodes, tasks, CPUs, memory and GRES.

use super::Draft;

/// A partition of `slurm-shapes.sh`.
#[derive(Clone, Copy, Default)]
pub struct Partition {
    name: &'static str,
    /// What its first nodes are called, which is also their feature.
    pub prefix: &'static str,
    nodes: usize,
    cpus: usize,
    gpus: usize,
}

const fn partition(name: &'static str, prefix: &'static str, shape: [usize; 3]) -> Partition {
    Partition { name, prefix, nodes: shape[0], cpus: shape[1], gpus: shape[2] }
}

const PARTITIONS: [(u32, Partition); 9] = [
    (4, partition("main", "slow", [12, 2, 1])),
    (3, partition("plain", "plain", [8, 4, 0])),
    (1, partition("least", "plain", [8, 4, 0])),
    (1, partition("capped", "plain", [8, 4, 0])),
    (3, partition("defmem", "defmem", [6, 4, 0])),
    (3, partition("whole", "whole", [6, 4, 0])),
    (4, partition("big", "big", [4, 16, 2])),
    (3, partition("gpu", "gpu", [4, 4, 4])),
    (2, partition("ht", "ht", [6, 4, 0])),
];

/// What the user means to ask for.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub partition: Partition,
    pub nodes: usize,
    pub tasks: usize,
    pub cpus_per_task: usize,
    /// Whether the job is given `$SLURM_NTASKS`.
    pub names_tasks: bool,
    pub has_gpus: bool,
}

impl Draft {
    pub(super) fn add_header(&mut self) {
        let partition = self.weighted(&PARTITIONS);
        (self.case.partition, self.size.partition) = (partition.name, partition);
        let counts = self.counts();
        if self.chance(0.1) {
            self.case.flags.extend(counts.split(' ').map(Into::into));
        } else {
            self.ask(counts);
        }
        if self.chance(0.9) {
            let limit = self.any(&["-t 600", "--time=12:00:00", "--time=1-0", "-t 8:00:00"]);
            self.ask(limit);
        }
        if self.chance(0.12) {
            self.ask("--exclusive");
        }
        self.add_memory();
        if partition.gpus > 0 && self.unusually(if partition.name == "gpu" { 0.9 } else { 0.35 }) {
            self.add_gres();
        }
    }

    fn counts(&mut self) -> String {
        let Partition { name, nodes, cpus, .. } = self.size.partition;
        let threads = self.weighted(&[(6, 1), (2, 2), (1, 4)]).min(cpus);
        let fit = (cpus / threads).min(8);
        let each = self.weighted(&[(3, fit), (1, fit.div_ceil(2)), (1, 1)]);
        let nodes = self.between(if name == "least" { 4 } else { 3 }, nodes.min(32 / each));
        let tasks = nodes * each;
        let (nodes, tasks, counts) = self.weighted(&[
            (6, (nodes, tasks, format!("--nodes={nodes} --ntasks-per-node={each}"))),
            (4, (nodes, tasks, format!("-N{nodes} -n{tasks}"))),
            (3, (nodes, tasks, format!("--ntasks={tasks}"))),
            (3, (nodes, nodes, format!("-N{nodes}"))),
            (1, (nodes, tasks, format!("-n{tasks} --ntasks-per-node={each}"))),
            (1, (nodes, tasks - 1, format!("-N{nodes} -n{}", tasks - 1))),
            (
                if cpus > 4 { 8 } else { 1 },
                (1, cpus / threads, format!("-N1 -n{}", cpus / threads)),
            ),
        ]);
        let names_tasks = counts.contains(" -n") || counts.contains("ntasks");
        self.size = Size { nodes, tasks, cpus_per_task: threads, names_tasks, ..self.size };
        if threads > 1 { format!("{counts} --cpus-per-task={threads}") } else { counts }
    }

    fn add_memory(&mut self) {
        let option = self.weighted(&[
            (12, ""),
            (3, "--mem-per-cpu=200M"),
            (1, "--mem-per-cpu=500"),
            (2, "--mem=2000"),
            (1, "--mem=1G"),
            (1, "--mem=0"),
        ]);
        self.case.header.extend(Some(option.into()).filter(|_| !option.is_empty()));
    }

    fn add_gres(&mut self) {
        let Size { partition: Partition { gpus, name, .. }, nodes, .. } = self.size;
        let option = self.weighted(&[
            (6, format!("--gres=gpu:{gpus}")),
            (2, "--gres=gpu:1".into()),
            (3, format!("--gpus-per-node={gpus}")),
            (4, "--gpus-per-task=1".into()),
            (1, format!("--gpus={}", nodes * gpus)),
            (1, "--gpus-per-socket=1 --sockets-per-node=1".into()),
            (1, format!("--gres=gpu:{gpus} --mem-per-gpu=500")),
            (1, format!("--gpus-per-node={gpus} --cpus-per-gpu=1")),
            (1, format!("--gres=gpu:{gpus} --ntasks-per-gpu=1")),
            (1, format!("--gres=gpu:{gpus} --gpu-bind=closest --gres-flags=enforce-binding")),
            (if name == "gpu" { 3 } else { 0 }, "--gres=scratch:2".into()),
        ]);
        self.size.has_gpus = option.contains("gpu");
        self.ask(option);
    }
}
