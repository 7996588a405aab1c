//! Task farms for a user to submit.

use std::fmt::Write;
use std::net::TcpListener;

use super::User;

impl User<'_> {
    /// Writes `job.sh`, which runs `flow.mf` under Makeflow with a worker in every Slurm task.
    pub fn write_makeflow_job(&self, options: &str) {
        let port =
            TcpListener::bind("127.0.0.1:0").and_then(|free| free.local_addr()).unwrap().port();
        // Debian's Makeflow starts Open MPI, which the step id that Slurm 26.05 sets would mislead.
        let script = format!(
            "#!/bin/bash\n#SBATCH {options}\n\
             unset SLURM_STEP_ID\n\
             srun work_queue_worker --cores 1 --single-shot -b 1 localhost {port} &\n\
             makeflow -T wq -p {port} flow.mf\n"
        );
        self.write("job.sh", script);
    }

    /// Writes `flow.mf`: independent rules `t0`, `t1`, .. that sleep so long. Each notes its name
    /// and node in `ran`.
    pub fn write_bag(&self, seconds: &[f64]) {
        let (mut rules, ran) = (String::new(), self.home().join("ran"));
        for (task, seconds) in seconds.iter().enumerate() {
            let note = format!("echo t{task} `printenv SLURMD_NODENAME` >>{}", ran.display());
            _ = writeln!(rules, "t{task}:\n\tsleep {seconds}; {note}; touch t{task}\n");
        }
        self.write("flow.mf", rules);
    }

    /// Writes the runtime table for [`User::write_bag`].
    pub fn write_bag_runtimes(&self, seconds: &[f64]) {
        let row = |(task, seconds)| format!("t{task},{seconds}\n");
        self.write("flow.mf.runtimes.csv", seconds.iter().enumerate().map(row).collect::<String>());
    }

    /// The first words of the lines of `ran`, sorted.
    pub fn tasks_run(&self) -> Vec<String> {
        let ran = self.read("ran");
        let mut tasks: Vec<_> = ran.lines().filter_map(|line| line.split(' ').next()).collect();
        tasks.sort_unstable();
        tasks.into_iter().map(Into::into).collect()
    }
}
