//! Finding DAGs that their cap has brought to a halt.

use std::collections::BTreeMap;

use dagfit::units::UnixTime;
use serde::Deserialize;

use super::tools;
use super::uncap::audit_field;

/// Between two waves of jobs a DAG may run nothing for a cycle or two.
const QUIET_CYCLES: u64 = 5;

const IDLE: u8 = 1;
const HELD: u8 = 5;

#[derive(Debug, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Job {
    dagfit_audit: String,
    job_status: u8,
    entered_current_status: u64,
    last_rej_match_reason: Option<String>,
}

/// Each stalled DAG's cluster, with why it cannot go on.
pub fn stalled_dags() -> anyhow::Result<Vec<(u32, &'static str)>> {
    let attributes = "DagfitAudit,JobStatus,EnteredCurrentStatus,LastRejMatchReason";
    let mut dags: BTreeMap<u32, Vec<Job>> = BTreeMap::new();
    for job in tools::queue::<Job>("isString(DagfitAudit) && JobUniverse != 7", attributes)? {
        if let Some(dag) = audit_field(&job.dagfit_audit, "dag") {
            dags.entry(dag).or_default().push(job);
        }
    }
    let cycle = tools::knob("NEGOTIATOR_INTERVAL").and_then(|text| text.parse().ok()).unwrap_or(60);
    let quiet_since = UnixTime::now().0.saturating_sub(QUIET_CYCLES * cycle);
    let suspects = dags.iter().filter_map(|(&dag, jobs)| Some((dag, blockage(jobs, quiet_since)?)));
    Ok(suspects.filter(|&(dag, _)| !finished_a_job(dag, quiet_since)).collect())
}

fn blockage(jobs: &[Job], quiet_since: u64) -> Option<&'static str> {
    let all_in = |states: &[u8]| jobs.iter().all(|job| states.contains(&job.job_status));
    let mut waited = jobs.iter().filter(|job| job.entered_current_status <= quiet_since);
    let cap = |job: &Job, kind| audit_field(&job.dagfit_audit, kind);
    let refused = |job: &Job| {
        let reason = job.last_rej_match_reason.as_deref().unwrap_or_default();
        job.job_status == IDLE
            && cap(job, "limit").is_some()
            && reason.contains("concurrency limit")
    };
    if all_in(&[HELD]) {
        let full = |job| cap(job, "maxjobs").is_some_and(|cap| jobs.len() >= cap as usize);
        return waited.any(full).then_some("held jobs take up all of its MaxJobs");
    }
    (all_in(&[IDLE, HELD]) && waited.any(refused))
        .then_some("it runs nothing, yet the negotiator says that a concurrency limit is reached")
}

fn finished_a_job(dag: u32, since: u64) -> bool {
    let own = format!("regexp(\" dag={dag} \", DagfitAudit)");
    let since = format!("EnteredCurrentStatus < {since}");
    let query = ["-since", &since, "-constraint", &own, "-limit", "1", "-af", "ClusterId"];
    tools::run("condor_history", &query).is_ok_and(|found| !found.trim().is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn job(cap: &str, job_status: u8, entered_current_status: u64) -> Job {
        let last_rej_match_reason = Some("concurrency limit reached".into());
        let dagfit_audit = format!("v1 dag=1 {cap}");
        Job { dagfit_audit, job_status, entered_current_status, last_rej_match_reason }
    }

    #[test]
    fn waiting_behind_ones_own_running_jobs_is_no_stall() {
        assert!(blockage(&[job("limit=1", IDLE, 0)], 100).is_some());
        assert!(blockage(&[job("limit=1", IDLE, 0), job("limit=1", 2, 0)], 100).is_none());
        assert!(blockage(&[job("limit=1", IDLE, 101)], 100).is_none());
    }

    #[test]
    fn held_jobs_stall_a_dag_only_once_they_fill_its_maxjobs() {
        assert!(blockage(&[job("maxjobs=1", HELD, 0)], 100).is_some());
        assert!(blockage(&[job("maxjobs=2", HELD, 0)], 100).is_none());
    }
}
