//! The commands that learn from past runs.

mod account;
mod learn;
mod live;
mod publish;
mod replay;
mod store;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Learn runtimes from the logs of past runs
    Learn(learn::Args),
    /// Show what dagfit would have done to past runs, knowing only what was known then
    Replay(replay::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Learn(args) => args.run(),
            Self::Replay(args) => args.run(),
        }
    }
}
