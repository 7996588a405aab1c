//! Variables. A name is looked up in the rule, its category, the default category and the
//! environment, in that order.

use std::borrow::Cow;
use std::collections::BTreeMap;

use foldhash::HashMap;

use super::text::Quoting;
use crate::limits::{MAX_EXPANSION_BYTES, MAX_NESTING};
use crate::units::Bytes;
use crate::workflow::Names;

/// All substitutions together may add this many times the file's size, or as many MiB. A bound on
/// one value would refuse the usual list of every output, which is built with `+=`.
const MAX_GROWTH: usize = 64;

pub(super) type CategoryId = u32;
const DEFAULT: CategoryId = 0;

type Table = HashMap<String, String>;

pub(super) struct Variables<'a> {
    environment: &'a BTreeMap<String, String>,
    category_names: Names,
    categories: Vec<Table>,
    category: CategoryId,
    /// The variables of the rule being read, if one is.
    rule: Option<Table>,
    allowed_bytes: usize,
    substituted_bytes: usize,
}

/// A text with its variables replaced. Those that are not set stay as written.
pub(super) struct Expanded<'t> {
    pub text: Cow<'t, str>,
    pub unset: Option<String>,
}

impl<'a> Variables<'a> {
    pub(super) fn new(environment: &'a BTreeMap<String, String>, file_bytes: usize) -> Self {
        let mut category_names = Names::default();
        category_names.intern("default");
        Self {
            environment,
            category_names,
            categories: vec![Table::default()],
            category: DEFAULT,
            rule: None,
            allowed_bytes: MAX_GROWTH.saturating_mul(file_bytes.max(MAX_EXPANSION_BYTES)),
            substituted_bytes: 0,
        }
    }

    pub(crate) fn enter_rule(&mut self) {
        self.rule = Some(Table::default());
    }

    /// Ends the rule, and gives its category.
    pub(crate) fn leave_rule(&mut self) -> CategoryId {
        let own = self.rule.take().and_then(|mut table| table.remove("CATEGORY"));
        own.map_or(self.category, |name| self.category_named(&name))
    }

    fn category_named(&mut self, name: &str) -> CategoryId {
        let (category, new) = self.category_names.intern(name);
        if new {
            self.categories.push(Table::default());
        }
        category
    }

    pub(super) fn categories(&self) -> std::ops::Range<CategoryId> {
        0..self.categories.len() as CategoryId
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.of_rule(name).or_else(|| self.of_category(self.category, name))
    }

    pub(crate) fn of_rule(&self, name: &str) -> Option<&str> {
        self.rule.as_ref()?.get(name).map(String::as_str)
    }

    pub(crate) fn of_category(&self, category: CategoryId, name: &str) -> Option<&str> {
        let in_file =
            [category, DEFAULT].iter().find_map(|&c| self.categories[c as usize].get(name));
        in_file.or_else(|| self.environment.get(name)).map(String::as_str)
    }

    pub(super) fn set(&mut self, name: &str, value: String) {
        let name = if name == "SYMBOL" { "CATEGORY" } else { name };
        if self.rule.is_none() && name == "CATEGORY" {
            self.category = self.category_named(&value);
        }
        let table = self.rule.as_mut().unwrap_or(&mut self.categories[self.category as usize]);
        table.insert(name.to_owned(), value);
    }

    /// `+=`. Outside a rule it always acts on the default category.
    pub(super) fn append(&mut self, name: &str, value: &str) -> Result<(), String> {
        let shared = &self.categories[DEFAULT as usize];
        if !self.rule.as_ref().unwrap_or(shared).contains_key(name) {
            let inherited = self.of_category(DEFAULT, name).unwrap_or_default().to_owned();
            self.spend(inherited.len())?;
            self.appended_table().insert(name.to_owned(), inherited);
        }
        let text = self.appended_table().entry(name.to_owned()).or_default();
        if !text.is_empty() {
            text.push(' ');
        }
        text.push_str(value);
        Ok(())
    }

    fn appended_table(&mut self) -> &mut Table {
        self.rule.as_mut().unwrap_or(&mut self.categories[DEFAULT as usize])
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.substituted_bytes += bytes;
        if self.substituted_bytes <= self.allowed_bytes {
            return Ok(());
        }
        Err(format!("variables expand to over the limit of {}", Bytes(self.allowed_bytes as u64)))
    }

    /// Replaces each variable once, as in an assignment.
    pub(crate) fn expand_once<'t>(&mut self, text: &'t str) -> Result<Expanded<'t>, String> {
        let (mut done, mut unset) = (String::new(), None);
        let (mut quoting, mut copied) = (Quoting::default(), 0);
        for (at, byte) in text.bytes().enumerate() {
            let starts_variable = byte == b'$' && at >= copied && quoting.expands();
            quoting.is_bare(byte);
            let Some((name, length)) = starts_variable.then(|| reference(&text[at..])).flatten()
            else {
                continue;
            };
            let Some(value) = self.get(name) else {
                unset.get_or_insert_with(|| name.to_owned());
                continue;
            };
            done.extend([&text[copied..at], value]);
            copied = at + length;
            self.spend(value.len())?;
        }
        let text = if copied == 0 { text.into() } else { (done + &text[copied..]).into() };
        Ok(Expanded { text, unset })
    }

    /// Replaces variables, and then those in their values, as in a file list or a command.
    pub(super) fn expand<'t>(&mut self, text: &'t str) -> Result<Expanded<'t>, String> {
        let mut text = Cow::Borrowed(text);
        for pass in 0..MAX_NESTING {
            if !text.contains('$') {
                return Ok(Expanded { text, unset: None });
            }
            // A variable that names itself twice doubles with each pass, and is stopped early.
            let longest = self.allowed_bytes / MAX_GROWTH;
            if pass > 1 && text.len() > longest {
                let limit = Bytes(longest as u64);
                return Err(format!("variables within variables grow past the limit of {limit}"));
            }
            match self.expand_once(&text)? {
                Expanded { text: Cow::Owned(next), .. } => text = next.into(),
                Expanded { unset, .. } => return Ok(Expanded { text, unset }),
            }
            self.spend(text.len())?;
        }
        Err(format!("variables nest deeper than the limit of {MAX_NESTING}"))
    }
}

/// The length of the variable name that starts `text`.
pub(crate) fn name_length(text: &str) -> usize {
    text.find(|letter| "\\\"'$#\t ,.-(){}[]<>=+!?/:".contains(letter)).unwrap_or(text.len())
}

/// The name in the `$NAME`, `$(NAME)` or `${NAME}` that starts `text`, and the length of it all.
fn reference(text: &str) -> Option<(&str, usize)> {
    let (start, closer) = match text.as_bytes().get(1)? {
        b'(' => (2, ")"),
        b'{' => (2, "}"),
        _ => (1, ""),
    };
    let (name, rest) = text[start..].split_at(name_length(&text[start..]));
    (!name.is_empty() && rest.starts_with(closer))
        .then_some((name, start + name.len() + closer.len()))
}
