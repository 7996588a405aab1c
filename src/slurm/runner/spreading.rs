//! Signs that a command which is no known runner uses more than the node that it starts on.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use super::CallSite;
use super::step::{is_launcher, reaches_other_nodes};
use crate::cause::{Cause, LeaveReason};
use crate::read::command::{base_name, is_among, is_interpreter};
use crate::slurm::shell::{Stream, marks};

/// A script that reads one of these divides its work by the job's size, or reaches its nodes.
const SIZE_VARIABLES: &str = "SLURM_NTASKS SLURM_NPROCS SLURM_NNODES SLURM_JOB_NUM_NODES \
    SLURM_NODELIST SLURM_JOB_NODELIST SLURM_TASKS_PER_NODE SLURM_JOB_CPUS_PER_NODE LAUNCHER_NPROCS \
    LAUNCHER_NHOSTS";

/// Some lists have a script for each task, and those are alike.
const MAX_SCRIPTS: usize = 256;

impl CallSite<'_> {
    pub(crate) fn uses_allocation(&mut self, words: &[String]) -> Option<LeaveReason> {
        let (program, arguments) = words.split_first()?;
        let name = marks::shown(base_name(program));
        let mut spoken = arguments.iter().flat_map(|word| word.split_whitespace()).map(base_name);
        self.note_threads(words.iter().flat_map(|word| word.split_whitespace()));
        let is_fed = matches!(&self.call.input, Stream::Text(text) if marks::depends_on_size(text));
        let what = if reaches_other_nodes(&name) || spoken.any(is_launcher) {
            format!("{name} starts a parallel step of its own")
        } else if is_fed || arguments.iter().any(|word| marks::depends_on_size(word)) {
            format!("{name} is told the job's size")
        } else {
            self.look_into(script_of(words.iter().map(String::as_str))?)?
        };
        Some(self.leave(Cause::Rigid, what))
    }

    /// Whether the script has put the job's size where every program finds it.
    pub(crate) fn exports_size(&self) -> Option<LeaveReason> {
        let variable = self.shell.variables().size_teller()?;
        let what = format!("programs are told the job's size in {variable}");
        Some(self.leave(Cause::Rigid, what).advising(format!("do not export {variable}")))
    }

    /// The same for the lines of a runner's file, which are not parsed.
    pub(crate) fn tasks_use_allocation<'t>(
        &mut self,
        lines: impl Iterator<Item = &'t str>,
    ) -> Option<LeaveReason> {
        let what = lines.filter(|line| is_code(line)).find_map(|line| {
            self.note_threads(line.split_whitespace());
            match sign_in(line) {
                Some(sign) => Some(format!("a task uses {sign}")),
                None => self.look_into(script_of(line.split_whitespace())?),
            }
        })?;
        Some(self.leave(Cause::Rigid, what))
    }

    fn look_into(&mut self, script: &str) -> Option<String> {
        (self.inspected.len() < MAX_SCRIPTS).then_some(())?;
        let path = self.resolve(script).filter(|path| self.inspected.insert(path.clone()))?;
        let text = beginning(&path)?;
        let code = || text.lines().filter(|line| is_code(line));
        self.note_threads(code().flat_map(str::split_whitespace));
        let sign = code().find_map(sign_in)?;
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
    let size = || words("_").find(|word| word.contains('_') && is_among(word, SIZE_VARIABLES));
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
