//! The commands that declare nodes, splices and submit descriptions.

use super::parser::{Nested, Parser};
use super::words::{Words, unexpected, unquoted};
use super::{Body, Inline, NodeId, Place, Role};
use crate::htcondor::dagman::text::{Lines, first_word, is_one_of, quoted};

impl Parser {
    /// `JOB name description [DIR folder] [NOOP] [DONE]`, and the other kinds of node.
    pub(super) fn node(
        &mut self,
        role: Role,
        mut words: Words,
        lines: &mut Lines,
    ) -> Result<(), String> {
        if role == Role::Subdag && !words.accept("EXTERNAL") {
            return Err("SUBDAG must be followed by EXTERNAL".into());
        }
        if role == Role::Final {
            if self.current().depth > 0 {
                return Err("a splice cannot have a FINAL node".into());
            }
            if std::mem::replace(&mut self.has_final, true) {
                return Err("the DAG already has a FINAL node".into());
            }
        }
        let id = self.declare(words.expect("the node's name")?, role)?;
        self.dag.declared.push(id);
        let file =
            words.expect(if role == Role::Subdag { "the DAG file" } else { "the submit file" })?;
        let (body, options) = match closing_mark(file).filter(|_| role != Role::Subdag) {
            Some(mark) => {
                let (position, options) = self.inline(&mark, lines)?;
                (Body::Inline(position), Words(options))
            }
            None => (Body::Named(self.dag.words.intern(&unquoted(file)).0), words),
        };
        self.dag.nodes[id as usize].body = body;
        self.options(id, options)
    }

    fn options(&mut self, id: NodeId, mut words: Words) -> Result<(), String> {
        let node = &mut self.dag.nodes[id as usize];
        while let Some(option) = words.next() {
            if option.eq_ignore_ascii_case("DIR") {
                node.directory = self.dag.words.intern(&words.path("the folder after DIR")?).0;
            } else if option.eq_ignore_ascii_case("NOOP") {
                node.noop = true;
            } else if option.eq_ignore_ascii_case("DONE") {
                node.done = true;
            } else {
                return Err(unexpected(option));
            }
        }
        Ok(())
    }

    /// `SPLICE name file [DIR folder]`.
    pub(super) fn splice(&mut self, mut words: Words) -> Result<Nested, String> {
        let id = self.declare(words.expect("the splice's name")?, Role::Splice)?;
        let file = words.path("the splice's file")?;
        let mut directory = self.current().directory.clone();
        if words.accept("DIR") {
            directory.push(&*words.path("the folder after DIR")?);
        }
        words.end()?;
        let path = directory.join(&*file);
        let prefix = format!("{}+{}", self.dag.names.get(id), self.numbering);
        let scope = self.open_scope(prefix, directory, self.current().depth + 1);
        self.dag.nodes[id as usize].body = Body::Splice(scope);
        Ok(Nested { path, splice: Some(scope) })
    }

    /// `SUBMIT-DESCRIPTION name { ... }`.
    pub(super) fn description(
        &mut self,
        mut words: Words,
        lines: &mut Lines,
    ) -> Result<(), String> {
        let name = self.dag.words.intern(words.expect("the description's name")?).0;
        let mark = words.next().and_then(closing_mark);
        let mark = mark.ok_or("the description must start with { or @=TAG")?;
        let (position, _) = self.inline(&mark, lines)?;
        for scope in [Some(self.scope), None] {
            self.dag.named_inline.entry((scope, name)).or_insert(position);
        }
        Ok(())
    }

    fn declare(&mut self, name: &str, role: Role) -> Result<NodeId, String> {
        if is_one_of(name, &["PARENT", "CHILD", "ALL_NODES"]) {
            return Err(format!("{} is a reserved word, and cannot be a name", quoted(name)));
        }
        if role != Role::Splice && self.dag.illegal_name.is_none() && name.contains('+') {
            let cause = format!("the name {} has a +, which is kept for splices", quoted(name));
            self.dag.illegal_name = Some(self.dag.error(self.place, cause));
        }
        let id = self.mention(name)?;
        let node = &mut self.dag.nodes[id as usize];
        if node.role != Role::Undeclared {
            let Place { opening, line } = node.place;
            let path = self.dag.openings[opening as usize].path.display();
            return Err(format!("{} is defined twice, first at {path}:{line}", quoted(name)));
        }
        (node.role, node.place) = (role, self.place);
        Ok(id)
    }

    /// Keeps the lines up to `mark`, and returns what follows the mark on its line.
    fn inline<'a>(&mut self, mark: &str, lines: &mut Lines<'a>) -> Result<(u32, &'a str), String> {
        let place = Place { line: lines.position.line, ..self.place };
        let mut text = String::new();
        for line in lines {
            let (first, options) = first_word(line);
            if first == mark {
                self.dag.inline.push(Inline { place, text });
                return Ok((self.dag.inline.len() as u32 - 1, options));
            }
            // DAGMan drops these lines, so a blank one is no queue item. A comment keeps the count
            // of lines.
            text.extend([if super::is_comment(line) { "#" } else { line }, "\n"]);
        }
        Err(format!("the submit description is not closed by {}", quoted(mark)))
    }
}

/// What ends the inline description that `word` opens.
fn closing_mark(word: &str) -> Option<String> {
    match word.strip_prefix("@=") {
        Some(tag) => Some(format!("@{tag}")),
        None => word.starts_with('{').then(|| "}".into()),
    }
}
