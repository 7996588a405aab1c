//! `dagfit doctor`: what is wrong with the installation, and how to put it right.

mod files;
mod site;
mod slurm;
mod slurm_conf;

use std::io::{self, Write};

use anyhow::ensure;
use serde::Serialize;

use super::policies::{Policies, slurm_conf};
use crate::htcondor;
use crate::output::{self, row};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: Policies,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    /// dagfit works, but does less than it could.
    Note,
    /// dagfit does not work as the policy says, or a daemon is at risk.
    Problem,
}

#[derive(Clone, Debug, Serialize)]
struct Finding {
    level: Level,
    what: String,
    fix: Option<String>,
}

fn ok(what: impl ToString) -> Finding {
    Finding { level: Level::Ok, what: what.to_string(), fix: None }
}

fn note(what: impl ToString, fix: impl ToString) -> Finding {
    Finding { level: Level::Note, what: what.to_string(), fix: Some(fix.to_string()) }
}

fn problem(what: impl ToString, fix: impl ToString) -> Finding {
    Finding { level: Level::Problem, ..note(what, fix) }
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let mut findings: Vec<_> =
            self.policies.paths().iter().flat_map(|p| files::check(p)).collect();
        findings.extend(slurm_conf().iter().flat_map(|conf| slurm::check(conf)));
        findings.extend(of_htcondor());
        if slurm_conf().is_none() && htcondor::check::version().is_none() {
            let fix = "run this on a submit machine, or set SLURM_CONF or CONDOR_CONFIG";
            findings.push(note("neither Slurm nor HTCondor was found", fix));
        }
        let problems = findings.iter().filter(|finding| finding.level == Level::Problem).count();
        let printed = match self.json {
            true => {
                output::json(&serde_json::json!({ "problems": problems, "findings": findings }))
            }
            false => {
                let out = &mut io::stdout().lock();
                findings.iter().try_for_each(|finding| finding.print(out)).map_err(Into::into)
            }
        };
        // First, so that a reader who leaves early cannot turn problems into a success.
        ensure!(problems == 0, "problems found: {problems}");
        printed
    }
}

fn of_htcondor() -> Vec<Finding> {
    let Some(version) = htcondor::check::version() else { return Vec::new() };
    // A site may well run HTCondor beside Slurm, and size only one of them.
    let report = if htcondor::check::policy_path().is_some() { problem } else { note };
    let problems = htcondor::check::problems();
    match problems.is_empty() {
        true => {
            vec![ok(format!("HTCondor {version} loads the hook, and no capped DAG has stalled"))]
        }
        false => problems.into_iter().map(|found| report(found.what, found.fix)).collect(),
    }
}

impl Finding {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let label = match self.level {
            Level::Ok => "ok",
            Level::Note => "note",
            Level::Problem => "PROBLEM",
        };
        row(out, label, &self.what)?;
        self.fix.iter().try_for_each(|fix| row(out, "  fix", fix))
    }
}
