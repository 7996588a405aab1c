//! Command lines in the manner of `getopt_long`.
//!
//! A program's options are listed in one string, apart by spaces. Each is its spellings joined
//! by `|`, the one to ask for first, then `=` if it takes a value or `?` if one may be attached.

use super::marks;
use crate::read::command::is_among;

/// One option as it was given.
#[derive(Clone, Debug)]
pub(crate) struct Given {
    pub name: &'static str,
    pub value: String,
    /// The position of the word that names it.
    pub position: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Options<'a> {
    pub given: Vec<Given>,
    pub operands: Vec<&'a str>,
    /// The options that are not in the list. Each is taken to be a single word.
    pub unknown: Vec<&'a str>,
}

/// Where a program looks for its options.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    Anywhere,
    /// The first operand starts a command, and the options after it are that command's.
    BeforeCommand,
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    None,
    Attached,
    Required,
}

impl<'a> Options<'a> {
    pub(crate) fn parse(known: &'static str, words: &'a [String], placement: Placement) -> Self {
        let mut options = Self::default();
        let mut words = words.iter().map(String::as_str).enumerate();
        while let Some((position, word)) = words.next() {
            let mut next = || words.next().map(|(_, word)| word);
            let understood = match (word.strip_prefix("--"), word.strip_prefix('-')) {
                (Some(""), _) => break,
                (Some(long), _) => options.long(known, long, position, &mut next),
                (None, Some("") | None) => {
                    options.operands.push(word);
                    if placement == Placement::BeforeCommand { break } else { continue }
                }
                (None, Some(letters)) => options.short(known, letters, position, &mut next),
            };
            if understood.is_none() {
                options.unknown.push(word);
            }
        }
        options.operands.extend(words.map(|(_, word)| word));
        options
    }

    /// The last one of that name, which is the one that counts.
    pub(crate) fn last(&self, name: &str) -> Option<&Given> {
        self.given.iter().rev().find(|given| given.name == name)
    }

    /// The last that was given of `names`, which are apart by spaces and exclude each other.
    pub(crate) fn last_of(&self, names: &str) -> Option<&Given> {
        self.given.iter().rfind(|given| is_among(given.name, names))
    }

    pub(crate) fn value(&self, name: &str) -> Option<&str> {
        self.last(name).map(|given| given.value.as_str())
    }

    pub(crate) fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        self.given.iter().filter(move |given| given.name == name).map(|given| given.value.as_str())
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.last(name).is_some()
    }

    /// The first that was given of `names`, which are apart by spaces. It comes with its dashes.
    pub(crate) fn any_of(&self, names: &str) -> Option<String> {
        names.split_ascii_whitespace().find(|name| self.has(name)).map(with_dashes)
    }

    /// The first that was given and is not among `names`. It comes with its dashes.
    pub(crate) fn first_outside(&self, names: &str) -> Option<String> {
        let known = self.given.iter().map(|given| given.name).find(|name| !is_among(name, names));
        known.map(with_dashes).or(self.unknown.first().map(|word| marks::shown(word)))
    }

    fn long(
        &mut self,
        known: &'static str,
        word: &'a str,
        position: usize,
        next: &mut dyn FnMut() -> Option<&'a str>,
    ) -> Option<()> {
        let (spelt, attached) = word.split_once('=').map_or((word, None), |(s, v)| (s, Some(v)));
        let (name, takes) = exact(known, spelt).or_else(|| abbreviated(known, spelt))?;
        let value =
            if takes == Value::Required { attached.or_else(next)? } else { attached.unwrap_or("") };
        self.given.push(Given { name, value: value.to_owned(), position });
        Some(())
    }

    fn short(
        &mut self,
        known: &'static str,
        letters: &str,
        position: usize,
        next: &mut dyn FnMut() -> Option<&'a str>,
    ) -> Option<()> {
        for (at, letter) in letters.char_indices() {
            let (spelt, rest) = letters[at..].split_at(letter.len_utf8());
            let (name, takes) = exact(known, spelt)?;
            let value = match takes {
                Value::None => "",
                Value::Required if rest.is_empty() => next()?,
                Value::Required | Value::Attached => rest,
            };
            self.given.push(Given { name, value: value.to_owned(), position });
            if takes != Value::None {
                break;
            }
        }
        Some(())
    }
}

/// The options that variables stand for. `listed` has a word for each: the option, whose variable is
/// `prefix` and its name in capitals, or else `VARIABLE=option`.
pub(crate) fn variables(prefix: &str, listed: &'static str) -> Vec<(String, &'static str)> {
    let pair = |word: &'static str| match word.split_once('=') {
        Some((variable, option)) => (variable.to_owned(), option),
        None => (prefix.to_owned() + &word.to_uppercase().replace('-', "_"), word),
    };
    listed.split_ascii_whitespace().map(pair).collect()
}

fn with_dashes(name: &str) -> String {
    format!("{}{name}", if name.len() == 1 { "-" } else { "--" })
}

/// The option with exactly this spelling. A loop looks up thousands, so the list is not split.
fn exact(known: &'static str, spelt: &str) -> Option<(&'static str, Value)> {
    let ends_spelling = |byte: Option<&u8>| byte.is_none_or(|byte| b" |=?".contains(byte));
    let bytes = known.as_bytes();
    let at = memchr::memmem::find_iter(bytes, spelt).find(|&at| {
        ends_spelling(bytes[..at].last()) && ends_spelling(bytes.get(at + spelt.len()))
    })?;
    let start = known[..at].rfind(' ').map_or(0, |space| space + 1);
    entry(known[start..].split(' ').next()?, |spelling| spelling == spelt)
}

/// The only option whose name starts this way.
fn abbreviated(known: &'static str, start: &str) -> Option<(&'static str, Value)> {
    let fits = |text| entry(text, |spelling| spelling.starts_with(start));
    let mut fitting = known.split(' ').filter_map(fits);
    fitting.next().filter(|_| fitting.next().is_none())
}

fn entry(text: &'static str, fits: impl Fn(&str) -> bool) -> Option<(&'static str, Value)> {
    let takes = match text.as_bytes().last()? {
        b'=' => Value::Required,
        b'?' => Value::Attached,
        _ => Value::None,
    };
    let mut spellings = text.trim_end_matches(['=', '?']).split('|');
    let name = spellings.clone().next()?;
    spellings.any(fits).then_some((name, takes))
}
