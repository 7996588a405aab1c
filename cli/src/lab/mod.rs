//! The commands that schedule, generate, train and reproduce.

mod generate;
mod options;
mod train;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Make a synthetic workflow or platform.
    #[command(subcommand)]
    Generate(generate::Generate),
    /// Train the size and heuristic models on random DAGs.
    Train(train::Train),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Generate(command) => command.run(),
            Self::Train(command) => command.run(),
        }
    }
}
