//! A YAML document in one flat list. An alias shares its anchor's node and copies nothing.

use std::cell::Cell;

use foldhash::HashMap;
use yaml_rust2::parser::{Event, Parser};

use crate::limits::MAX_NESTING;
use crate::read::place::Place;
use crate::source::Source;
use crate::{Error, Result};

/// Aliases can make a small file stand for a huge one, so reading may visit only this many nodes
/// for each byte. A file without aliases needs fewer than 4.
const MAX_VISITS_PER_BYTE: usize = 32;

enum Value {
    Scalar(String),
    Sequence(Vec<usize>),
    /// Keys and values in turn.
    Mapping(Vec<usize>),
}

pub(super) struct Tree<'s> {
    source: &'s Source,
    /// Each value with its line. The first is the root.
    values: Vec<(Value, u32)>,
    visits: Cell<usize>,
}

impl<'s> Tree<'s> {
    /// Parses the first document.
    pub(super) fn parse(source: &'s Source) -> Result<Self> {
        let mut parser = Parser::new_from_str(source.text());
        let mut values: Vec<(Value, u32)> = Vec::new();
        let (mut open, mut anchors) = (Vec::new(), HashMap::default());
        loop {
            let (event, mark) = parser
                .next_token()
                .map_err(|error| source.error(error.marker().line() as u32, error.info()))?;
            let line = mark.line() as u32;
            let mut add = |value| {
                values.push((value, line));
                values.len() - 1
            };
            let (complete, anchor) = match event {
                Event::Scalar(text, _, anchor, _) => (add(Value::Scalar(text)), anchor),
                Event::SequenceStart(..) | Event::MappingStart(..) if open.len() == MAX_NESTING => {
                    let cause = format!("values nest deeper than the limit of {MAX_NESTING}");
                    return Err(source.error(line, cause));
                }
                Event::SequenceStart(anchor, _) => {
                    open.push((add(Value::Sequence(Vec::new())), anchor));
                    continue;
                }
                Event::MappingStart(anchor, _) => {
                    open.push((add(Value::Mapping(Vec::new())), anchor));
                    continue;
                }
                Event::SequenceEnd | Event::MappingEnd => open.pop().unwrap_or_default(),
                Event::Alias(anchor) => match anchors.get(&anchor) {
                    Some(&node) => (node, anchor),
                    None => return Err(source.error(line, "an alias stands inside its own anchor")),
                },
                Event::StreamEnd => return Err(source.error(line, "the file holds no document")),
                _ => continue,
            };
            anchors.insert(anchor, complete);
            match open.last().map(|&(parent, _)| &mut values[parent].0) {
                Some(Value::Sequence(children) | Value::Mapping(children)) => {
                    children.push(complete);
                }
                _ => return Ok(Self { source, values, visits: Cell::new(0) }),
            }
        }
    }

    pub(super) fn root(&self) -> Node<'_> {
        Node { tree: self, index: 0 }
    }

    fn visit(&self, nodes: usize) -> Result<()> {
        self.visits.set(self.visits.get() + nodes);
        if self.visits.get() / MAX_VISITS_PER_BYTE <= self.source.text().len() {
            return Ok(());
        }
        let cause = format!("aliases expand to over {MAX_VISITS_PER_BYTE} values for each byte");
        Err(Error::in_file(self.source.path(), cause))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Node<'t> {
    tree: &'t Tree<'t>,
    index: usize,
}

impl<'t> Node<'t> {
    fn value(self) -> &'t Value {
        &self.tree.values[self.index].0
    }

    fn at(self, index: usize) -> Self {
        Self { index, ..self }
    }

    pub(super) fn place(self) -> Place {
        Place::Line(self.tree.values[self.index].1)
    }

    pub(super) fn error(self, cause: impl ToString) -> Error {
        self.place().error(self.tree.source, cause)
    }

    fn is_null(self) -> bool {
        matches!(self.value(), Value::Scalar(text) if matches!(&**text, "" | "~" | "null"))
    }

    pub(super) fn text(self) -> Result<&'t str> {
        match self.value() {
            Value::Scalar(text) => self.tree.visit(text.len() / 16).map(|()| &**text),
            _ => Err(self.error("expected one value, not a list or a mapping")),
        }
    }

    /// The value of `key` in a mapping, or in one that `<<` merges into it.
    pub(super) fn get(self, key: &str) -> Result<Option<Self>> {
        let (mut next, mut merged) = (Some(self), Vec::new());
        while let Some(mapping) = next {
            let Value::Mapping(entries) = mapping.value() else {
                return Err(mapping.error(format!("expected a mapping, which may hold `{key}`")));
            };
            self.tree.visit(1 + entries.len() / 2)?;
            for entry in entries.chunks_exact(2) {
                let value = self.at(entry[1]);
                match (self.at(entry[0]).value(), value.value()) {
                    (Value::Scalar(name), _) if name == key => {
                        return Ok(Some(value).filter(|value| !value.is_null()));
                    }
                    (Value::Scalar(name), Value::Sequence(list)) if name == "<<" => {
                        self.tree.visit(list.len())?;
                        merged.extend(list.iter().rev().map(|&index| self.at(index)));
                    }
                    (Value::Scalar(name), _) if name == "<<" => merged.push(value),
                    _ => {}
                }
            }
            next = merged.pop();
        }
        Ok(None)
    }

    pub(super) fn text_of(self, key: &str) -> Result<Option<&'t str>> {
        self.get(key)?.map(Self::text).transpose()
    }

    pub(super) fn required(self, key: &str) -> Result<&'t str> {
        self.text_of(key)?.ok_or_else(|| self.error(format!("`{key}` is missing")))
    }

    /// The items of the list under `key`; none if there is no such key.
    pub(super) fn list(self, key: &str) -> Result<impl Iterator<Item = Self>> {
        let items = match self.get(key)?.map(|list| (list, list.value())) {
            None => &[][..],
            Some((_, Value::Sequence(items))) => items,
            Some((other, _)) => return Err(other.error(format!("`{key}` must be a list"))),
        };
        self.tree.visit(items.len())?;
        Ok(items.iter().map(move |&index| self.at(index)))
    }
}
