//! Lines and words, as both of HTCondor's languages cut them.

use crate::Result;
use crate::source::Source;

/// How far a file has been read.
#[derive(Clone, Copy, Default)]
pub(super) struct Position {
    pub offset: usize,
    /// The number of the line last returned.
    pub line: u32,
}

/// The lines of a text, trimmed. Reading can stop and go on later from [`Lines::position`].
pub(super) struct Lines<'a> {
    pub text: &'a str,
    pub position: Position,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { text, position: Position::default() }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let rest = self.text.get(self.position.offset..).filter(|rest| !rest.is_empty())?;
        let length = memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |end| end + 1);
        self.position.offset += length;
        self.position.line += 1;
        Some(rest[..length].trim_ascii())
    }
}

/// To HTCondor, a file from a classic Mac is a single line, and often a single comment.
pub(super) fn refuse_bare_carriage_returns(source: &Source) -> Result<()> {
    let mut lines = Lines::new(source.text());
    if lines.next().is_some_and(|line| line.contains('\r')) && lines.next().is_none() {
        return Err(source.error(1, "the lines end in CR alone; HTCondor needs LF or CRLF"));
    }
    Ok(())
}

/// The first word of `text`, and what follows the white space after it.
pub(super) fn first_word(text: &str) -> (&str, &str) {
    let end = text.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(text.len());
    (&text[..end], text[end..].trim_ascii_start())
}

/// What follows `prefix`, in whatever letter case that is written.
pub(super) fn after<'a>(prefix: &str, text: &'a str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

pub(super) fn is_one_of(word: &str, choices: &[&str]) -> bool {
    choices.iter().any(|choice| choice.eq_ignore_ascii_case(word))
}

/// A user's text, short and printable enough for a message.
pub(super) fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let shown: String = text.chars().take(SHOWN).collect();
    format!("{shown:?}{}", if shown.len() < text.len() { "..." } else { "" })
}
