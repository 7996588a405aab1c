//! `dagfit train`: a model file from random DAGs.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::value_parser;
use dagfit_lab::huang::train::{self, Settings, Shard};
use dagfit_lab::parallel::Workers;

use super::options::Threads;

#[derive(Debug, clap::Args)]
pub struct Train {
    /// The model file to write, for the policy's `model_file`
    #[arg(long, short, value_name = "FILE", default_value = "dagfit-model.jsonl")]
    output: PathBuf,
    /// Where finished parts are kept. A later run resumes from them
    #[arg(long, value_name = "DIR", default_value = "dagfit-model.parts")]
    parts: PathBuf,
    /// Make only share I of N of the parts, counted from 1, and no model
    #[arg(long, value_name = "I/N", conflicts_with_all = ["merge", "output"])]
    shard: Option<Shard>,
    /// Only fit the model to the parts, and fail if one is missing
    #[arg(long)]
    merge: bool,
    /// The same seed gives the same model
    #[arg(long, default_value_t = Settings::default().seed)]
    seed: u64,
    /// The DAG sizes of the grid
    #[arg(long, value_name = "TASKS", value_delimiter = ',')]
    #[arg(default_values_t = Settings::default().sizes)]
    #[arg(value_parser = value_parser!(u32).range(10..=1_000_000))]
    sizes: Vec<u32>,
    /// DAGs for each configuration of MCP on equal hosts, the heuristic model and the ladder
    #[arg(long, value_name = "N", default_value_t = Settings::default().instances)]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    instances: u32,
    /// DAGs for each configuration of the other heuristics and heterogeneities
    #[arg(long, value_name = "N", default_value_t = Settings::default().other_instances)]
    #[arg(value_parser = value_parser!(u32).range(1..=1000))]
    other_instances: u32,
    #[command(flatten)]
    threads: Threads,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let Self { seed, mut sizes, instances, other_instances, parts, .. } = self;
        sizes.sort_unstable();
        sizes.dedup();
        let settings = Settings { seed, sizes, instances, other_instances };
        if !self.merge {
            let shard = self.shard.unwrap_or(Shard::WHOLE);
            let observe = |workers: Workers| train::observe(&settings, &parts, shard, workers);
            let made = self.threads.with_progress("training", observe)?;
            writeln!(io::stdout(), "made {made} parts in {}", parts.display())?;
        }
        if self.shard.is_none() {
            let (model, path) = (train::merge(&settings, &parts)?, self.output.display());
            train::write_whole(&self.output, &model.to_text()).context(path.to_string())?;
            writeln!(io::stdout(), "wrote {path}")?;
        }
        Ok(())
    }
}
