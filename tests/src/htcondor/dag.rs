//! A DAG that has been submitted.

use dagfit::audit::Record;

use super::{Ad, Events, User, wait_for};

pub struct Dag<'a> {
    pub(super) user: &'a User<'a>,
    pub(super) file: String,
    /// The cluster of the DAGMan job.
    pub id: i64,
}

impl Dag<'_> {
    /// Waits for DAGMan to leave the queue, and returns its exit code.
    #[track_caller]
    pub fn wait(&self) -> i64 {
        let ended = format!("\n005 ({:03}.000.000)", self.id);
        wait_for(&format!("{} to end", self.user.path(&self.file).display()), || {
            self.user.read(&format!("{}.dagman.log", self.file)).contains(&ended).then_some(())
        });
        let finished = || self.user.pool().history(&format!("ClusterId == {}", self.id)).pop();
        let ad = wait_for("DAGMan to reach the history", finished);
        ad.get("ExitCode").map_or(-1, |_| ad.number("ExitCode"))
    }

    /// Waits for the DAG, which must succeed.
    #[track_caller]
    pub fn complete(&self) -> &Self {
        assert_eq!(self.wait(), 0, "{}", self.dagman_out());
        wait_for("the nodes to leave the queue", || self.queued().is_empty().then_some(()));
        self
    }

    pub fn dagman_out(&self) -> String {
        self.user.read(&format!("{}.dagman.out", self.file))
    }

    /// Waits for the hook's line in `dagman.out`, and returns the latest from `dagfit: ` on.
    #[track_caller]
    pub fn notice(&self) -> String {
        let mark = format!("dagfit: DAG {}: ", self.id);
        wait_for(&format!("dagfit's line for {}", self.user.path(&self.file).display()), || {
            let out = self.dagman_out();
            Some(out[out.rfind(&mark)?..].lines().next()?.to_owned())
        })
    }

    /// The latest audit record of this DAG.
    #[track_caller]
    pub fn record(&self) -> Record {
        let own = |record: &Record| record.job == Some(self.id.to_string());
        wait_for("the audit record", || self.user.pool().audit().into_iter().rfind(own))
    }

    pub fn events(&self) -> Events {
        Events::parse(&self.user.read(&format!("{}.nodes.log", self.file)))
    }

    /// The node jobs that are in the queue now.
    pub fn queued(&self) -> Vec<Ad> {
        self.user.pool().queue(&format!("DAGManJobId == {}", self.id))
    }

    /// The node jobs that have left the queue.
    pub fn finished(&self) -> Vec<Ad> {
        self.user.pool().history(&format!("DAGManJobId == {}", self.id))
    }
}
