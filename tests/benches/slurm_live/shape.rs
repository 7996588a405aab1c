//! A real workflow as a Makeflow job of sleep tasks that asks for its width.
//!
//! `DAGFIT_MAKEFLOW` names a folder with another build of `makeflow` and `work_queue_worker`.

use std::fmt::{self, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use dagfit::workflow::{Levels, VertexId, Workflow};
use dagfit_tests::slurm::{Cluster, Job, User};

/// The most nodes that the test bed has.
pub const MOST_NODES: u32 = 96;
/// All nodes share this machine's cores, so one job's workers start before the next job comes.
const LAUNCH_PER_NODE: Duration = Duration::from_millis(60);
/// Every workflow's runtimes are scaled so that its critical path takes this long at speed 1.
const CRITICAL_PATH_SECONDS: f64 = 60.0;

/// Sleeps for its node's class, and prints when it began and ended.
const TASK: &str = "#!/bin/bash
case $SLURMD_NODENAME in mid*) shift ;; fast*) shift 2 ;; esac
began=$EPOCHREALTIME; sleep $1; echo $began $EPOCHREALTIME
";

pub struct Shape {
    name: String,
    pub width: u32,
    /// On each node: the fewest with which the width fits the test bed.
    pub cores: u32,
    workflow: Workflow,
    seconds: Vec<f64>,
}

impl Shape {
    pub fn read(path: &Path) -> Self {
        let read = dagfit::formats::submission(path);
        let workflow = read.unwrap_or_else(|error| panic!("{error}")).workflow.unwrap();
        let real = workflow.vertices().iter().map(|vertex| vertex.runtime.unwrap_or_default().0);
        let real: Vec<_> = real.collect();
        let longest = workflow.bottom_levels(&real).into_iter().fold(0.0, f64::max);
        let seconds = real.iter().map(|real| real * CRITICAL_PATH_SECONDS / longest).collect();
        let name = path.file_stem().unwrap().to_string_lossy().replace("-chameleon", "");
        let width = Levels::of(&workflow).width();
        Self { name, width, cores: width.div_ceil(MOST_NODES), workflow, seconds }
    }

    pub fn nodes(&self) -> u32 {
        self.width.div_ceil(self.cores)
    }

    pub fn submit<'a>(&self, cluster: &'a Cluster, speeds: [f64; 3]) -> (User<'a>, Job<'a>) {
        let user = self.write(cluster, speeds);
        let job = user.sbatch(&["job.sh"]);
        thread::sleep(LAUNCH_PER_NODE * self.nodes());
        (user, job)
    }

    /// The node-seconds that dagfit expects, as asked for and as rewritten. The job is held.
    pub fn predicted_cost(&self, cluster: &Cluster, speeds: [f64; 3]) -> [f64; 2] {
        let job = self.write(cluster, speeds).sbatch(&["--hold", "job.sh"]);
        let decision = job.record().decision;
        [(self.nodes(), decision.baseline_seconds), (job.nodes(), decision.predicted_seconds)]
            .map(|(nodes, time)| f64::from(nodes) * time.expect("the job was sized").0)
    }

    /// The size of a job that is held, not run. Its login shell could find any build of Makeflow.
    pub fn nodes_for_any_order(&self, cluster: &Cluster, speeds: [f64; 3]) -> u32 {
        let user = self.write(cluster, speeds);
        user.write("job.sh", user.read("job.sh").replace("#!/bin/bash", "#!/bin/bash -l"));
        user.sbatch(&["--hold", "job.sh"]).nodes()
    }

    fn write<'a>(&self, cluster: &'a Cluster, speeds: [f64; 3]) -> User<'a> {
        let user = cluster.user();
        let (mut rules, mut table) = (String::from("CORES=1\n"), String::new());
        let home = user.home().display();
        for task in self.workflow.tasks() {
            let file = |id: &VertexId| format!(" t{id}");
            let inputs: String = self.workflow.parents(task).iter().map(file).collect();
            let seconds = self.seconds[task as usize];
            let [slow, mid, fast] = speeds.map(|speed| seconds / speed);
            _ = writeln!(
                rules,
                "t{task}:{inputs}\n\t{home}/task {slow:.3} {mid:.3} {fast:.3} >t{task}\n"
            );
            _ = writeln!(table, "t{task},{seconds:.3}");
        }
        user.write("flow.mf", rules);
        user.write("flow.mf.runtimes.csv", table);
        user.write("task", TASK);

        user.write_makeflow_job(&format!("-N{} -c{} -t20", self.nodes(), self.cores));
        let build = std::env::var("DAGFIT_MAKEFLOW").map(|folder| format!("PATH={folder}:$PATH\n"));
        // Without `--disk`, a worker of several cores leaves one idle, and the width is not had.
        let worker = format!("--cores {} --disk 1000", self.cores);
        let script = (user.read("job.sh").replace("--cores 1", &worker))
            .replace("srun ", &format!("{}date +%s.%N >began\nsrun ", build.unwrap_or_default()));
        user.write("job.sh", script + "date +%s.%N >ended\n");
        user
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cores {
            1 => write!(f, "{}", self.name),
            cores => write!(f, "{}, {cores} cores", self.name),
        }
    }
}
