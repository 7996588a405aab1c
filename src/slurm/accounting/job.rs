//! A finished Slurm job, as both `sacct` and the jobcomp file tell of it.

use std::path::Path;

use foldhash::HashMap;

use crate::history::log::{Parsed, time};
use crate::history::{ARRAY_MARK, Allocation, Outcome, Record};
use crate::units::{Nodes, Seconds};

/// The state of the part of a job that ended when it gave nodes back.
pub(crate) const RESIZING: &str = "RESIZING";

#[derive(Default)]
pub(super) struct SlurmJob<'a> {
    pub id: &'a str,
    /// The array's job id and this job's index in it.
    pub array: Option<(&'a str, &'a str)>,
    pub user: Option<&'a str>,
    pub name: &'a str,
    pub directory: &'a str,
    pub state: &'a str,
    pub seconds: f64,
    pub eligible: Option<f64>,
    pub started: Option<f64>,
    pub ended: Option<f64>,
    pub is_local_time: bool,
    pub nodes: Option<&'a str>,
    pub node_list: Option<&'a str>,
    pub time_limit: Option<f64>,
}

/// A job's name in [`Record::workflow`]. `directory` is empty where the log does not give it.
pub fn slurm_workflow(directory: &Path, job_name: &str) -> String {
    match directory.as_os_str().is_empty() {
        true => job_name.to_owned(),
        false => format!("{}/{job_name}", directory.to_string_lossy().trim_end_matches('/')),
    }
}

/// `None` for a job that has not ended, or whose end was not its own doing.
pub(super) fn outcome(state: &str) -> Option<Outcome> {
    match state {
        "COMPLETED" => Some(Outcome::Completed),
        "FAILED" | "OUT_OF_MEMORY" | "NODE_FAIL" | "BOOT_FAIL" => Some(Outcome::Failed),
        "TIMEOUT" | "DEADLINE" => Some(Outcome::TimedOut),
        _ => None,
    }
}

/// Joins the parts in which Slurm records a job that changed its size while it ran.
#[derive(Default)]
pub(super) struct Parts {
    /// The jobs whose last part is still to come, by id.
    unfinished: HashMap<String, SoFar>,
}

/// The parts of a job up to some moment.
#[derive(Clone, Copy)]
struct SoFar {
    seconds: f64,
    ended: Option<f64>,
    /// The wait and the size are those of the first part.
    waited: Option<f64>,
    nodes: Option<Nodes>,
}

impl Parts {
    /// The record of the whole job, if `part` is its last.
    pub(super) fn add(&mut self, part: &SlurmJob) -> Parsed {
        let whole = match self.unfinished.remove(part.id) {
            Some(before) => before.followed_by(part),
            None => SoFar::first(part),
        };
        if part.state == RESIZING {
            self.unfinished.insert(part.id.to_owned(), whole);
        }
        part.record(whole)
    }
}

impl SoFar {
    fn first(part: &SlurmJob) -> Self {
        let waited = part.started.zip(part.eligible).map(|(started, eligible)| started - eligible);
        let nodes = part.nodes.and_then(|nodes| nodes.parse().ok()).map(Nodes);
        let first = Self { seconds: part.seconds, ended: part.ended, waited, nodes };
        // The jobcomp file gives the moment of the resize as the start too. The wait cannot be
        // told from the run then, and a run that seems too long is the safer mistake.
        match part.state == RESIZING && part.started == part.ended {
            true => Self { seconds: waited.unwrap_or(0.0).max(0.0), waited: None, ..first },
            false => first,
        }
    }

    fn followed_by(self, part: &SlurmJob) -> Self {
        let between = part.started.zip(self.ended).map_or(0.0, |(started, ended)| started - ended);
        Self { seconds: self.seconds + between.max(0.0) + part.seconds, ended: part.ended, ..self }
    }
}

impl SlurmJob<'_> {
    /// A job of an array is a task. Any other may have held a whole workflow.
    fn record(&self, SoFar { seconds, waited, nodes, .. }: SoFar) -> Parsed {
        let Some(outcome) = outcome(self.state) else { return Ok(None) };
        let job = Record {
            owner: self.user.map(str::to_owned),
            workflow: slurm_workflow(Path::new(self.directory), self.name),
            outcome,
            seconds: time::whole_duration(seconds)?,
            ended: time::unix(self.ended.unwrap_or(0.0)),
            is_local_time: self.is_local_time,
            host: self.node_list.filter(|list| !list.contains([',', '['])).map(str::to_owned),
            waited: waited.and_then(|waited| time::duration(waited).ok()),
            ..Record::default()
        };
        // A job that failed is requeued under the same id.
        let attempt = |id| format!("{id} {}", self.state);
        Ok(Some(match self.array {
            Some((array, index)) => Record {
                workflow: format!("{}{ARRAY_MARK}", job.workflow),
                run: array.to_owned(),
                task: format!("{}_{index}", self.name),
                attempt: attempt(array),
                program: self.name.to_owned(),
                parents: Some(Vec::new()),
                ..job
            },
            None => Record {
                run: self.id.to_owned(),
                attempt: attempt(self.id),
                allocation: Some(Allocation { nodes, time_limit: self.time_limit.map(Seconds) }),
                ..job
            },
        }))
    }
}
