//! Manual pages and shell completions, made from the same definitions as `--help`.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap_complete::{Shell, generate};

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "dagfit"),
    (Shell::Zsh, "zsh/vendor-completions", "_dagfit"),
    (Shell::Fish, "fish/vendor_completions.d", "dagfit.fish"),
];

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder to fill, such as /usr/share
    share: PathBuf,
}

impl Args {
    pub fn run(self, command: clap::Command) -> anyhow::Result<()> {
        self.write(command).with_context(|| self.share.display().to_string())
    }

    fn write(&self, mut command: clap::Command) -> std::io::Result<()> {
        let made =
            |folder| fs::create_dir_all(self.share.join(folder)).map(|()| self.share.join(folder));
        clap_mangen::generate_to(command.clone(), made("man/man1")?)?;
        for (shell, folder, name) in COMPLETIONS {
            let mut script = Vec::new();
            generate(shell, &mut command, "dagfit", &mut script);
            fs::write(made(folder)?.join(name), script)?;
        }
        Ok(())
    }
}
