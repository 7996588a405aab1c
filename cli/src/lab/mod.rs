//! The commands that schedule, generate, train and reproduce.

mod generate;
mod options;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Make a synthetic workflow or platform.
    #[command(subcommand)]
    Generate(generate::Generate),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Generate(command) => command.run(),
        }
    }
}
