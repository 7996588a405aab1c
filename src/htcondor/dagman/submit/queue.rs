//! `queue [COUNT] [VARIABLES in|from|matching [SLICE] ITEMS]`, after its macros are expanded.

use std::borrow::Cow;
use std::path::Path;

use super::description::continued;
use super::expression::evaluate;
use super::{FaultKind, Input};
use crate::htcondor::dagman::files::{Files, unreadable};
use crate::htcondor::dagman::text::{Lines, first_word, is_one_of, quoted};
use crate::workflow::Names;

type Result<T> = std::result::Result<T, (FaultKind, String)>;

fn invalid<T>(cause: String) -> Result<T> {
    Err((FaultKind::Invalid, cause))
}

#[derive(Default)]
pub(super) struct Queue {
    /// Jobs for each item.
    pub count: u64,
    pub variables: Vec<String>,
    /// `None` for a bare count.
    pub items: Option<Items>,
    /// The file or pattern that the items come from.
    pub input: Option<Input>,
}

/// The items that the slice selects, each on a line of its own.
#[derive(Default)]
pub(super) struct Items {
    text: String,
    slice: Slice,
    count: usize,
}

impl Items {
    fn push(&mut self, item: &str) {
        self.text.extend([item, "\n"]);
        self.count += 1;
    }

    /// Each selected item, with its position among all.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, &str)> {
        let position = |bound: i64| match usize::try_from(bound) {
            Ok(from_start) => from_start,
            Err(_) => self.count.saturating_sub(bound.unsigned_abs() as usize),
        };
        let Slice([start, end, step]) = self.slice;
        (self.text.split_terminator('\n').enumerate())
            .take(end.map_or(self.count, position))
            .skip(start.map_or(0, position))
            .step_by(step.unwrap_or(1) as usize)
    }
}

/// Start, end and step, as in Python.
#[derive(Clone, Copy, Default)]
struct Slice([Option<i64>; 3]);

#[derive(Clone, Copy, PartialEq)]
enum Form {
    In,
    From,
    Matching,
}

impl Queue {
    /// `lines` are those that follow an open bracket.
    pub(super) fn read(
        arguments: &str,
        lines: Option<&[String]>,
        directory: &Path,
        files: &mut Files,
    ) -> Result<Self> {
        let Some((head, form, tail)) = split_at_form(arguments) else {
            return Ok(Self { count: count(arguments)?, ..Self::default() });
        };
        let (count_text, variables) = split_head(head);
        let mut queue = Self { count: count(count_text)?, variables, ..Self::default() };
        let (option, tail) = match (form, first_word(tail)) {
            (Form::Matching, (word, rest)) if is_one_of(word, &["files", "dirs", "any"]) => {
                (word, rest)
            }
            (Form::From, (word, rest)) if is_one_of(word, &["table"]) && !rest.is_empty() => {
                (word, rest)
            }
            _ => ("", tail),
        };
        let (slice, tail) = split_slice(tail)?;
        let mut items = Items { slice, ..Items::default() };
        let listed = listed(tail, lines)?;
        match (form, &listed) {
            (Form::From, _)
                if !option.is_empty() && (queue.variables.is_empty() || listed.is_some()) =>
            {
                return Err((
                    FaultKind::NotFollowed,
                    "`from table` with options is not followed".into(),
                ));
            }
            (Form::From, Some(listed)) => listed.iter().for_each(|item| items.push(item)),
            (Form::From, None) => {
                queue.input = Some(from_file(tail, directory, files, &mut items)?)
            }
            (Form::In | Form::Matching, _) => {
                let listed = listed.unwrap_or_else(|| vec![tail]);
                let words = listed.iter().flat_map(|line| line.split(is_separator));
                let words = words.filter(|word| !word.is_empty());
                if form == Form::In {
                    words.for_each(|word| items.push(word));
                } else {
                    matching(words, option, directory, files, &mut items);
                    queue.input = Some(Input::Pattern(tail.to_owned()));
                }
            }
        }
        queue.items = Some(items);
        Ok(queue)
    }

    pub(super) fn jobs(&self) -> u64 {
        self.count
            .saturating_mul(self.items.as_ref().map_or(1, |items| items.iter().count() as u64))
    }
}

fn is_separator(letter: char) -> bool {
    letter == ',' || letter.is_ascii_whitespace()
}

/// The values of `count` variables in an item. The last takes all that is left.
pub(super) fn fields(item: &str, count: usize) -> impl Iterator<Item = &str> {
    const UNIT_SEPARATOR: char = '\x1f';
    let is_delimited = count > 0 && item.contains(UNIT_SEPARATOR);
    let mut rest = item;
    (1..=count).map(move |number| {
        let end = match is_delimited {
            _ if number == count && !is_delimited => None,
            true => rest.find(UNIT_SEPARATOR),
            false => rest.find(is_separator),
        };
        let (field, tail) = end.map_or((rest, ""), |end| (&rest[..end], &rest[end + 1..]));
        rest = tail.trim_ascii_start();
        field
    })
}

fn split_at_form(arguments: &str) -> Option<(&str, Form, &str)> {
    let mut start = 0;
    for word in arguments.split([' ', '\t', '(', '[']) {
        let forms = [("in", Form::In), ("from", Form::From), ("matching", Form::Matching)];
        if let Some(&(_, form)) = forms.iter().find(|(name, _)| name.eq_ignore_ascii_case(word)) {
            return Some((&arguments[..start], form, arguments[start + word.len()..].trim_ascii()));
        }
        start += word.len() + 1;
    }
    None
}

/// The count ends where the first name starts.
fn split_head(head: &str) -> (&str, Vec<String>) {
    let start = head.find(|letter: char| letter.is_alphabetic() || letter == '_');
    let (count, names) = head.split_at(start.unwrap_or(head.len()));
    (count, names.split(is_separator).filter(|name| !name.is_empty()).map(str::to_owned).collect())
}

fn count(text: &str) -> Result<u64> {
    let text = text.trim_ascii();
    match if text.is_empty() { Some(1.0) } else { evaluate(text) } {
        Some(count) if count >= 0.0 => Ok(count as u64),
        // HTCondor knows the ClassAd functions.
        None if text.contains(['(', '?']) => {
            Err((FaultKind::NotFollowed, format!("the count {} is not worked out", quoted(text))))
        }
        _ => invalid(format!("{} is not a number of jobs", quoted(text))),
    }
}

/// A bracket that holds anything but numbers and colons starts a pattern instead.
fn split_slice(text: &str) -> Result<(Slice, &str)> {
    let in_slice = |letter: char| letter.is_ascii_digit() || ":- ".contains(letter);
    let parts = text.strip_prefix('[').and_then(|text| text.split_once(']'));
    let Some((inside, rest)) = parts.filter(|(inside, _)| inside.chars().all(in_slice)) else {
        return Ok((Slice::default(), text));
    };
    let mut slice = Slice::default();
    for (position, bound) in inside.split(':').map(str::trim).enumerate() {
        match bound.parse() {
            _ if bound.is_empty() && position < 3 => {}
            Ok(bound) if position < 2 || (position == 2 && bound > 0) => {
                slice.0[position] = Some(bound)
            }
            _ if position == 0 => return Ok((Slice::default(), text)),
            _ => return invalid(format!("[{inside}] is not a slice with a step above zero")),
        }
    }
    Ok((slice, rest.trim_ascii_start()))
}

/// The lines of a list in brackets; `None` if there are no brackets.
fn listed<'a>(text: &'a str, lines: Option<&'a [String]>) -> Result<Option<Vec<&'a str>>> {
    let Some(inside) = text.strip_prefix('(') else { return Ok(None) };
    let first = if lines.is_some() { Some(inside) } else { inside.strip_suffix(')') };
    let Some(first) = first.map(str::trim_ascii) else {
        return invalid("text follows the list of items".into());
    };
    let first = Some(first).filter(|first| !first.is_empty());
    Ok(Some(first.into_iter().chain(lines.into_iter().flatten().map(String::as_str)).collect()))
}

/// Every line of the file is an item, even a blank one or one that starts with `#`.
fn from_file(name: &str, directory: &Path, files: &mut Files, items: &mut Items) -> Result<Input> {
    if name.is_empty() {
        return invalid("the file of items is not named".into());
    }
    if name.ends_with('|') || name == "-" {
        return Err((
            FaultKind::Unknown,
            "the items come from a command, which is never run".into(),
        ));
    }
    let path = directory.join(name);
    let source = files.open_shared(&path);
    let source = source.map_err(|error| (FaultKind::Unknown, unreadable("item list", &error)))?;
    let mut lines = Lines::new(source.text());
    while let Some(line) = lines.next() {
        let item =
            if line.starts_with('#') { Cow::from(line) } else { continued(line, &mut lines) };
        items.push(&item);
    }
    Ok(Input::File(path, name.to_owned()))
}

fn matching<'a>(
    patterns: impl Iterator<Item = &'a str>,
    only: &str,
    directory: &Path,
    files: &mut Files,
    items: &mut Items,
) {
    let mut seen = Names::default();
    for pattern in patterns {
        for name in files.matching(directory, pattern) {
            let unwanted = if name.ends_with('/') { "files" } else { "dirs" };
            if !only.eq_ignore_ascii_case(unwanted) && seen.intern(&name).1 {
                items.push(&name.replace('\n', " "));
            }
        }
    }
}
