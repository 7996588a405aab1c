//! The commands that set up HTCondor and take dagfit's changes back.

pub mod check;
mod config;
mod stall;
mod state;
mod tools;
mod uncap;

pub use tools::{ads, pool};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the configuration that loads dagfit into a batch system
    #[command(subcommand)]
    Config(System),
    /// Free running HTCondor DAGs from their cap and speed floor
    Uncap(uncap::Uncap),
}

#[derive(Debug, clap::Subcommand)]
pub enum System {
    /// The whole file for HTCondor's config.d
    Htcondor(config::Config),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Config(System::Htcondor(config)) => config.run(),
            Self::Uncap(uncap) => uncap.run(),
        }
    }
}
