//! The commands that schedule, generate, train and reproduce.

mod generate;
mod options;
mod reproduce;
mod schedule;
mod train;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Schedule a workflow on given hosts with one heuristic.
    Schedule(schedule::Schedule),
    /// Make a synthetic workflow or platform.
    #[command(subcommand)]
    Generate(generate::Generate),
    /// Train the size and heuristic models on random DAGs.
    Train(train::Train),
    /// Run the papers' experiments, and set the results beside theirs.
    Reproduce(reproduce::Reproduce),
}

impl Command {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Schedule(command) => command.run(),
            Self::Generate(command) => command.run(),
            Self::Train(command) => command.run(),
            Self::Reproduce(command) => command.run(),
        }
    }
}
