//! Signs that a command which is no known runner uses more than the node that it starts on.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::Scene;
use super::step::{is_launcher, reaches_other_nodes};
use crate::read::script::program::{base_name, is_interpreter};
use crate::read::script::shell::marks;
use crate::read::{Obstacle, ObstacleKind};

/// A script that reads one of these divides its work by the job's size, or reaches its nodes.
const SIZE_VARIABLES: [&str; 6] =
    ["NTASKS", "NPROCS", "NNODES", "JOB_NUM_NODES", "NODELIST", "JOB_NODELIST"];

/// Some lists have a script for each task, and those are alike.
const MAX_SCRIPTS: usize = 256;

impl Scene<'_> {
    pub fn uses_allocation(&mut self, words: &[String]) -> Option<Obstacle> {
        let (program, arguments) = words.split_first()?;
        let name = marks::shown(base_name(program));
        let mut spoken = arguments.iter().flat_map(|word| word.split_whitespace()).map(base_name);
        let what = if reaches_other_nodes(&name) || spoken.any(is_launcher) {
            format!("{name} starts a parallel step of its own")
        } else if arguments.iter().any(|word| marks::depends_on_size(word)) {
            format!("{name} is told the job's size")
        } else {
            self.look_into(script_of(words.iter().map(String::as_str))?)?
        };
        Some(self.obstacle(ObstacleKind::Rigid, what))
    }

    /// The same for the lines of a runner's file, which are not parsed.
    pub fn tasks_use_allocation<'t>(
        &mut self,
        lines: impl Iterator<Item = &'t str>,
    ) -> Option<Obstacle> {
        let what = lines.filter(|line| is_code(line)).find_map(|line| match sign_in(line) {
            Some(sign) => Some(format!("a task uses {sign}")),
            None => self.look_into(script_of(line.split_whitespace())?),
        })?;
        Some(self.obstacle(ObstacleKind::Rigid, what))
    }

    fn look_into(&mut self, script: &str) -> Option<String> {
        (self.inspected.len() < MAX_SCRIPTS).then_some(())?;
        let path = self.resolve(script).filter(|path| self.inspected.insert(path.clone()))?;
        let text = beginning(&path)?;
        let sign = text.lines().filter(|line| is_code(line)).find_map(sign_in)?;
        Some(format!("{} uses {sign}", marks::shown(script)))
    }
}

fn is_code(line: &str) -> bool {
    line.starts_with("#DISBATCH") || !line.trim_start().starts_with('#')
}

/// The user's own file that a command runs.
fn script_of<'a>(mut words: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    match words.next()? {
        program if is_interpreter(base_name(program)) => words.find(|word| !word.starts_with('-')),
        program => program.contains('/').then_some(program),
    }
}

fn sign_in(line: &str) -> Option<&str> {
    let words = |also: &'static str| {
        line.split(move |letter: char| !letter.is_ascii_alphanumeric() && !also.contains(letter))
    };
    let is_size = |name: &str| SIZE_VARIABLES.contains(&name);
    let size = || words("_").find(|word| word.strip_prefix("SLURM_").is_some_and(is_size));
    words("_.-").find(|word| is_launcher(word)).or_else(size)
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
