//! A submit description, cut into statements once however many nodes use it.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{Key, Macros};
use crate::htcondor::dagman::text::{
    Lines, Position, first_word, is_one_of, quoted, refuse_bare_carriage_returns,
};
use crate::source::Source;
use crate::{Error, Result};

pub(crate) struct Description {
    pub path: PathBuf,
    /// Each with its line.
    pub(super) statements: Vec<(u32, Statement)>,
    /// Written in a DAG file, where `queue` may be left out.
    pub is_inline: bool,
}

pub(super) enum Statement {
    Assign(Key, String),
    If(String),
    Elif(String),
    Else,
    Endif,
    Include {
        file: String,
        is_optional: bool,
    },
    IncludeCommand,
    /// `use CATEGORY : TEMPLATE`, which the site defines.
    Use,
    /// `error : MESSAGE`.
    Fail(String),
    /// `items` are the lines between a bracket that the statement leaves open and its partner.
    Queue {
        arguments: String,
        items: Option<Vec<String>>,
    },
}

impl Description {
    pub(crate) fn of_file(source: &Source, macros: &mut Macros) -> Result<Self> {
        refuse_bare_carriage_returns(source)?;
        Self::parse(source.path(), Lines::new(source.text()), false, macros)
    }

    /// `text` starts on the line after `line` of a DAG file.
    pub(crate) fn inline(path: &Path, line: u32, text: &str, macros: &mut Macros) -> Result<Self> {
        Self::parse(path, Lines { text, position: Position { offset: 0, line } }, true, macros)
    }

    fn parse(path: &Path, mut lines: Lines, is_inline: bool, macros: &mut Macros) -> Result<Self> {
        let mut statements = Vec::new();
        while let Some(line) = lines.next() {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let number = lines.position.line;
            let line = continued(line, &mut lines);
            let statement = statement(&line, &mut lines, macros);
            let statement = statement.map_err(|cause| Error::at(path, number, cause))?;
            statements.extend(statement.map(|statement| (number, statement)));
        }
        Ok(Self { path: path.to_owned(), statements, is_inline })
    }

    pub(super) fn error(&self, line: u32, cause: impl ToString) -> Error {
        Error::at(&self.path, line, cause)
    }
}

/// `first` with the lines that continue it. A comment among them is left out, and ends the
/// statement unless it too ends with a backslash.
pub(super) fn continued<'a>(first: &'a str, lines: &mut Lines<'a>) -> Cow<'a, str> {
    let Some(start) = first.strip_suffix('\\') else { return first.into() };
    let mut joined = start.to_owned();
    for line in lines {
        let part = line.strip_suffix('\\');
        if !line.starts_with('#') {
            joined.push_str(part.unwrap_or(line));
        }
        if part.is_none() {
            break;
        }
    }
    joined.into()
}

fn statement(
    line: &str,
    lines: &mut Lines,
    macros: &mut Macros,
) -> Result<Option<Statement>, String> {
    let ends_name = |byte: u8| byte.is_ascii_whitespace() || b"=:@".contains(&byte);
    let (name, rest) = line.split_at(line.bytes().position(ends_name).unwrap_or(line.len()));
    let rest = rest.trim_ascii();
    let is = |keyword: &str| name.eq_ignore_ascii_case(keyword);
    Ok(Some(if name.is_empty() && rest.is_empty() {
        return Ok(None);
    } else if let Some(value) = rest.strip_prefix('=').filter(|_| !name.is_empty()) {
        Statement::Assign(macros.key(name), value.trim_ascii().to_owned())
    } else if let Some(tag) = rest.strip_prefix("@=") {
        Statement::Assign(macros.key(name), tagged_value(tag.trim_ascii(), lines)?)
    } else if is("queue") || is("iterate") {
        let is_open = rest.matches('(').count() > rest.matches(')').count();
        let items = is_open.then(|| bracketed_items(lines)).transpose()?;
        Statement::Queue { arguments: rest.to_owned(), items }
    } else if is("if") {
        Statement::If(rest.to_owned())
    } else if is("elif") {
        Statement::Elif(rest.to_owned())
    } else if is("else") {
        Statement::Else
    } else if is("endif") {
        Statement::Endif
    } else if name.starts_with('-') && rest.is_empty() {
        Statement::Assign(macros.key(&name.replacen('-', "+", 1)), String::new())
    } else {
        match rest.split_once(':') {
            Some((options, file)) if is("include") => include(options, file.trim_ascii()),
            Some((_, message)) if is("error") => Statement::Fail(message.trim_ascii().to_owned()),
            Some(_) if is("use") => Statement::Use,
            Some(_) if is("warning") => return Ok(None),
            _ => return Err(format!("{} is neither `name = value` nor a statement", quoted(line))),
        }
    }))
}

fn include(options: &str, file: &str) -> Statement {
    let has =
        |choices: &[&str]| options.split_ascii_whitespace().any(|word| is_one_of(word, choices));
    if has(&["command", "output"]) || file.ends_with('|') {
        Statement::IncludeCommand
    } else {
        Statement::Include { file: file.to_owned(), is_optional: has(&["ifexist", "ifexists"]) }
    }
}

/// The lines between `name @=tag` and `@tag`.
fn tagged_value(tag: &str, lines: &mut Lines) -> Result<String, String> {
    let mut value = Vec::new();
    for line in lines {
        if first_word(line).0.strip_prefix('@') == Some(tag) {
            return Ok(value.join("\n"));
        }
        value.push(line);
    }
    Err(format!("the value is not closed by @{tag}"))
}

fn bracketed_items(lines: &mut Lines) -> Result<Vec<String>, String> {
    let mut items = Vec::new();
    while let Some(line) = lines.next() {
        if line.starts_with(')') {
            return Ok(items);
        }
        if !line.starts_with('#') {
            items.push(continued(line, lines).into_owned());
        }
    }
    Err("the list of items is not closed by a line that starts with )".into())
}
