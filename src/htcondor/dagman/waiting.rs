//! Recognising a job that waits for something outside itself, such as another job of the DAG.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::files::Files;
use super::submit::{Key, Macros};
use super::text::quoted;
use crate::read::command::base_name;

/// Commands and calls that wait for another process. `nc` is left out: it also ends file names.
const BLOCKING: [&str; 7] =
    ["accept", "condor_wait", "inotifywait", "mkfifo", "ncat", "netcat", "socat"];

/// Programs whose first argument is the script, without any version that follows the name.
const INTERPRETERS: [&str; 7] = ["sh", "bash", "dash", "zsh", "python", "perl", "Rscript"];

#[derive(Default)]
pub(super) struct Scripts {
    read: HashSet<PathBuf>,
    /// The quoted name of the first that waits.
    pub waiting: Option<String>,
}

impl Scripts {
    /// Reads the script of the job that the macros describe, if it has one.
    pub(crate) fn note_job(&mut self, macros: &mut Macros, directory: &Path, files: &mut Files) {
        if self.waiting.is_some() {
            return;
        }
        let Ok(Some(executable)) = macros.get(Key::EXECUTABLE) else { return };
        let program = base_name(executable).trim_end_matches(|c: char| c.is_numeric() || c == '.');
        let script = if INTERPRETERS.contains(&program) {
            let interpreter = quoted(executable);
            let Ok(Some(arguments)) = macros.get(Key::ARGUMENTS) else { return };
            // With `-c`, the arguments are the script.
            if waits(arguments) {
                self.waiting = Some(interpreter);
                return;
            }
            let mut words = arguments.split([' ', '\t', '"', '\'']);
            words.find(|word| !word.is_empty() && !word.starts_with('-')).unwrap_or_default()
        } else {
            executable
        };
        let path = directory.join(script);
        if !self.read.contains(&path) {
            let is_waiting = |text: &str| !text.contains('\0') && waits(text);
            if files.open_script(&path).is_some_and(|source| is_waiting(source.text())) {
                self.waiting = Some(quoted(script));
            }
            self.read.insert(path);
        }
    }
}

/// Whether the text blocks on another process, or sleeps after the start of a loop.
fn waits(script: &str) -> bool {
    let code = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut has_looped = false;
    code.flat_map(|line| line.split(|letter| !is_in_word(letter))).any(|word| {
        has_looped |= ["for", "repeat", "until", "while"].contains(&word);
        (has_looped && word == "sleep") || BLOCKING.contains(&word)
    })
}
