//! Slurm batch scripts, and the task runners in them.
//!
//! `sbatch` reads the request. `shell` follows the script and yields the programs that it would
//! start; `survey` shows each to the recognisers in `runner`; `verdict` weighs what they found.

mod effects;
mod logs;
mod options;
mod program;
mod runner;
mod sbatch;
mod shell;
mod survey;
mod tasklist;
mod verdict;

use std::path::Path;

use foldhash::HashSet;

use super::{Format, Obstacle, ObstacleKind, Submission};
use crate::source::Source;
use crate::{Error, Result};
use program::base_name;
pub(crate) use program::is_interpreter;
pub use program::{program_of, task_name};
use sbatch::Job;
pub use sbatch::{Invocation, Script};

/// Reads a batch script. Its target is always [`super::Target::Slurm`].
pub fn read(source: &Source, invocation: &Invocation) -> Result<Submission> {
    check_line_ends(source)?;
    if let Some(directory) = &invocation.directory {
        return read_from(source, invocation, directory);
    }
    let beside = look_at(source, invocation, source.folder())?;
    if beside.workflow.is_some() || source.folder().as_os_str().is_empty() {
        return Ok(beside);
    }
    let here = look_at(source, invocation, Path::new(""))?;
    Ok(if here.workflow.is_some() { here } else { beside })
}

fn read_from(source: &Source, invocation: &Invocation, directory: &Path) -> Result<Submission> {
    verdict::judge(Job::new(source, invocation, directory)?, super::directives(source)?)
}

/// Reads a script that nobody has submitted. One with no header may be there to submit another.
fn look_at(source: &Source, invocation: &Invocation, folder: &Path) -> Result<Submission> {
    let directory = std::path::absolute(Path::new(".").join(folder));
    let directory = directory.map_err(|cause| Error::in_file(source.path(), cause))?;
    if !has_header(source) && source.text().contains("sbatch") {
        let survey = verdict::survey(&Job::new(source, invocation, &directory)?, None)?;
        if let (Some((words, directory)), None) = (survey.submits, survey.runner) {
            return read_submitted(source, &words, &directory, invocation);
        }
    }
    read_from(source, invocation, &directory)
}

fn read_submitted(
    by: &Source,
    words: &[String],
    directory: &Path,
    outer: &Invocation,
) -> Result<Submission> {
    let (invocation, script) = Invocation::of_command(words, directory, outer.environment.clone());
    let source = match script {
        _ if !invocation.options.iter().all(|word| shell::marks::is_known(word)) => None,
        Script::Wrapped(command) => Some(Script::source_of_wrapped(&command)),
        // It need not be installed here, as its text is not read.
        Script::File(path) if runner::disbatch::is_program(base_name(&path.to_string_lossy())) => {
            Some(Source::from_text(path, ""))
        }
        Script::File(path) if path.exists() => Some(Source::open(path)?),
        Script::File(_) | Script::StandardInput => None,
    };
    let Some(source) = source else {
        let reason = format!("what {} gives to sbatch is not known", by.path().display());
        let found =
            runner::Found::unknown(by.path(), Obstacle::new(ObstacleKind::UnknownCount, reason));
        return Ok(found.into_submission(Default::default()));
    };
    read_from(&source, &invocation, directory)
}

/// Reads a list of commands on its own, with disBatch's directives.
pub fn read_tasklist(source: &Source) -> Result<Submission> {
    check_line_ends(source)?;
    let (workflow, warnings) = tasklist::disbatch(source, &HashSet::default())?;
    let directives = super::directives(source)?;
    Ok(Submission {
        warnings,
        directives,
        ..Submission::of(source.path(), Format::Tasklist, workflow)
    })
}

/// Whether a script names a task runner or speaks to dagfit. If not, it is never resized.
pub fn may_hold_workflow(script: &[u8]) -> bool {
    const SIGNS: [&str; 7] =
        ["makeflow", "pegasus-mpi-cluster", "parallel", "disBatch", "disbatch", "paramrun", "wait"];
    let has = |sign: &str| memchr::memmem::find(script, sign.as_bytes()).is_some();
    let is_directive =
        |at: usize| script[at..].get(..7).is_some_and(|m| m.eq_ignore_ascii_case(b"#DAGFIT"));
    SIGNS.into_iter().any(has) || memchr::memchr_iter(b'#', script).any(is_directive)
}

/// Whether the text is a batch script, or a shell script that submits one.
pub fn is_script(source: &Source) -> bool {
    let has_line = |start: &str| source.text().lines().any(|line| line.starts_with(start));
    let is_shell = interpreter(source.text()).is_some_and(|name| name.ends_with("sh"));
    let submits = || {
        source.text().lines().filter(|line| line.trim_start().starts_with("sbatch ")).count() == 1
    };
    has_header(source) || !has_line("#DISBATCH ") && (is_shell || submits())
}

/// Whether the text is a list of commands. Little marks one, so every other format comes first.
pub fn is_tasklist(source: &Source) -> bool {
    const LOOKED_AT: usize = 1000;
    let lines = || source.text().split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
    let mut commands = lines().filter(|line| !line.starts_with('#')).take(LOOKED_AT).peekable();
    lines().any(|line| line.starts_with("#DISBATCH "))
        || commands.peek().is_some() && commands.all(program::looks_like_command)
}

/// To a shell, such a file is one long line.
fn check_line_ends(source: &Source) -> Result<()> {
    let text = source.text().trim_end();
    match text.contains('\r') && !text.contains('\n') {
        true => Err(source.error(1, "lines end in a carriage return alone; save it with LF")),
        false => Ok(()),
    }
}

fn has_header(source: &Source) -> bool {
    source.text().lines().any(|line| line.starts_with("#SBATCH"))
}

/// The program that a `#!` line names.
fn interpreter(text: &str) -> Option<&str> {
    let words: Vec<&str> = text.lines().next()?.strip_prefix("#!")?.split_whitespace().collect();
    let mut names = words.into_iter().filter(|word| !word.starts_with('-')).map(base_name);
    names.find(|name| *name != "env")
}
