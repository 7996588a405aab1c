//! How a farm starts its steps, and the commands before and after it.

use super::Draft;

const USUAL: [(u32, &str); 5] = [
    (6, "srun --exact -N1 -n1"),
    (4, "srun --exclusive -N1 -n1"),
    (2, "srun --exact --nodes=1 --ntasks=1"),
    (1, "srun -n 1 --exclusive"),
    (1, "srun -N1 -n1"),
];

const FLAGS: [&str; 18] = [
    "-c2",
    "-c 4",
    "--cpus-per-task=1",
    "--mem=100M",
    "--mem=400M",
    "--mem=500",
    "--mem=1000",
    "--mem=0",
    "--mem-per-cpu=50M",
    "--mem-per-cpu=200M",
    "--overlap",
    "--whole",
    "--threads-per-core=1",
    "--hint=nomultithread",
    "--cpu-bind=none",
    "--gres=none",
    "--kill-on-bad-exit=1 --quiet",
    "--time=300 --job-name=fit --unbuffered",
];

const GPU_FLAGS: [&str; 6] = [
    "--gres=gpu:1",
    "--gres=gpu:1 --mem=100",
    "--gpus=1",
    "-G 2",
    "--gpus-per-task=1",
    "--gpus-per-node=1",
];

const VARIABLES: [&str; 14] = [
    "SRUN_CPUS_PER_TASK=2",
    "SRUN_CPUS_PER_TASK=4",
    "SLURM_CPUS_PER_TASK=2",
    "SLURM_EXACT=1",
    "SLURM_OVERLAP=1",
    "SLURM_MEM_PER_CPU=200",
    "SLURM_MEM_PER_NODE=400",
    "SLURM_GRES=gpu:1",
    "SLURM_GPUS_PER_TASK=1",
    "SLURM_THREADS_PER_CORE=1",
    "SLURM_HINT=nomultithread",
    "OMP_NUM_THREADS=2",
    "OMP_NUM_THREADS=4",
    "SLURM_CPU_BIND=none",
];

const SET_UP: [&str; 6] = [
    "set -e",
    "cd \"$SLURM_SUBMIT_DIR\"",
    "mkdir -p results",
    "echo \"started at $(date)\"",
    "export OMP_NUM_THREADS=${SLURM_CPUS_PER_TASK:-1}",
    "ulimit -s unlimited",
];

/// `{}` is the name that the command runs under.
const OTHER_WORK: [(u32, &str); 7] = [
    (6, "./task {}"),
    (2, "seq 8 | xargs -P 8 -I@ ./task {}"),
    (1, "OMP_NUM_THREADS=8 ./task {}"),
    (1, "srun ./task {}"),
    (1, "srun -N1 -n1 ./task {}"),
    (1, "srun -N1 -n1 -c4 ./task {}"),
    (1, "srun --exact -N1 -n1 --mem=400M ./task {}"),
];

impl Draft {
    pub(super) fn add_set_up(&mut self) {
        for _ in 0..self.between(0, 2) {
            let command = self.any(&SET_UP);
            self.line(command);
        }
        if self.unusually(0.25) {
            let variable = self.any(&VARIABLES);
            self.line(&format!("export {variable}"));
        }
    }

    /// Says whether the command is a step.
    pub(super) fn maybe_add_other_work(&mut self, name: &str, probability: f64) -> bool {
        let command = self.unusually(probability).then(|| self.weighted(&OTHER_WORK));
        command.inspect(|c| self.line(&c.replace("{}", name))).is_some_and(|c| c.contains("srun"))
    }

    /// The words before a task's command.
    pub(super) fn srun(&mut self) -> String {
        let mut words = vec![self.weighted(&USUAL)];
        if self.size.cpus_per_task > 1 && self.chance(0.7) {
            words.push("-c $SLURM_CPUS_PER_TASK");
        }
        if self.size.has_gpus && self.chance(0.7) {
            words.push(self.any(&GPU_FLAGS));
        }
        if self.case.header.iter().any(|line| line.contains("scratch")) && self.chance(0.6) {
            words.push("--gres=scratch:1");
        }
        if self.unusually(0.35) {
            words.push(self.any(&FLAGS));
        }
        words.join(" ")
    }
}
