//! Pegasus' abstract workflows: DAX 2 and 3 in XML, and Pegasus 5 in YAML.
//!
//! A task is named by its job's `id`, and its program is the job's `name`.

pub(crate) mod dax;
mod tree;
pub(crate) mod yaml;

use foldhash::HashMap;

use super::draft::{Draft, Task};
use super::place::{Place, number};
use super::{Format, Submission};
use crate::Result;
use crate::cause::{Cause, LeaveReason};
use crate::source::Source;
use crate::units::Cores;
use crate::workflow::Demand;

/// What a job's or a transformation's profiles say about size.
#[derive(Clone, Copy, Default)]
struct Profile {
    seconds: Option<f64>,
    cores: Option<u32>,
    memory_mib: Option<u32>,
}

impl Profile {
    fn set(&mut self, namespace: &str, key: &str, value: &str) -> Result<(), String> {
        match (&*namespace.to_ascii_lowercase(), &*key.to_ascii_lowercase()) {
            ("pegasus", "runtime" | "job.runtime") => self.seconds = Some(number(key, value)?),
            // HTCondor also takes expressions, which tell nothing before the job runs.
            ("pegasus", "cores") | ("condor", "request_cpus") => {
                self.cores = number(key, value).ok().map(|cores| cores.ceil() as u32);
            }
            ("pegasus", "memory") | ("condor", "request_memory") => {
                self.memory_mib = mebibytes(value);
            }
            _ => {}
        }
        Ok(())
    }
}

/// `512`, `512 MB` or `2GB`, all in powers of two.
fn mebibytes(text: &str) -> Option<u32> {
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let scale = match unit.trim().to_ascii_uppercase().trim_end_matches('B') {
        "K" => 1.0 / 1024.0,
        "" | "M" => 1.0,
        "G" => 1024.0,
        "T" => 1024.0 * 1024.0,
        _ => return None,
    };
    amount.trim().parse().ok().map(|amount: f64| (amount * scale).ceil() as u32)
}

struct Job {
    id: String,
    name: String,
    place: Place,
    profile: Profile,
}

/// What both notations are read into. Jobs are kept until the end, because the transformations
/// that they inherit from may follow them.
struct Abstract<'s> {
    source: &'s Source,
    draft: Draft<'s>,
    jobs: Vec<Job>,
    transformations: HashMap<String, Profile>,
    first_sub_workflow: Option<Place>,
}

impl<'s> Abstract<'s> {
    fn new(source: &'s Source) -> Self {
        Self {
            source,
            draft: Draft::new(source),
            jobs: Vec::new(),
            transformations: HashMap::default(),
            first_sub_workflow: None,
        }
    }

    /// Notes a file of the latest job. `link` is `input`, `output` or `inout`.
    fn uses(&mut self, file: &str, link: &str) {
        let job = self.jobs.len() as u32 - 1;
        if matches!(link, "input" | "inout") {
            self.draft.reads(job, file);
        }
        if matches!(link, "output" | "inout") {
            self.draft.writes(job, file);
        }
    }

    fn finish(mut self, format: Format) -> Result<Submission> {
        for Job { id, name, place, profile } in &self.jobs {
            let inherited = self.transformations.get(name).copied().unwrap_or_default();
            let demand = Demand {
                cores: Cores(profile.cores.or(inherited.cores).unwrap_or(1).max(1)),
                memory_mib: profile.memory_mib.or(inherited.memory_mib).unwrap_or(0),
                disk_mib: 0,
            };
            let seconds = profile.seconds.or(inherited.seconds);
            self.draft.task(Task { name: id, place: *place, program: name, seconds, demand })?;
        }
        let leave_reason = self.first_sub_workflow.map(|place| {
            let cause = "the job runs a workflow of its own, which counts here as one task";
            LeaveReason::new(Cause::NotUnderstood, place.error(self.source, cause))
        });
        Ok(Submission { leave_reason, ..self.draft.finish(format)? })
    }
}
