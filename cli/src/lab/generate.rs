//! `dagfit generate`: synthetic workflows and platforms.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::value_parser;
use dagfit::units::{Fraction, Seconds};
use dagfit::workflow::Workflow;
use dagfit_lab::huang::export;
use dagfit_lab::huang::generate::{Montage, RandomDag, Universe};
use dagfit_lab::selection::ConnectedDag;

use super::options::between;

#[derive(Debug, clap::Subcommand)]
pub enum Generate {
    /// A random DAG with the given characteristics.
    Random(Random),
    /// A random DAG with the given connectivity, as Al-Ofeishat makes them.
    Connected(Connected),
    /// One of the two Montage mosaics of Huang's Table V-8.
    Montage {
        /// Which mosaic: three or five square degrees
        #[arg(long, default_value = "1629", value_parser = mosaic())]
        tasks: Montage,
        /// Size each file by this ratio of transfer time to runtime, not as Montage does
        #[arg(long, value_parser = between(0.0, 1000.0))]
        ccr: Option<f64>,
        #[command(flatten)]
        output: Output,
    },
    /// Clusters joined by a network, for `dagfit schedule --platform`.
    Platform {
        /// How many clusters, of 33 hosts on average
        #[arg(long, default_value_t = 1000)]
        #[arg(value_parser = value_parser!(u32).range(1..=i64::from(Universe::MAX_CLUSTERS)))]
        clusters: u32,
        /// The same seed gives the same platform
        #[arg(long, default_value_t = 1)]
        seed: u64,
        /// The file to write [default: standard output]
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

fn mosaic() -> impl TypedValueParser<Value = Montage> {
    PossibleValuesParser::new(["1629", "4469"])
        .map(|tasks| if tasks == "1629" { Montage::SMALL } else { Montage::LARGE })
}

#[derive(Debug, clap::Args)]
pub struct Random {
    /// The DAG's size
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(1..))]
    tasks: u32,
    /// The ratio of transfer time, at 10 Gbit/s, to runtime
    #[arg(long, default_value_t = 0.1, value_parser = between(0.0, 1000.0))]
    ccr: f64,
    /// From 0 for a chain to 1 for independent tasks
    #[arg(long, default_value_t = 0.5, value_parser = between(0.0, 1.0))]
    parallelism: f64,
    /// The share of the previous level that each task depends on
    #[arg(long, default_value_t = 0.5, value_parser = between(0.0, 1.0))]
    density: f64,
    /// 1 for equal levels, 0 for a widest level of twice the mean, and negative for more
    #[arg(long, default_value_t = 0.5, allow_negative_numbers = true)]
    #[arg(value_parser = between(-1000.0, 1.0))]
    regularity: f64,
    /// The tasks' mean runtime
    #[arg(long, default_value = "40s", value_name = "DURATION")]
    mean_runtime: Seconds,
    /// The same seed gives the same DAG
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    output: Output,
}

#[derive(Debug, clap::Args)]
pub struct Connected {
    /// The DAG's size
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    tasks: u32,
    /// The transfers' share of all runtimes and transfer times, at 10 Gbit/s
    #[arg(long, default_value = "50%", value_name = "PERCENT")]
    connectivity: Fraction,
    /// The range of a task's runtime, in whole seconds
    #[arg(long, default_value = "1-10", value_name = "MIN-MAX", value_parser = weights)]
    task_seconds: RangeInclusive<u32>,
    /// The range of an edge's transfer time
    #[arg(long, default_value = "1-10", value_name = "MIN-MAX", value_parser = weights)]
    edge_seconds: RangeInclusive<u32>,
    /// The same seed gives the same DAG
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    output: Output,
}

fn weights(text: &str) -> Result<RangeInclusive<u32>, &'static str> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    let range = least.parse().ok().zip(most.parse().ok()).map(|(least, most)| least..=most);
    range
        .filter(|range| *range.start() > 0 && !range.is_empty())
        .ok_or("must be a range such as 1-10")
}

/// Where a generated workflow goes.
#[derive(Debug, clap::Args)]
pub struct Output {
    /// The format to write
    #[arg(long, value_enum, default_value_t = Format::Wfformat)]
    to: Format,
    /// The WfFormat file [default: standard output], or the folder for the DAGMan files
    #[arg(long, short, value_name = "PATH", required_if_eq("to", "dagman"))]
    output: Option<PathBuf>,
    /// Multiply the time that DAGMan's jobs sleep by this
    #[arg(long, default_value_t = 1.0, value_name = "FACTOR", value_parser = between(0.0, 1e6))]
    time_scale: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Wfformat,
    Dagman,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Random(random) => random.run(),
            Self::Connected(connected) => connected.run(),
            Self::Montage { tasks, ccr, output } => output.write(&tasks.generate(ccr), "montage"),
            Self::Platform { clusters, seed, output } => {
                let text = serde_json::to_string_pretty(&Universe::generate(clusters, seed))?;
                write_to(output.as_deref(), |out| writeln!(out, "{text}"))
            }
        }
    }
}

impl Random {
    fn run(self) -> Result<()> {
        let Self { tasks, ccr, parallelism, density, regularity, mean_runtime, .. } = self;
        let most_parents = u32::MAX;
        let dag =
            RandomDag { tasks, ccr, parallelism, density, regularity, mean_runtime, most_parents };
        self.output.write(&dag.generate(self.seed)?, "random")
    }
}

impl Connected {
    fn run(self) -> Result<()> {
        let Self { tasks, connectivity, task_seconds, edge_seconds, seed, output } = self;
        ensure!(connectivity.0 < 1.0, "--connectivity must be below 100%");
        let dag = ConnectedDag {
            tasks,
            connectivity,
            vertex_weights: task_seconds,
            edge_weights: edge_seconds,
        };
        output.write(&dag.generate(seed)?, "connected")
    }
}

impl Output {
    pub fn write(&self, workflow: &Workflow, name: &str) -> Result<()> {
        let Some(folder) = self.output.as_deref().filter(|_| self.to == Format::Dagman) else {
            ensure!(self.time_scale == 1.0, "--time-scale needs --to dagman");
            return write_to(self.output.as_deref(), |out| export::wfformat(workflow, name, out));
        };
        fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        for (file, text) in export::dagman(workflow, name, self.time_scale) {
            write_to(Some(&folder.join(file)), |out| out.write_all(text.as_bytes()))?;
        }
        Ok(())
    }
}

type Sink = BufWriter<Box<dyn Write>>;

fn write_to(path: Option<&Path>, write: impl FnOnce(&mut Sink) -> io::Result<()>) -> Result<()> {
    let fill = |target: Box<dyn Write>| {
        let mut out = BufWriter::new(target);
        write(&mut out).and_then(|()| out.flush())
    };
    match path {
        None => Ok(fill(Box::new(io::stdout().lock()))?),
        Some(path) => File::create(path)
            .and_then(|file| fill(Box::new(file)))
            .with_context(|| path.display().to_string()),
    }
}
