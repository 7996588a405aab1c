//! `dagfit report`: what the decisions add up to.

mod csv;
mod entry;
mod html;
mod prometheus;
mod summary;

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use dagfit::units::{Seconds, UnixTime};
use entry::Entry;
use summary::Summary;

use super::policies::Policies;
use super::{audit, outcome};
use crate::output;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    policies: Policies,
    /// How far back to look
    #[arg(long, value_name = "DURATION", default_value = "30d")]
    since: Seconds,
    /// What to write
    #[arg(long, value_enum, default_value_t = Format::Html)]
    format: Format,
    /// The file to replace [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print the totals as one JSON object
    #[arg(long, conflicts_with_all = ["format", "output"])]
    json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    /// One self-contained page with plots
    Html,
    /// One row for each decision
    Csv,
    /// Text metrics, for node_exporter's textfile collector
    Prometheus,
}

impl Args {
    pub fn run(self) -> anyhow::Result<()> {
        let now = UnixTime::now();
        let folders = self.policies.audit_folders()?;
        let records = audit::read(&folders, |record| now.since(record.time) <= self.since)?;
        let endings = outcome::endings(&records);
        let entries: Vec<_> = records.into_iter().zip(endings).map(Entry::new).collect();
        let summary = Summary::of(&entries, now, self.since);
        let text = match self.format {
            _ if self.json => return output::json(&summary),
            Format::Html => html::page(&summary, &entries),
            Format::Csv => csv::table(&entries)?,
            Format::Prometheus => prometheus::metrics(&summary),
        };
        let Some(path) = &self.output else { return Ok(io::stdout().write_all(text.as_bytes())?) };
        let written = match self.format {
            // Totals name nobody, and the collector reads them under an account of its own.
            Format::Prometheus => output::replace(path, &text),
            // These name users' jobs. Written in place, a file keeps its owner, mode and ACL.
            Format::Html | Format::Csv => std::fs::write(path, text),
        };
        written.with_context(|| path.display().to_string())
    }
}

/// `2007-05-30T12:24:56Z`.
pub fn timestamp(time: UnixTime) -> String {
    let seconds = i64::try_from(time.0).ok();
    let time = seconds.and_then(|seconds| jiff::Timestamp::from_second(seconds).ok());
    time.unwrap_or(jiff::Timestamp::MAX).to_string()
}
