//! Asking HTCondor for the jobs that have ended, and matching DAGs to their decisions.

use std::collections::HashMap;
use std::process::Command;

use dagfit::audit::{Record, System};
use dagfit::htcondor::log::HISTORY_ATTRIBUTES;
use dagfit::units::{Seconds, UnixTime};
use serde::Deserialize;

use super::{check, tools};
use crate::batch::history::{Answer, Ending, OVERLAP_SECONDS};
use crate::batch::tool::marked_line;

pub fn ask(last_asked: Option<UnixTime>) -> Answer {
    let since = last_asked.map_or(0, |asked| asked.0.saturating_sub(OVERLAP_SECONDS));
    let mut command = Command::new("condor_history");
    command.args(["-long", "-attributes", &HISTORY_ATTRIBUTES.join(",")]);
    command.args(["-constraint", &format!("EnteredCurrentStatus >= {since}")]);
    Answer::Command(command)
}

/// What dagfit wrote on a job that is queued or has ended.
pub fn stamp(job: &str) -> Option<String> {
    check::policy_path()?;
    marked_line("condor_q", &["-allusers", job, "-af", "DagfitAudit"], "v1 ").or_else(|| {
        marked_line("condor_history", &[job, "-limit", "1", "-af", "DagfitAudit"], "v1 ")
    })
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Dagman {
    cluster_id: u64,
    owner: String,
    entered_current_status: u64,
    exit_code: Option<i64>,
}

pub fn dagmen(since: UnixTime) -> anyhow::Result<Vec<Dagman>> {
    let constraint = format!("JobUniverse == 7 && EnteredCurrentStatus >= {}", since.0);
    let attributes = "ClusterId,Owner,EnteredCurrentStatus,ExitCode";
    tools::ads("condor_history", &["-constraint", &constraint, "-attributes", attributes])
}

/// A DAG is planned as its DAGMan starts, so it ran from its record to DAGMan's end.
pub fn join(records: &[Record], dagmen: &[Dagman], endings: &mut [Option<Ending>]) {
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
