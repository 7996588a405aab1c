//! disBatch's status file, `TASKFILE_disBatch_DATE_N_status.txt`.

use super::{Parsed, Parser, time};
use crate::history::{Outcome, Record};
use crate::read::command::{program_of, task_name};

const FIELDS: usize = 15;

pub(super) struct Status {
    workflow: String,
    /// When the task on the first line started.
    run: Option<String>,
    /// Whether a barrier has been passed, after which the tasks are no longer independent.
    has_barrier: bool,
}

pub(super) fn opens(first: &str) -> bool {
    let flags = first.split('\t').next().unwrap_or_default();
    first.split('\t').count() >= FIELDS
        && flags.chars().all(|c| c.is_ascii_uppercase() || " []".contains(c))
}

impl Status {
    pub(super) fn new(path: &str) -> Self {
        let workflow = path.rsplit_once("_disBatch_").map_or(path, |(tasks, _)| tasks).to_owned();
        Self { workflow, run: None, has_barrier: false }
    }
}

impl Parser for Status {
    fn line(&mut self, line: &str) -> Parsed {
        if line.trim().is_empty() || line.starts_with("ROE[") {
            return Ok(None);
        }
        let fields: Vec<&str> = line.splitn(FIELDS, '\t').collect();
        let [flags, id, _, _, host, _, status, elapsed, start, end, _, _, _, _, command] =
            fields[..]
        else {
            return Err(format!("{} fields, but a status line has {FIELDS}", fields.len()));
        };
        // R, O and E tell of the status and of output. Any other flag marks a barrier, a task
        // for each engine, or a task that was skipped on resuming.
        if flags.contains(|flag| !" ROE".contains(flag)) {
            self.has_barrier |= command.starts_with("#DISBATCH BARRIER");
            return Ok(None);
        }
        let program = program_of(command).to_owned();
        Ok(Some(Record {
            workflow: self.workflow.clone(),
            task: task_name(&program, time::number("TaskID", id)? as u64),
            attempt: start.to_owned(),
            program,
            outcome: Outcome::of(status == "0"),
            seconds: time::duration(time::number("Elapsed", elapsed)?)?,
            ended: time::unix(time::number("Finish", end)?),
            run: self.run.get_or_insert_with(|| start.to_owned()).clone(),
            host: Some(host.to_owned()),
            parents: (!self.has_barrier).then(Vec::new),
            ..Record::default()
        }))
    }
}
