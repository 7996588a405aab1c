//! Makeflow's transaction log, `X.makeflowlog`.
//!
//! A rule is known there only by its number, which changes when the file is edited. But the
//! outputs that it is expected to make are logged just before it starts, and the least of them is
//! the name that the workflow's reader gives it.

use foldhash::HashMap;

use super::{Outcome, Parsed, Parser, Record, time};

const FILE_EXPECTED: &str = "1";
const RULE_RUNNING: &str = "1";
const RULE_COMPLETE: &str = "2";
const RULE_FAILED: &str = "3";

pub struct Makeflow {
    workflow: String,
    /// When the first rule started. A restart appends to the log, and is part of the same run.
    run: Option<String>,
    least_output: Option<String>,
    /// The name and the start, in microseconds, of each rule that runs.
    running: HashMap<u64, (String, f64)>,
}

pub fn opens(first: &str) -> bool {
    ["# FILE ", "# STARTED ", "# NODE\t"].iter().any(|start| first.starts_with(start))
}

impl Makeflow {
    pub fn new(path: &str) -> Self {
        let workflow = path.strip_suffix(".makeflowlog").unwrap_or(path).to_owned();
        Self { workflow, run: None, least_output: None, running: HashMap::default() }
    }

    /// `fields` is `MICROSECONDS NAME STATE SIZE`, and the name may hold spaces.
    fn file(&mut self, fields: &str) -> Option<()> {
        let (rest, _size) = fields.split_once(' ')?.1.rsplit_once(' ')?;
        let (name, state) = rest.rsplit_once(' ')?;
        if state == FILE_EXPECTED && self.least_output.as_deref().is_none_or(|least| name < least) {
            self.least_output = Some(name.to_owned());
        }
        Some(())
    }

    fn rule(&mut self, stamp: &str, rule: u64, state: &str) -> Parsed {
        let microseconds = time::number("the time", stamp)?;
        if state == RULE_RUNNING {
            let name = self.least_output.take().unwrap_or_else(|| format!("rule-{rule}"));
            self.run.get_or_insert_with(|| stamp.to_owned());
            self.running.insert(rule, (name, microseconds));
            return Ok(None);
        }
        let ended = self.running.remove(&rule);
        let Some((task, started)) = ended.filter(|_| [RULE_COMPLETE, RULE_FAILED].contains(&state))
        else {
            return Ok(None);
        };
        Ok(Some(Record {
            workflow: self.workflow.clone(),
            run: self.run.clone().unwrap_or_default(),
            task,
            attempt: started.to_string(),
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
            // What ran when Makeflow was killed has been idle since.
            self.running.clear();
            self.least_output = None;
        } else if !line.starts_with('#') && !line.trim().is_empty() {
            let fields: Vec<&str> = line.splitn(4, ' ').collect();
            let [stamp, rule, state, _] = fields[..] else {
                return Err("expected `TIME RULE STATE JOB ...`".to_owned());
            };
            return self.rule(stamp, time::number("the rule", rule)? as u64, state);
        }
        Ok(None)
    }
}
