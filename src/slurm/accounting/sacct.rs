//! What `sacct -P` or `sacct -p` prints, with its header and any choice of columns.

use super::job;
use super::job::{Parts, RESIZING, SlurmJob};
use crate::Result;
use crate::history::Outcome;
use crate::history::log::{Parsed, Parser, time};
use crate::read::{Format, Submission};
use crate::slurm::request::Array;
use crate::source::Source;
use crate::workflow::{Builder, Vertex};

/// The columns to ask for. Those that users write come last, where they can displace no other.
pub const COLUMNS: &str =
    "JobID,User,State,ElapsedRaw,Eligible,Start,End,NNodes,NodeList,Timelimit,WorkDir,JobName";

#[derive(Default)]
pub(super) struct Sacct {
    header: Header,
    parts: Parts,
}

#[derive(Default)]
struct Header {
    delimiter: String,
    /// In lower case. Empty until the header is read.
    columns: Vec<String>,
}

struct Row<'a> {
    columns: &'a [String],
    values: Vec<&'a str>,
}

/// `--delimiter` is a usual one, or else what stands between the first two of [`COLUMNS`].
fn delimiter(header: &str) -> Option<&str> {
    let usual = ["|", "\t", ",", ";"].into_iter().find(|usual| header.contains(usual));
    let chosen = || Some(header.strip_prefix("JobID")?.split_once("User")?.0);
    usual.or_else(|| chosen().filter(|between| !between.trim().is_empty()))
}

pub(super) fn opens(first: &str) -> bool {
    let is_id = |name: &str| ["jobid", "jobidraw"].contains(&&*name.trim().to_lowercase());
    match delimiter(first) {
        Some(delimiter) => first.split(delimiter).any(is_id),
        None => first.trim_start().starts_with("JobID "),
    }
}

impl Header {
    /// Nothing for a header, a blank line, or a step, which repeats part of its job.
    fn row<'a>(&'a mut self, line: &'a str) -> Result<Option<Row<'a>>, String> {
        if line.trim().is_empty() {
            return Ok(None);
        }
        if self.columns.is_empty() {
            self.delimiter =
                delimiter(line).ok_or("run sacct with -P, which cuts no value short")?.to_owned();
            self.columns =
                line.split(&self.delimiter).map(|name| name.trim().to_lowercase()).collect();
            let has = |name: &str| self.columns.iter().any(|column| column == name);
            let timed = has("elapsed") || has("elapsedraw") || (has("start") && has("end"));
            return match has("state") && timed {
                true => Ok(None),
                false => Err("sacct's --format must include State and Elapsed".to_owned()),
            };
        }
        let row = Row { columns: &self.columns, values: line.split(&self.delimiter).collect() };
        let (found, wanted) = (row.values.len(), row.columns.len());
        if found != wanted {
            return Err(format!("{found} fields, but the header has {wanted}"));
        }
        let is_job = !row.id().contains('.') && !row.id().to_lowercase().starts_with("jobid");
        Ok(is_job.then_some(row))
    }
}

impl<'a> Row<'a> {
    fn get(&self, column: &str) -> Option<&'a str> {
        let index = self.columns.iter().position(|name| name == column)?;
        Some(self.values[index].trim()).filter(|value| !value.is_empty())
    }

    fn date(&self, column: &str) -> Option<f64> {
        let text = self.get(column)?;
        time::date(text).or_else(|| time::number(column, text).ok())
    }

    fn id(&self) -> &'a str {
        self.get("jobid").or(self.get("jobidraw")).unwrap_or_default()
    }

    fn outcome(&self) -> Option<Outcome> {
        job::outcome(self.get("state")?)
    }

    fn seconds(&self) -> Result<f64, String> {
        match (self.get("elapsedraw"), self.get("elapsed")) {
            (Some(raw), _) => time::number("ElapsedRaw", raw),
            (None, Some(text)) => {
                super::duration(text).ok_or_else(|| format!("Elapsed is {text:?}, not a duration"))
            }
            (None, None) => (self.date("end").zip(self.date("start")))
                .map(|(ended, started)| ended - started)
                .ok_or_else(|| "the job has no Elapsed".to_owned()),
        }
    }

    /// The record of the job, if it has ended with this row.
    fn add_to(&self, parts: &mut Parts) -> Parsed {
        let state = self.get("state").unwrap_or_default();
        let is_timed = self.outcome().is_some() || state == RESIZING;
        parts.add(&SlurmJob {
            id: self.id(),
            array: self.id().split_once('_'),
            user: self.get("user"),
            name: self.get("jobname").unwrap_or("job"),
            directory: self.get("workdir").unwrap_or_default(),
            state,
            seconds: if is_timed { self.seconds()? } else { 0.0 },
            eligible: self.date("eligible").or(self.date("submit")),
            started: self.date("start"),
            ended: self.date("end"),
            is_local_time: self.get("end").and_then(time::date).is_some(),
            nodes: self.get("nnodes").or(self.get("allocnodes")),
            node_list: self.get("nodelist"),
            time_limit: self.get("timelimit").and_then(super::duration),
        })
    }
}

impl Parser for Sacct {
    fn line(&mut self, line: &str) -> Parsed {
        self.header.row(line)?.map_or(Ok(None), |row| row.add_to(&mut self.parts))
    }
}

pub fn is_listing(source: &Source) -> bool {
    source.text().lines().find(|line| !line.trim().is_empty()).is_some_and(opens)
}

/// The listing as independent tasks, one for each job. Only a completed job has a runtime.
pub fn submission(source: &Source) -> Result<Submission> {
    let (Sacct { mut header, mut parts }, mut builder) = (Sacct::default(), Builder::new());
    for (number, line) in source.lines() {
        let add = |row: Row| add(&mut builder, &row, &mut parts);
        let added = header.row(line).and_then(|row| row.map_or(Ok(()), add));
        added.map_err(|cause| source.error(number, cause))?;
    }
    let workflow = builder.build().map_err(|cause| source.error(1, cause))?;
    Ok(Submission::of(source.path(), Format::Sacct, workflow))
}

/// One row stands for all the pending jobs of an array: `70_[4-9%2]`.
fn add(builder: &mut Builder, row: &Row, parts: &mut Parts) -> Result<(), String> {
    let mut vertex = Vertex::TASK;
    vertex.program = builder.program(row.get("jobname").unwrap_or_default());
    let completed = row.add_to(parts)?.filter(|job| job.outcome == Outcome::Completed);
    vertex.runtime = completed.map(|job| job.seconds);
    let Some((array, indices)) = row.id().strip_suffix(']').and_then(|id| id.split_once("_["))
    else {
        // A requeued job is listed once for each start.
        match builder.find(row.id()) {
            Some(id) => *builder.vertex_mut(id) = vertex,
            None => drop(builder.add(row.id(), vertex).map_err(|cause| cause.to_string())?),
        }
        return Ok(());
    };
    let indices = indices.parse::<Array>().map_err(|cause| cause.to_string())?;
    builder.expect(indices.count().into()).map_err(|cause| cause.to_string())?;
    for index in indices.indices() {
        builder.add(&format!("{array}_{index}"), vertex).map_err(|cause| cause.to_string())?;
    }
    Ok(())
}
