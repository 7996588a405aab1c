//! Printing answers: one JSON object for scripts, aligned rows for people.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

pub fn json(answer: &impl Serialize) -> anyhow::Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string_pretty(answer)?)?)
}

pub fn warn(warning: impl Display) {
    _ = writeln!(io::stderr(), "dagfit: warning: {}", printable(warning));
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
