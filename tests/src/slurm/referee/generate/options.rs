//! The rest of sbatch's options.

use super::Draft;

/// In most scripts, and without bearing on the job's size.
const EVERYDAY: [&str; 12] = [
    "--job-name=sweep",
    "-J fit",
    "--output=sweep-%j.out",
    "--error=sweep-%j.err",
    "--account=physics",
    "-A Physics",
    "--mail-type=END,FAIL --mail-user=me@localhost",
    "--comment=rerun",
    "--no-requeue",
    "--requeue",
    "--export=ALL",
    "--open-mode=append",
];

/// `{node}` is what the partition's nodes are called, and `{most}` one node less than the job asks.
const UNUSUAL: [&str; 66] = [
    "--qos=wide",
    "--qos=Wide",
    "-q WIDE",
    "--qos=many",
    "--qos=Many",
    "--qos=roomy",
    "--qos=narrow",
    "--qos=normal",
    "--constraint={node}",
    "-C {node}*{most}",
    "--constraint=[{node}*{most}]",
    "-C {node}*2",
    "--constraint={node}|fast",
    "--constraint=[{node}|fast]",
    "--constraint=[slow*2&fast*1]",
    "--prefer={node}",
    "--prefer={node}*{most}",
    "--batch={node} -C {node}",
    "--nodelist={node}[1-{most}]",
    "-w {node}2",
    "--exclude={node}1",
    "-x fast[1-3]",
    "--contiguous",
    "--spread-job",
    "--switches=1",
    "--use-min-nodes",
    "--nodes=2-4",
    "--mincpus=2",
    "--mincpus=4",
    "--tmp=100",
    "--licenses=solver:2",
    "--ntasks-per-core=1",
    "--ntasks-per-core=2",
    "--ntasks-per-socket=2",
    "--sockets-per-node=1",
    "--cores-per-socket=2",
    "--threads-per-core=1",
    "--threads-per-core=2",
    "-B 1:2:1",
    "--hint=nomultithread",
    "--hint=multithread",
    "--hint=compute_bound",
    "--hint=memory_bound",
    "--core-spec=1",
    "--thread-spec=1",
    "--overcommit",
    "--oversubscribe",
    "--exclusive=user",
    "--distribution=cyclic",
    "-m block:block",
    "--distribution=plane=2",
    "-m block,Pack",
    "--mem-bind=local",
    "--cpu-freq=high",
    "--time-min=200",
    "--signal=B:USR1@60",
    "--nice=100",
    "--no-kill",
    "--wait-all-nodes=1",
    "--propagate=STACK",
    "--acctg-freq=task=30",
    "--profile=none",
    "--wckey=sweep",
    "--deadline=now+3days",
    "--delay-boot=1",
    "--chdir=@HOME@",
];

/// With these the job starts late, or many times, or on any nodes, or without the variable that
/// keeps its ports on loopback. It is submitted, but not run.
const NOT_RUN: [&str; 11] = [
    "--array=1-20",
    "--array=0-30:3%8",
    "--hold",
    "--begin=now+1hour",
    "--export=NONE",
    "--get-user-env",
    "--dependency=singleton --kill-on-invalid-dep=yes",
    "--partition=plain,least",
    "--partition=main,gpu",
    "--partition=big,whole,ht",
    "hetjob\n#SBATCH -p plain -n2",
];

const VARIABLES: [(&str, &str); 6] = [
    ("SBATCH_QOS", "wide"),
    ("SBATCH_EXCLUSIVE", "exclusive"),
    ("SBATCH_MEM_PER_NODE", "1500"),
    ("SLURM_HINT", "nomultithread"),
    ("SRUN_CPUS_PER_TASK", "2"),
    ("OMP_NUM_THREADS", "2"),
];

impl Draft {
    pub(super) fn add_options(&mut self) {
        for _ in 0..self.between(0, 3) {
            let option = self.any(&EVERYDAY);
            self.ask(option);
        }
        let most = (self.size.nodes - 1).max(1).to_string();
        for probability in [0.55, 0.15] {
            if self.unusually(probability) {
                let option = self.any(&UNUSUAL).replace("{node}", self.size.partition.prefix);
                self.ask(option.replace("{most}", &most));
            }
        }
        if self.unusually(0.08) {
            let variable = self.any(&VARIABLES);
            self.case.environment.push(variable);
        }
        if self.unusually(0.1) {
            let option = self.any(&NOT_RUN);
            self.ask(option);
            self.case.can_run = false;
        }
    }
}
