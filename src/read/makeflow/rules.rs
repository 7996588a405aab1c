//! From statements to rules.

use std::collections::BTreeMap;

use super::text::{self, Statement};
use super::variables::{CategoryId, Variables, name_length};
use crate::Result;
use crate::cause::{Cause, LeaveReason};
use crate::limits::{MAX_EDGES, MAX_TASKS};
use crate::source::Source;
use crate::units::Cores;
use crate::workflow::{BuildError, Demand, Names, VertexId};

/// A position in [`Rules::files`].
pub(super) type FileId = u32;

#[derive(Default)]
pub(super) struct Rule {
    pub line: u32,
    /// The output whose name sorts first.
    pub least_output: Option<FileId>,
    /// A position in [`Rules::programs`].
    pub program: u32,
    pub local: bool,
    /// Whether the command is another Makeflow.
    pub nested: bool,
    category: CategoryId,
    resources: Resources,
}

#[derive(Clone, Copy, Default)]
struct Resources {
    cores: Option<u32>,
    memory_mib: Option<u32>,
    disk_mib: Option<u32>,
}

impl Resources {
    fn from<'a>(variable: impl Fn(&str) -> Option<&'a str>) -> Self {
        let amount = |name| variable(name).and_then(amount);
        Self { cores: amount("CORES"), memory_mib: amount("MEMORY"), disk_mib: amount("DISK") }
    }
}

/// The number above zero that starts `value`. Makeflow ignores what follows, a unit included.
fn amount(value: &str) -> Option<u32> {
    let number = value.trim().split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    number.parse::<f64>().ok().map(|number| number.ceil() as u32).filter(|&number| number > 0)
}

#[derive(Default)]
pub(super) struct Rules {
    pub list: Vec<Rule>,
    pub files: Names,
    pub programs: Names,
    /// For each file, the rule that makes it.
    pub makers: Vec<Option<VertexId>>,
    /// Each input of each rule.
    pub inputs: Vec<(FileId, VertexId)>,
    pub leave_reason: Option<LeaveReason>,
    /// A category's last values hold for all its rules, even those above them.
    categories: Vec<Resources>,
}

impl Rules {
    pub(super) fn parse(source: &Source, environment: &BTreeMap<String, String>) -> Result<Self> {
        let variables = Variables::new(environment, source.text().len());
        let mut parser = Parser { source, variables, rules: Self::default(), open: None, line: 0 };
        for statement in text::statements(source.text()) {
            parser.line = statement.line;
            parser.statement(&statement).map_err(|cause| source.error(parser.line, cause))?;
        }
        let Parser { variables, mut rules, open, .. } = parser;
        if let Some(rule) = open {
            return Err(source.error(rule.line, NO_COMMAND));
        }
        let resources = |category| Resources::from(|name| variables.of_category(category, name));
        rules.categories = variables.categories().map(resources).collect();
        Ok(rules)
    }

    /// Each `(parent, child)` once.
    pub(super) fn edges(&self) -> Vec<(VertexId, VertexId)> {
        let edge = |&(file, rule): &(FileId, VertexId)| Some((self.makers[file as usize]?, rule));
        let mut edges: Vec<_> = self.inputs.iter().filter_map(edge).collect();
        edges.sort_unstable();
        edges.dedup();
        edges
    }

    /// Work Queue gives a whole worker to a rule that states nothing. What it gives one that states
    /// only memory or disk depends on its version, so the larger is assumed.
    pub(super) fn demand(&self, rule: &Rule) -> Demand {
        let category = self.categories[rule.category as usize];
        let Resources { cores, memory_mib, disk_mib } = rule.resources;
        Demand {
            cores: cores.or(category.cores).map_or(Demand::WHOLE_HOST.cores, Cores),
            memory_mib: memory_mib.or(category.memory_mib).unwrap_or(0),
            disk_mib: disk_mib.or(category.disk_mib).unwrap_or(0),
        }
    }

    fn file(&mut self, name: &str) -> FileId {
        let (file, new) = self.files.intern(name);
        if new {
            self.makers.push(None);
        }
        file
    }
}

const NO_COMMAND: &str = "the rule has no command; Makeflow needs one, indented, under each rule";

struct Parser<'a> {
    source: &'a Source,
    variables: Variables<'a>,
    rules: Rules,
    /// The rule whose command is still to come.
    open: Option<Rule>,
    /// The line that an error or a reason to leave names.
    line: u32,
}

impl Parser<'_> {
    fn statement(&mut self, statement: &Statement) -> Result<(), String> {
        let line = &*statement.text;
        if line.starts_with([' ', '\t']) {
            return self.command(line);
        }
        if text::is_rule(line) {
            return self.files(line);
        }
        let line = line.trim_start_matches('@').trim();
        match line.split_once([' ', '\t']).unwrap_or((line, "")) {
            (".MAKEFLOW" | ".RESOURCE", rest) => self.directive(rest),
            (".SIZE" | ".UMBRELLA" | ".UMBRELA", _) => Ok(()),
            ("export", names) if !names.contains('=') => Ok(()),
            ("export", assignment) => self.assignment(assignment.trim_start(), statement),
            _ => self.assignment(line, statement),
        }
    }

    fn files(&mut self, line: &str) -> Result<(), String> {
        if let Some(rule) = &self.open {
            self.line = rule.line;
            return Err(NO_COMMAND.into());
        }
        if self.rules.list.len() == MAX_TASKS {
            return Err(BuildError::TooManyTasks.to_string());
        }
        let expanded = self.variables.expand(line)?;
        if let Some(name) = &expanded.unset {
            self.doubt(format!("the rule's files depend on ${name}, which is not set"));
        }
        let colon = text::find_bare(&expanded.text, b":").ok_or("a quote is not closed")?;
        let (outputs, inputs) = (&expanded.text[..colon], &expanded.text[colon + 1..]);
        let mut rule = Rule { line: self.line, ..Rule::default() };
        let id = self.rules.list.len() as VertexId;
        for name in text::files(outputs) {
            let file = self.rules.file(&name);
            if rule.least_output.is_none_or(|least| *name < *self.rules.files.get(least)) {
                rule.least_output = Some(file);
            }
            if let Some(other) = self.rules.makers[file as usize].replace(id).filter(|&r| r != id) {
                let line = self.rules.list[other as usize].line;
                return Err(format!("{name:?} is also made by the rule on line {line}"));
            }
        }
        for name in text::files(inputs) {
            let file = self.rules.file(&name);
            self.rules.inputs.push((file, id));
        }
        if self.rules.inputs.len() > MAX_EDGES {
            return Err(BuildError::TooManyEdges.to_string());
        }
        self.open = Some(rule);
        self.variables.enter_rule();
        Ok(())
    }

    fn command(&mut self, line: &str) -> Result<(), String> {
        let mut rule = self.open.take().ok_or("a command without a rule; a rule has only one")?;
        let command = self.variables.expand(line)?.text;
        rule.local = self.variables.get("BATCH_LOCAL").is_some_and(|value| {
            ["true", "yes"].iter().any(|yes| value.eq_ignore_ascii_case(yes))
                || amount(value).is_some()
        });
        let program = text::words(&command).find(|&word| {
            rule.local |= word == "LOCAL";
            rule.nested |= word == "MAKEFLOW";
            word != "LOCAL" && word != "MAKEFLOW" && !word.contains('=')
        });
        rule.program = self.rules.programs.intern(&text::unquoted(program.unwrap_or(""))).0;
        rule.resources = Resources::from(|name| self.variables.of_rule(name));
        rule.category = self.variables.leave_rule();
        self.rules.list.push(rule);
        Ok(())
    }

    fn directive(&mut self, rest: &str) -> Result<(), String> {
        let (name, value) =
            rest.trim().split_once([' ', '\t']).ok_or(".MAKEFLOW needs a name and a value")?;
        let value = self.value(name, value)?;
        self.variables.set(name, value);
        Ok(())
    }

    fn assignment(&mut self, line: &str, statement: &Statement) -> Result<(), String> {
        let (name, rest) = line.split_at(name_length(line));
        let operation = rest.split_once('=').map(|(operator, value)| (operator.trim(), value));
        let (operator @ ("" | "+"), value) = operation.ok_or(NOT_A_STATEMENT)? else {
            return Err(NOT_A_STATEMENT.into());
        };
        if statement.comment_touches_next_line {
            self.doubt("after a comment, Makeflow takes the next line as part of this value");
        }
        let value = self.value(name, value)?;
        if operator == "+" {
            return self.variables.append(name, &value);
        }
        self.variables.set(name, value);
        Ok(())
    }

    fn value(&mut self, name: &str, written: &str) -> Result<String, String> {
        let value = text::unescaped(&self.variables.expand_once(written.trim())?.text);
        match name {
            "CORES" | "MEMORY" | "DISK" if value.contains('$') => {
                self.doubt(format!("{name} is {value}, which is not set"));
            }
            "GPUS" if amount(&value).is_some() => self.doubt("rules that need GPUs are not sized"),
            _ => {}
        }
        Ok(value)
    }

    fn doubt(&mut self, cause: impl ToString) {
        self.rules.leave_reason.get_or_insert_with(|| {
            LeaveReason::new(Cause::NotUnderstood, self.source.error(self.line, cause))
        });
    }
}

const NOT_A_STATEMENT: &str = "expected `OUTPUTS: INPUTS`, `NAME=VALUE` or an indented command";
