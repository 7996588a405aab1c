//! Signs that a command which is no known runner uses more than the node that it starts on.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use foldhash::HashSet;

use super::Scene;
use super::step::{is_launcher, reaches_other_nodes};
use crate::read::script::program::{base_name, is_interpreter};
use crate::read::script::shell::marks;
use crate::read::{Obstacle, ObstacleKind};

/// A script that reads one of these divides its work by the job's size, or reaches its nodes.
const SIZE_VARIABLES: [&str; 6] =
    ["NTASKS", "NPROCS", "NNODES", "JOB_NUM_NODES", "NODELIST", "JOB_NODELIST"];

impl Scene<'_> {
    pub fn uses_allocation(&self, words: &[String]) -> Option<Obstacle> {
        let (program, arguments) = words.split_first()?;
        let name = marks::shown(base_name(program));
        let mut spoken = arguments.iter().flat_map(|word| word.split_whitespace());
        let what = if reaches_other_nodes(&name) || spoken.any(|word| is_launcher(base_name(word)))
        {
            format!("{name} starts a parallel step of its own")
        } else if arguments.iter().any(|word| marks::depends_on_size(word)) {
            format!("{name} is told the job's size")
        } else {
            self.look_into(script_of(words)?)?
        };
        Some(self.obstacle(ObstacleKind::Rigid, what))
    }

    /// The same for the lines of a task list, which are not parsed.
    pub fn tasks_use_allocation<'t>(
        &self,
        lines: impl Iterator<Item = &'t str>,
    ) -> Option<Obstacle> {
        const SCRIPTS_LOOKED_AT: usize = 16;
        let mut seen = HashSet::default();
        let is_command =
            |line: &&str| line.starts_with("#DISBATCH") || !line.trim_start().starts_with('#');
        let what = lines.filter(is_command).find_map(|line| {
            let words: Vec<&str> = line.split_whitespace().take(3).collect();
            let script = script_of(&words).map(str::to_owned);
            let script = script
                .filter(|script| seen.len() < SCRIPTS_LOOKED_AT && seen.insert(script.clone()));
            let own = sign_in(line).map(|sign| format!("a task uses {sign}"));
            own.or_else(|| self.look_into(&script?))
        })?;
        Some(self.obstacle(ObstacleKind::Rigid, what))
    }

    fn look_into(&self, script: &str) -> Option<String> {
        let text = beginning(&self.resolve(script)?)?;
        let mut code = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        Some(format!("{} uses {}", marks::shown(script), code.find_map(sign_in)?))
    }
}

/// The user's own file that a command runs.
fn script_of<W: AsRef<str>>(words: &[W]) -> Option<&str> {
    let mut words = words.iter().map(AsRef::as_ref);
    match words.next()? {
        program if is_interpreter(base_name(program)) => words.find(|word| !word.starts_with('-')),
        program => program.contains('/').then_some(program),
    }
}

fn sign_in(line: &str) -> Option<&str> {
    let is_size =
        |word: &str| word.strip_prefix("SLURM_").is_some_and(|v| SIZE_VARIABLES.contains(&v));
    let mut words = line.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    words.find(|word| is_launcher(word) || is_size(word))
}

/// The start of a script. `None` for a compiled program.
fn beginning(path: &Path) -> Option<String> {
    const LOOKED_AT: u64 = 64 << 10;
    path.is_file().then_some(())?;
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()?;
    let mut bytes = Vec::new();
    file.take(LOOKED_AT).read_to_end(&mut bytes).ok()?;
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}
