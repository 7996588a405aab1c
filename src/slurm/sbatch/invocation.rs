//! How `sbatch` is started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::OPTIONS;
use crate::slurm::shell::{Options, Placement};
use crate::source::Source;

/// All that a job depends on besides its script.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// Where sbatch is run. `None` for a script that is only being looked at: it is then read
    /// from its own folder, or from the current one if its tasks are found only from there.
    pub directory: Option<PathBuf>,
    /// The options on sbatch's command line.
    pub options: Vec<String>,
    /// What follows the script's name.
    pub arguments: Vec<String>,
    pub environment: BTreeMap<String, String>,
}

/// Where sbatch takes its script from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Script {
    File(PathBuf),
    /// The command of `--wrap`.
    Wrapped(String),
    StandardInput,
}

impl Invocation {
    /// No options, and this process's environment.
    pub fn here() -> Self {
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Self { environment, ..Self::default() }
    }

    /// Takes apart `sbatch WORDS...`, run in `directory`.
    pub fn of_command(
        words: &[String],
        directory: &Path,
        environment: BTreeMap<String, String>,
    ) -> (Self, Script) {
        let mut parsed = Options::parse(OPTIONS, words, Placement::BeforeCommand);
        let wrapped = parsed.value("wrap").map(str::to_owned);
        // A colon starts the options of a heterogeneous job's next component.
        while parsed.operands.first() == Some(&":") {
            let rest = &words[words.len() + 1 - parsed.operands.len()..];
            parsed = Options::parse(OPTIONS, rest, Placement::BeforeCommand);
        }
        let (options, rest) = words.split_at(words.len() - parsed.operands.len());
        let script = match (wrapped, rest.first()) {
            (Some(command), _) => Script::Wrapped(command),
            (None, Some(name)) => Script::File(search(name, directory, environment.get("PATH"))),
            (None, None) => Script::StandardInput,
        };
        let (options, arguments) = (options.to_vec(), rest.get(1..).unwrap_or_default().to_vec());
        (Self { directory: Some(directory.to_owned()), options, arguments, environment }, script)
    }
}

impl Script {
    /// The script that `--wrap` stands for, under the name that Slurm gives its job.
    pub fn source_of_wrapped(command: &str) -> Source {
        // The `:` ends the header, as sbatch reads no directives in a wrapped command.
        Source::from_text("wrap", format!(":; {command}\n"))
    }
}

/// sbatch looks for a bare name in its directory, and then along `PATH`.
fn search(name: &str, directory: &Path, path: Option<&String>) -> PathBuf {
    let folders = path.filter(|_| !name.contains('/')).into_iter().flat_map(|path| path.split(':'));
    let mut candidates = std::iter::once("").chain(folders).map(|f| directory.join(f).join(name));
    candidates.find(|file| file.is_file()).unwrap_or_else(|| directory.join(name))
}
