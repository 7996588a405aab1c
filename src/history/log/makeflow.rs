//! Makeflow's transaction log, `X.makeflowlog`.
//!
//! A rule is known there only by its number, which changes when the file is edited. But the
//! outputs that it is expected to make are logged just before it starts, and the least of them is
//! the name that the workflow's reader gives it.
//!
//! Makeflow logs a rule as running once it has put it in a queue. So unless the rules ran on its
//! own machine, their starts are taken from the queue's transaction log.

use std::path::PathBuf;

use foldhash::HashMap;

use super::work_queue::Transactions;
use super::{Parsed, Parser, time};
use crate::history::{Outcome, Record};

const FILE_EXPECTED: &str = "1";
const RULE_RUNNING: &str = "1";
const RULE_COMPLETE: &str = "2";
const RULE_FAILED: &str = "3";

/// With these the log looks like that of a local run. Only Makeflow's wrapper script shows them.
const BATCH_SYSTEMS: [&str; 7] = ["slurm", "sge", "uge", "pbs", "torque", "moab", "lsf"];

pub(super) struct Makeflow {
    path: PathBuf,
    workflow: String,
    /// When the first rule started. A restart appends to the log, and is part of the same run.
    run: Option<String>,
    least_output: Option<String>,
    /// The name and the start, in microseconds, of each rule that runs.
    running: HashMap<u64, (String, f64)>,
    /// The file that was expected last. Just before `# STARTED`, that is the queue's own log.
    last_expected: Option<String>,
    queue: Queue,
    has_records: bool,
    lacks_starts: bool,
}

/// Where rules wait once Makeflow has let go of them.
enum Queue {
    /// They are started at once.
    None,
    Logged(Box<Transactions>),
    Unknown,
}

pub(super) fn opens(first: &str) -> bool {
    ["# FILE ", "# STARTED ", "# NODE\t"].iter().any(|start| first.starts_with(start))
}

impl Makeflow {
    pub(super) fn new(path: &str) -> Self {
        let workflow = path.strip_suffix(".makeflowlog").unwrap_or(path).to_owned();
        Self {
            path: path.into(),
            workflow,
            run: None,
            least_output: None,
            running: HashMap::default(),
            last_expected: None,
            queue: Queue::None,
            has_records: false,
            lacks_starts: false,
        }
    }

    fn restart(&mut self) {
        // What ran when Makeflow was killed has been idle since.
        self.running.clear();
        self.least_output = None;
        let Some(log) = self.last_expected.take() else { return };
        self.queue = if log.ends_with(".batchlog") {
            let has_used = |system| self.path.with_file_name(format!("{system}.wrapper")).exists();
            if BATCH_SYSTEMS.iter().any(has_used) { Queue::Unknown } else { Queue::None }
        } else {
            let opened = log.ends_with(".tr").then(|| Transactions::open(&self.path, &log));
            opened.flatten().map_or(Queue::Unknown, |log| Queue::Logged(log.into()))
        };
    }

    /// When the rule that was queued as `job` got a slot. A `LOCAL` rule never does.
    fn start_of(&mut self, job: &str, queued: f64, ended: f64) -> Option<f64> {
        match &mut self.queue {
            Queue::None => Some(queued),
            Queue::Logged(log) => log.start_of(job.parse().ok()?, ended).filter(|&at| at >= queued),
            Queue::Unknown => None,
        }
    }

    /// `fields` is `MICROSECONDS NAME STATE SIZE`, and the name may hold spaces.
    fn file(&mut self, fields: &str) -> Option<()> {
        let (rest, _size) = fields.split_once(' ')?.1.rsplit_once(' ')?;
        let (name, state) = rest.rsplit_once(' ')?;
        if state == FILE_EXPECTED {
            self.last_expected = Some(name.to_owned());
            if self.least_output.as_deref().is_none_or(|least| name < least) {
                self.least_output = Some(name.to_owned());
            }
        }
        Some(())
    }

    fn rule(&mut self, stamp: &str, rule: u64, state: &str, job: &str) -> Parsed {
        self.last_expected = None;
        let microseconds = time::number("the time", stamp)?;
        if state == RULE_RUNNING {
            let name = self.least_output.take().unwrap_or_else(|| format!("rule-{rule}"));
            self.run.get_or_insert_with(|| stamp.to_owned());
            self.running.insert(rule, (name, microseconds));
            return Ok(None);
        }
        let ended = self.running.remove(&rule);
        let Some((task, queued)) = ended.filter(|_| [RULE_COMPLETE, RULE_FAILED].contains(&state))
        else {
            return Ok(None);
        };
        let Some(started) = self.start_of(job, queued, microseconds) else {
            self.lacks_starts = true;
            return Ok(None);
        };
        self.has_records = true;
        Ok(Some(Record {
            workflow: self.workflow.clone(),
            run: self.run.clone().unwrap_or_default(),
            task,
            attempt: queued.to_string(),
            outcome: Outcome::of(state == RULE_COMPLETE),
            seconds: time::duration((microseconds - started) / 1e6)?,
            ended: time::unix(microseconds / 1e6),
            ..Record::default()
        }))
    }
}

impl Parser for Makeflow {
    fn line(&mut self, line: &str) -> Parsed {
        if let Some(fields) = line.strip_prefix("# FILE ") {
            self.file(fields.trim_end()).ok_or("expected `# FILE TIME NAME STATE SIZE`")?;
        } else if line.starts_with("# STARTED ") {
            self.restart();
        } else if !line.starts_with('#') && !line.trim().is_empty() {
            let fields: Vec<&str> = line.splitn(5, ' ').collect();
            let [stamp, rule, state, job, ..] = fields[..] else {
                return Err("expected `TIME RULE STATE JOB ...`".to_owned());
            };
            return self.rule(stamp, time::number("the rule", rule)? as u64, state, job);
        }
        Ok(None)
    }

    fn end(&mut self) -> Parsed {
        const CAUSE: &str = "its times include the wait in a queue, and no transaction log of \
                             Work Queue or TaskVine beside it tells when the rules started";
        if self.lacks_starts && !self.has_records { Err(CAUSE.to_owned()) } else { Ok(None) }
    }
}
