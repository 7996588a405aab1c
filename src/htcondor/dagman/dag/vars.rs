//! The macros that `VARS` lines give to nodes.

use super::words::{Words, quoted_length, unquoted};
use super::{NodeId, ScopeId};
use crate::htcondor::dagman::text::quoted;
use crate::workflow::Names;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Owner {
    Node(NodeId),
    AllNodes(ScopeId),
}

#[derive(Clone, Copy)]
pub(crate) struct Var {
    owner: Owner,
    /// A position in [`Vars::keys`].
    pub key: u32,
    /// Where the value lies in the text of all values, which also tells which was written first.
    start: u32,
    length: u32,
    /// Whether it is set after the submit file is read; `None` leaves that to the configuration.
    pub appended: Option<bool>,
}

#[derive(Default)]
pub(crate) struct Vars {
    pub keys: Names,
    values: String,
    /// By owner, once [`Vars::finish`] has run.
    list: Vec<Var>,
    /// Where each node's macros start in `list`, up to the last node that has any.
    starts: Vec<u32>,
}

impl Vars {
    /// Reads `[PREPEND|APPEND] key="value" ...`.
    pub(crate) fn read(&mut self, owner: Owner, mut words: Words) -> Result<(), String> {
        let mut ahead = words.clone();
        let placement = [("APPEND", true), ("PREPEND", false)];
        let placement = placement.iter().find(|(keyword, _)| ahead.accept(keyword));
        let appended = placement.filter(|_| !ahead.rest().starts_with('=')).map(|found| found.1);
        if appended.is_some() {
            words = ahead;
        }
        loop {
            let (key, value) = pair(&mut words)?;
            let (start, value) = (self.values.len() as u32, unquoted(value));
            // The separator gives an empty value a position of its own.
            self.values.extend([&*value, "\n"]);
            let (key, length) = (self.keys.intern(key).0, value.len() as u32);
            self.list.push(Var { owner, key, start, length, appended });
            if words.rest().is_empty() {
                return Ok(());
            }
        }
    }

    pub(crate) fn finish(&mut self) {
        self.list.sort_unstable_by_key(|var| (var.owner, var.start));
        for (position, var) in (0..).zip(&self.list) {
            if let Owner::Node(node) = var.owner {
                self.starts.resize(node as usize + 1, position);
            }
        }
    }

    /// Puts the macros of a node into `into`, in the order of the file.
    pub(crate) fn collect(&self, node: NodeId, shared: Option<ScopeId>, into: &mut Vec<Var>) {
        into.clear();
        into.extend(self.of(Owner::Node(node)));
        // Those of ALL_NODES sort last, so most DAGs are spared a second search.
        let any_shared =
            self.list.last().is_some_and(|var| matches!(var.owner, Owner::AllNodes(_)));
        if let Some(scope) = shared.filter(|_| any_shared) {
            into.extend(self.of(Owner::AllNodes(scope)));
            into.sort_unstable_by_key(|var| var.start);
        }
    }

    fn of(&self, owner: Owner) -> impl Iterator<Item = &Var> {
        let first = match owner {
            Owner::Node(node) => self.starts.get(node as usize).map_or(0, |&at| at as usize),
            Owner::AllNodes(_) => self.list.partition_point(|var| var.owner < owner),
        };
        self.list[first..].iter().take_while(move |var| var.owner == owner)
    }

    pub(crate) fn value(&self, var: &Var) -> &str {
        &self.values[var.start as usize..][..var.length as usize]
    }
}

fn pair<'a>(words: &mut Words<'a>) -> Result<(&'a str, &'a str), String> {
    let text = words.rest();
    let ends_key = |byte: u8| byte == b'=' || byte.is_ascii_whitespace();
    let (key, rest) = text.split_at(text.bytes().position(ends_key).unwrap_or(text.len()));
    let rest = rest.trim_ascii_start().strip_prefix('=').filter(|_| !key.is_empty());
    words.0 = rest.ok_or_else(|| format!("expected name=\"value\", not {}", quoted(text)))?;
    let value = words.next().ok_or_else(|| format!("{} has no value", quoted(key)))?;
    if value.starts_with(['"', '\'']) && quoted_length(value.as_bytes()).is_none() {
        return Err(format!("the value of {} has no closing quote", quoted(key)));
    }
    Ok((key, value))
}
