//! Makeflow's lines, quotes and file lists.

use std::borrow::Cow;

/// A line with its continuations, and without its comment.
pub(super) struct Statement<'a> {
    pub line: u32,
    pub text: Cow<'a, str>,
    /// Whether a comment ends it and the very next line has text.
    pub comment_touches_next_line: bool,
}

/// The statements that are not blank.
pub(super) fn statements(text: &str) -> impl Iterator<Item = Statement<'_>> {
    let mut lines = (1..).zip(text.lines()).peekable();
    let all = std::iter::from_fn(move || {
        let (line, mut part) = lines.next()?;
        let (mut text, mut quoting) = (Cow::Borrowed(""), Quoting::default());
        loop {
            let comment = part.bytes().position(|byte| quoting.is_bare(byte) && byte == b'#');
            if std::mem::take(&mut quoting.escaping) {
                text += &part[..part.len() - 1];
                text += " ";
                part = lines.next().map_or("", |(_, next)| next);
                continue;
            }
            text += &part[..comment.unwrap_or(part.len())];
            let comment_touches_next_line =
                comment.is_some() && lines.peek().is_some_and(|(_, next)| !next.trim().is_empty());
            return Some(Statement { line, text, comment_touches_next_line });
        }
    });
    all.filter(|statement| !statement.text.trim().is_empty())
}

/// Follows quotes and backslashes along a line.
#[derive(Default)]
pub(super) struct Quoting {
    open: Option<u8>,
    escaping: bool,
}

impl Quoting {
    /// Takes in the next byte, and says whether it is neither quoted, escaped nor a quote itself.
    pub(crate) fn is_bare(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaping => self.escaping = false,
            b'\\' => self.escaping = true,
            _ if self.open == Some(byte) => self.open = None,
            b'"' | b'\'' if self.open.is_none() => self.open = Some(byte),
            _ => return self.open.is_none(),
        }
        false
    }

    /// Whether a `$` in the next place starts a variable.
    pub(super) fn expands(&self) -> bool {
        !self.escaping && self.open != Some(b'\'')
    }
}

/// The position of the first bare byte that is one of `wanted`.
pub(crate) fn find_bare(text: &str, wanted: &[u8]) -> Option<usize> {
    let mut quoting = Quoting::default();
    text.bytes().position(|byte| quoting.is_bare(byte) && wanted.contains(&byte))
}

/// Whether the line is `OUTPUTS: INPUTS`, and not a command or a value with a colon in it.
pub(crate) fn is_rule(line: &str) -> bool {
    !line.starts_with([' ', '\t', '@'])
        && find_bare(line, b":=").is_some_and(|at| line.as_bytes()[at] == b':')
}

/// The words as written, parted by bare white space.
pub(super) fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches([' ', '\t']);
        let (word, rest) = text.split_at(find_bare(text, b" \t").unwrap_or(text.len()));
        text = rest;
        (!word.is_empty()).then_some(word)
    })
}

/// The files of a list, by the names that they have on the manager: `a->b` is `a`.
pub(super) fn files(list: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let mut after_arrow = false;
    words(list).filter_map(move |word| {
        let is_remote_name = std::mem::replace(&mut after_arrow, word.ends_with("->"));
        let name = word.split_once("->").map_or(word, |(name, _)| name);
        (!is_remote_name && !name.is_empty()).then(|| unquoted(name))
    })
}

pub(crate) fn unquoted(word: &str) -> Cow<'_, str> {
    if !word.contains(['"', '\'', '\\']) {
        return word.into();
    }
    let mut quoting = Quoting::default();
    let is_text = |letter: &char| {
        let before = quoting.open;
        quoting.is_bare(u8::try_from(*letter).unwrap_or(0));
        !quoting.escaping && quoting.open == before
    };
    word.chars().filter(is_text).collect()
}

/// The text without the backslashes that escape. Quotes stay, as they do in a variable's value.
pub(crate) fn unescaped(text: &str) -> String {
    let mut escaping = false;
    let is_text = |letter: &char| {
        escaping = !escaping && *letter == '\\';
        !escaping
    };
    text.chars().filter(is_text).collect()
}
