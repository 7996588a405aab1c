//! The file that Slurm writes with `JobCompType=jobcomp/filetxt`.
//!
//! Values are not quoted, and users choose two of them: the name and the folder. So each field is
//! taken from the part of the line that neither can reach.

use super::job::{Parts, SlurmJob};
use crate::history::log::{Parsed, Parser, time};

#[derive(Default)]
pub(super) struct Jobcomp {
    parts: Parts,
}

pub(super) fn opens(first: &str) -> bool {
    first.starts_with("JobId=") && first.contains(" UserId=")
}

/// The value of the first `key=` in a stretch of fields.
fn field<'a>(fields: &'a str, key: &str) -> Option<&'a str> {
    fields.split(' ').find_map(|field| field.strip_prefix(key)?.strip_prefix('='))
}

impl Parser for Jobcomp {
    fn line(&mut self, line: &str) -> Parsed {
        if line.trim().is_empty() {
            return Ok(None);
        }
        let missing = |key| format!("the line has no {key}");
        let (ids, rest) = line.split_once(" Name=").ok_or_else(|| missing("Name"))?;
        let (name, rest) = rest.split_once(" JobState=").ok_or_else(|| missing("JobState"))?;
        if rest.contains(" JobState=") {
            return Err("the job's name or folder imitates a field".to_owned());
        }
        let (times, rest) = rest.split_once(" WorkDir=").unwrap_or((rest, ""));
        let (directory, tail) = rest.rsplit_once(" ReservationName=").unwrap_or((rest, ""));
        let date = |fields, key| field(fields, key).and_then(time::date);
        let user = field(ids, "UserId").ok_or_else(|| missing("UserId"))?;
        let ended = date(times, "EndTime").ok_or_else(|| missing("EndTime"))?;
        // A job that was cancelled in the queue has no start.
        let Some(started) = date(times, "StartTime").filter(|&started| started <= ended) else {
            return Ok(None);
        };
        let minutes = field(times, "TimeLimit").and_then(|minutes| minutes.parse::<u32>().ok());
        let job = SlurmJob {
            id: field(ids, "JobId").ok_or_else(|| missing("JobId"))?,
            array: field(tail, "ArrayJobId").zip(field(tail, "ArrayTaskId")),
            user: user.split('(').next(),
            name,
            directory: directory.trim_end(),
            state: times.split(' ').next().unwrap_or_default(),
            seconds: ended - started,
            eligible: date(tail, "EligibleTime"),
            started: Some(started),
            ended: Some(ended),
            is_local_time: true,
            nodes: field(times, "NodeCnt"),
            node_list: field(times, "NodeList"),
            time_limit: minutes.map(|minutes| f64::from(minutes) * 60.0),
        };
        self.parts.add(&job)
    }
}
