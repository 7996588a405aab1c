//! `dagfit inspect`: what a file holds.

use std::io::{self, Write};
use std::path::PathBuf;

use dagfit::read::{Format, Submission};
use dagfit::units::{Seconds, Slots};
use dagfit::workflow::Characteristics;
use serde::Serialize;

use crate::output::{self, row};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A workflow file or batch script; the format is found from the content
    file: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

/// What cannot be known is null.
#[derive(Serialize)]
struct Answer {
    format: Format,
    tasks: Option<u64>,
    edges: Option<u64>,
    levels: Option<u32>,
    width: Option<u32>,
    ccr: Option<f64>,
    parallelism: Option<f64>,
    density: Option<f64>,
    regularity: Option<f64>,
    mean_seconds: Option<Seconds>,
    dag_nodes: Option<u64>,
    dag_edges: Option<u64>,
    user_limit: Option<Slots>,
    /// Why the request would be left unchanged whatever the policy.
    #[serde(rename = "obstacle")]
    leave_reason: Option<String>,
    warnings: Vec<String>,
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let answer = Answer::of(&dagfit::formats::submission(&self.file)?);
        answer.warnings.iter().for_each(output::warn);
        if self.json { output::json(&answer) } else { Ok(answer.print(&mut io::stdout().lock())?) }
    }
}

impl Answer {
    fn of(submission: &Submission) -> Self {
        let measured = submission.workflow.as_ref().map(Characteristics::of);
        Self {
            format: submission.format,
            tasks: measured.map(|m| m.tasks),
            edges: measured.map(|m| m.edges),
            levels: measured.map(|m| m.levels),
            width: measured.map(|m| m.width),
            ccr: measured.map(|m| m.ccr),
            parallelism: measured.map(|m| m.parallelism),
            density: measured.map(|m| m.density),
            regularity: measured.map(|m| m.regularity),
            mean_seconds: measured.and_then(|m| m.mean_runtime),
            dag_nodes: submission.raw.map(|raw| raw.nodes).or(measured.map(|m| m.tasks)),
            dag_edges: submission.raw.map(|raw| raw.edges).or(measured.map(|m| m.edges)),
            user_limit: submission.user_limit,
            leave_reason: submission
                .leave_reason
                .as_ref()
                .map(|leave_reason| leave_reason.text.clone()),
            warnings: submission.warnings.iter().map(ToString::to_string).collect(),
        }
    }

    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        fn text(value: Option<impl ToString>) -> Option<String> {
            value.map(|value| value.to_string())
        }
        let ratio = |value: Option<f64>| value.map(|value| format!("{value:.3}"));
        let unknown = || Some("unknown".to_owned());
        let written = self.dag_nodes.zip(self.dag_edges);
        let written = written.filter(|&counts| Some(counts) != self.tasks.zip(self.edges));
        let rows = [
            ("Format", text(Some(self.format))),
            ("Tasks", text(self.tasks).or_else(unknown)),
            ("Edges", text(self.edges)),
            ("As written", written.map(|(nodes, edges)| format!("{nodes} nodes, {edges} edges"))),
            ("Levels", text(self.levels)),
            ("Width", text(self.width)),
            ("Parallelism", ratio(self.parallelism)),
            ("Density", ratio(self.density)),
            ("Regularity", ratio(self.regularity)),
            ("CCR", ratio(self.ccr)),
            ("Mean runtime", text(self.mean_seconds).or_else(unknown)),
            ("User's limit", text(self.user_limit)),
            ("Not sized", self.leave_reason.clone()),
        ];
        rows.into_iter().try_for_each(|(label, text)| text.map_or(Ok(()), |t| row(out, label, t)))
    }
}
