//! What became of the jobs that were decided on, according to the batch systems.

use std::collections::{HashMap, VecDeque};
use std::path::Path;

use dagfit::audit::{Record, System};
use dagfit::history::Outcome;
use dagfit::slurm::accounting::slurm_workflow;
use dagfit::units::{Seconds, UnixTime};
use serde::{Deserialize, Serialize};

use super::policies::slurm_conf;
use crate::output::warn;
use crate::{history, htcondor};

/// Logs round to whole seconds, and a job is stamped a moment before or after its record.
const CLOCK_SLACK: Seconds = Seconds(3.0);

/// A job that has ended.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ending {
    pub job: String,
    pub seconds: Seconds,
    pub completed: bool,
    pub timed_out: bool,
}

/// Each record's ending, where one is known. A batch system that cannot be asked gives a warning.
pub fn endings(records: &[Record]) -> Vec<Option<Ending>> {
    let mut endings = vec![None; records.len()];
    let since = |system| records.iter().find(|record| record.system == system).map(|r| r.time);
    if let Some(since) = since(System::Slurm).filter(|_| slurm_conf().is_some()) {
        match history::slurm_jobs(since) {
            Ok(jobs) => join_slurm(records, jobs, &mut endings),
            Err(error) => warn(format_args!("no actual times from Slurm: {error:#}")),
        }
    }
    if let Some(since) = since(System::Htcondor).filter(|_| htcondor::check::version().is_some()) {
        match dagmen(since) {
            Ok(dagmen) => join_htcondor(records, &dagmen, &mut endings),
            Err(error) => warn(format_args!("no actual times from HTCondor: {error:#}")),
        }
    }
    endings
}

/// A job has no number when it is decided, and the jobcomp file holds no comment. So jobs are
/// matched by user, folder and name, each to the first record that was made when it was submitted.
fn join_slurm(
    records: &[Record],
    mut jobs: Vec<dagfit::history::Record>,
    endings: &mut [Option<Ending>],
) {
    let mut unmatched: HashMap<(&str, String), VecDeque<usize>> = HashMap::new();
    for (index, record) in records.iter().enumerate().filter(|(_, r)| r.system == System::Slurm) {
        let workflow = slurm_workflow(Path::new(&record.directory), &record.name);
        unmatched.entry((&record.user, workflow)).or_default().push_back(index);
    }
    jobs.retain(|job| job.allocation.is_some());
    jobs.sort_by_key(|job| job.run.parse::<u64>().unwrap_or(u64::MAX));
    for job in &jobs {
        let Some(owner) = job.owner.as_deref() else { continue };
        // Where the log cannot tell a resized job's wait, its time includes the wait.
        let waited = job.waited.unwrap_or_default();
        let Some(candidates) = unmatched.get_mut(&(owner, job.workflow.clone())) else { continue };
        let gap = |index: usize| job.ended.since(records[index].time) - job.seconds - waited;
        let found = candidates.iter().position(|&index| gap(index).0.abs() <= CLOCK_SLACK.0);
        if let Some(index) = found.and_then(|position| candidates.remove(position)) {
            endings[index] = Some(Ending {
                job: job.run.clone(),
                seconds: job.seconds,
                completed: job.outcome == Outcome::Completed,
                timed_out: job.outcome == Outcome::TimedOut,
            });
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Dagman {
    cluster_id: u64,
    owner: String,
    entered_current_status: u64,
    exit_code: Option<i64>,
}

fn dagmen(since: UnixTime) -> anyhow::Result<Vec<Dagman>> {
    let constraint = format!("JobUniverse == 7 && EnteredCurrentStatus >= {}", since.0);
    let attributes = "ClusterId,Owner,EnteredCurrentStatus,ExitCode";
    htcondor::ads("condor_history", &["-constraint", &constraint, "-attributes", attributes])
}

/// A DAG is planned as its DAGMan starts, so it ran from its record to DAGMan's end.
fn join_htcondor(records: &[Record], dagmen: &[Dagman], endings: &mut [Option<Ending>]) {
    let mut by_job: HashMap<_, _> = dagmen.iter().map(|d| (d.cluster_id.to_string(), d)).collect();
    // A DAGMan that was restarted planned again, and only its last plan ran to the end.
    for (record, ending) in records.iter().zip(endings).rev() {
        let Some(job) = record.job.as_ref().filter(|_| record.system == System::Htcondor) else {
            continue;
        };
        if let Some(dagman) = by_job.get(job).copied().filter(|d| d.owner == record.user) {
            by_job.remove(job);
            let seconds = UnixTime(dagman.entered_current_status).since(record.time);
            let completed = dagman.exit_code == Some(0);
            let ended = Ending { job: job.clone(), seconds, completed, timed_out: false };
            *ending = Some(ended).filter(|_| seconds >= Seconds::ZERO);
        }
    }
}

#[cfg(test)]
mod tests {
    use dagfit::cause::Cause;
    use dagfit::decide::Decision;

    use super::*;

    #[test]
    fn a_slurm_job_meets_the_record_of_its_own_submission() {
        let record = |time| Record {
            time: UnixTime(time),
            name: "farm".into(),
            directory: "/work".into(),
            ..Record::new(System::Slurm, "u".into(), Decision::failed(Cause::Slowdown, ""))
        };
        let job = |id: &str, owner: &str, submitted: u64| dagfit::history::Record {
            owner: Some(owner.into()),
            workflow: "/work/farm".into(),
            run: id.into(),
            waited: Some(Seconds(10.0)),
            seconds: Seconds(50.0),
            ended: UnixTime(submitted + 60),
            allocation: Some(Default::default()),
            ..Default::default()
        };
        let mut endings = vec![None; 4];
        let jobs = vec![job("10", "u", 200), job("8", "other", 100), job("9", "u", 201)];
        join_slurm(&[record(100), record(200), record(200), record(300)], jobs, &mut endings);
        let ids: Vec<_> = endings.iter().map(|ending| Some(&*ending.as_ref()?.job)).collect();
        assert_eq!(ids, [None, Some("9"), Some("10"), None]);
    }
}
