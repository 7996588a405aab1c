//! `dagfit urgency`: QB-MUF's periodic update of the jobs in the queue.

mod htcondor;
mod slurm;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use dagfit::Policy;
use dagfit::policy::Mode;
use dagfit::policy::selection::Urgency;
use dagfit::site::Site;
use dagfit::units::UnixTime;
use serde::Serialize;

use super::System;
use crate::{output, tool};

#[derive(Debug, clap::Args)]
pub struct Args {
    system: System,
    /// The admin's policy
    #[arg(long, value_name = "FILE", env = "DAGFIT_POLICY")]
    policy: PathBuf,
    /// Only show what would change
    #[arg(long)]
    dry_run: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What the urgency of a job depends on, besides its own stamp.
struct Moment<'a> {
    policy: &'a Urgency,
    site: &'a Site,
    now: UnixTime,
}

/// A new `JobPrio` or nice value for some jobs.
#[derive(Debug, Serialize)]
struct Change {
    jobs: Vec<String>,
    before: i32,
    after: i32,
    /// What to give `condor_qedit` or `scontrol`.
    #[serde(skip)]
    arguments: Vec<String>,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let policy = Policy::open(&self.policy)?;
        let keys = policy.keys();
        // A job carries a stamp only if a rule in enforce mode gave it one.
        let enforces = keys.rules.iter().any(|rule| rule.mode == Some(Mode::Enforce));
        let stopped = keys.mode == Mode::Off || (keys.mode == Mode::Observe && !enforces);
        let moment = Moment { policy: &keys.urgency, site: &policy.site()?, now: UnixTime::now() };
        let (program, what, changes) = match self.system {
            System::Htcondor => ("condor_qedit", "JobPrio", htcondor::changes as fn(&Moment) -> _),
            System::Slurm => ("scontrol", "nice", slurm::changes as fn(&Moment) -> _),
        };
        let changes: Vec<Change> = if stopped { Vec::new() } else { changes(&moment)? };

        let mut refused = 0;
        for change in changes.iter().filter(|_| !self.dry_run) {
            let arguments: Vec<_> = change.arguments.iter().map(String::as_str).collect();
            if let Err(error) = tool::output_of(program, &arguments) {
                output::warn(format_args!("job {}: {error:#}", change.jobs[0]));
                refused += 1;
            }
        }
        // One refusal is likely a job that has just left the queue. Only refusals are a fault.
        ensure!(refused == 0 || refused < changes.len(), "no job could be changed");
        if self.json {
            return output::json(&serde_json::json!({ "changes": changes }));
        }
        for Change { jobs, before, after, .. } in &changes {
            let more = if jobs.len() > 1 {
                format!(" and {} more", jobs.len() - 1)
            } else {
                String::new()
            };
            writeln!(io::stdout(), "job {}{more}: {what} {before} -> {after}", jobs[0])?;
        }
        Ok(())
    }
}
