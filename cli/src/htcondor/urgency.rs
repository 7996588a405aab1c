//! New priorities for the idle jobs of this host's schedd.

use std::collections::BTreeMap;

use anyhow::Result;
use dagfit::htcondor::changes::{URGENCY_SHIFT, URGENCY_STAMP};
use dagfit::select::urgency::Stamp;
use serde_json::Value;

use super::tools;
use crate::batch::urgency::{Change, Moment};

const IDLE: i64 = 1;

/// Keeps a command line and the schedd's transaction short.
const JOBS_PER_EDIT: usize = 200;

pub fn changes(moment: &Moment<'_>) -> Result<Vec<Change>> {
    let wanted =
        format!("(JobStatus == {IDLE} && isString({URGENCY_STAMP})) || DAG_NodesTotal > 0");
    let attributes = format!(
        "ClusterId,ProcId,JobStatus,JobPrio,DAGManJobId,DAG_NodesTotal,DAG_NodesDone,{URGENCY_STAMP},{URGENCY_SHIFT}"
    );
    Ok(changes_in(&tools::queue(&wanted, &attributes)?, moment))
}

/// Jobs that change alike change together.
fn changes_in(jobs: &[Value], moment: &Moment<'_>) -> Vec<Change> {
    let to_do = |dag: &Value| {
        let done = dag["DAG_NodesDone"].as_f64()? / dag["DAG_NodesTotal"].as_f64()?.max(1.0);
        Some((dag["ClusterId"].as_i64()?, (1.0 - done).clamp(0.0, 1.0)))
    };
    let to_do: BTreeMap<_, _> = jobs.iter().filter_map(to_do).collect();
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for job in jobs.iter().filter(|job| job["JobStatus"] == IDLE) {
        let share = job["DAGManJobId"].as_i64().and_then(|dag| to_do.get(&dag)).unwrap_or(&1.0);
        if let Some(edit) = edit(job, *share, moment) {
            alike.entry(edit).or_default().push(format!("{}.{}", job["ClusterId"], job["ProcId"]));
        }
    }
    let mut changes = Vec::new();
    for ([before, after, shift], jobs) in alike {
        let edits = [format!("JobPrio={after}"), format!("{URGENCY_SHIFT}={shift}")];
        changes.extend(jobs.chunks(JOBS_PER_EDIT).map(|jobs| Change {
            jobs: jobs.to_vec(),
            before,
            after,
            arguments: [jobs, &edits].concat(),
        }));
    }
    changes
}

/// The job's priority before and after, and its new shift, with `share` of its DAG still to run.
/// The shift is added to the job's own priority, so that the order within a DAG stays.
fn edit(job: &Value, share: f64, moment: &Moment<'_>) -> Option<[i32; 3]> {
    let number = |name: &str| i32::try_from(job[name].as_i64()?).ok();
    let (priority, old) = (number("JobPrio")?, number(URGENCY_SHIFT)?);
    let stamp: Stamp = job[URGENCY_STAMP].as_str()?.parse().ok()?;
    let stamp = Stamp { latency: stamp.latency * share, ..stamp };
    let shift = stamp.factors(moment.site, &[], moment.now).shift(moment.policy);
    (shift != old).then_some([priority, priority.checked_sub(old)?.checked_add(shift)?, shift])
}

#[cfg(test)]
mod tests {
    use dagfit::policy::selection::Urgency;
    use dagfit::site::Site;
    use dagfit::units::UnixTime;
    use serde_json::json;

    use super::*;

    fn node(cluster: u32, priority: i32, stamp: &str) -> Value {
        json!({ "ClusterId": cluster, "ProcId": 0, "JobStatus": 1, "JobPrio": priority, "DAGManJobId": 1,
                URGENCY_STAMP: stamp, URGENCY_SHIFT: 5 })
    }

    #[test]
    fn a_dag_moves_as_one_by_the_work_that_it_has_left() {
        // Half of 2,000 s is left and 1,000 s remain, so the laxity is zero.
        let stamp = "1:50:1000:2000:0.000:0";
        let dag =
            json!({ "ClusterId": 1, "JobStatus": 2, "DAG_NodesTotal": 8, "DAG_NodesDone": 4 });
        let jobs = [
            dag,
            node(2, 5, stamp),
            node(3, 5, stamp),
            node(4, 105, stamp),
            node(5, 5, "no stamp"),
        ];
        let policy = &Urgency { band: 60, ..Urgency::default() };
        let changes =
            changes_in(&jobs, &Moment { policy, site: &Site::default(), now: UnixTime(0) });
        let found: Vec<_> =
            changes.iter().map(|change| (change.jobs.join(" "), change.after)).collect();
        assert_eq!(found, [("2.0 3.0".into(), 40), ("4.0".into(), 140)]);
    }
}
