//! Giving answers: one JSON object for scripts, aligned rows for people, whole files for daemons.

use std::fmt::Display;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use serde::Serialize;

pub fn json(answer: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(answer)?)?)
}

pub fn warn(warning: impl Display) {
    complain(format_args!("warning: {warning}"));
}

/// Unlike `eprintln!`, this does not panic when the reader has left.
pub fn complain(complaint: impl Display) {
    _ = writeln!(io::stderr(), "dagfit: {}", printable(complaint));
}

/// Text from a user's file, with nothing in it that a terminal would obey.
pub fn printable(text: impl Display) -> String {
    text.to_string().replace(|letter: char| letter.is_control() && letter != '\n', "\u{FFFD}")
}

/// A label and its text, which is wrapped to the width of a small terminal.
pub fn row(out: &mut impl Write, label: &str, text: impl Display) -> io::Result<()> {
    const LABEL_WIDTH: usize = 13;
    const TEXT_WIDTH: usize = 66;
    let mut lines = vec![String::new()];
    for word in printable(text).split_whitespace() {
        match lines.last_mut() {
            Some(line) if line.is_empty() => line.push_str(word),
            Some(line) if line.chars().count() + word.chars().count() < TEXT_WIDTH => {
                line.extend([" ", word]);
            }
            _ => lines.push(word.to_owned()),
        }
    }
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    labels.zip(lines).try_for_each(|(label, line)| writeln!(out, "{label:LABEL_WIDTH$}{line}"))
}

/// Writes by rename, so that nobody reads half a file. Every user can read the result, whatever
/// the umask, so this is not for text that names users' jobs.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    if fs::metadata(path).is_ok_and(|found| !found.is_file()) {
        return fs::write(path, text);
    }
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(Permissions::from_mode(0o644))?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(path).map(drop)?)
}
