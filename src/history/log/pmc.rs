//! The output of a job that ran pegasus-mpi-cluster, which prints a `[cluster-task ...]` line for
//! each task among whatever else the job prints.

use super::{Parsed, Parser, time};
use crate::history::{Outcome, Record};
use crate::read::command::base_name;

pub(super) struct JobOutput {
    /// The output's folder: its own name changes with each job, and it does not name the DAG.
    workflow: String,
    /// When the task on the first line started.
    run: Option<String>,
}

impl JobOutput {
    pub(super) fn new(path: &str) -> Self {
        Self { workflow: path.rsplit_once('/').map_or("", |(folder, _)| folder).into(), run: None }
    }
}

fn field<'a>(fields: &'a str, key: &str) -> Option<&'a str> {
    let value = fields.split(", ").find_map(|field| field.strip_prefix(key)?.strip_prefix('='));
    value.map(|value| value.trim_matches('"'))
}

impl Parser for JobOutput {
    fn line(&mut self, line: &str) -> Parsed {
        let Some((_, fields)) = line.split_once("[cluster-task ") else { return Ok(None) };
        let fields = fields.trim_end().strip_suffix(']').ok_or("the task's line has no end")?;
        let get = |key| field(fields, key).ok_or_else(|| format!("the task's line has no {key}"));
        let start = get("start")?;
        let run = self.run.get_or_insert_with(|| start.to_owned()).clone();
        let started = time::date(start).ok_or_else(|| format!("start is {start:?}, not a date"))?;
        let seconds = time::duration(time::number("duration", get("duration")?)?)?;
        // Pegasus wraps every task in kickstart, which says nothing about the work.
        let program = field(fields, "app").map(base_name).filter(|app| !app.ends_with("kickstart"));
        Ok(Some(Record {
            workflow: self.workflow.clone(),
            run,
            task: get("name").or_else(|_| get("id"))?.to_owned(),
            attempt: start.to_owned(),
            program: program.unwrap_or_default().to_owned(),
            outcome: Outcome::of(get("status")? == "0"),
            seconds,
            ended: time::unix(started + seconds.0),
            host: field(fields, "hostname").map(str::to_owned),
            ..Record::default()
        }))
    }

    fn end(&mut self) -> Parsed {
        match self.run {
            Some(_) => Ok(None),
            None => Err("not a log in any format that dagfit learns from".to_owned()),
        }
    }
}
