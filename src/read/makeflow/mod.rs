//! Makeflow's make-like language.
//!
//! Vertex `n` is rule `n`, as Makeflow's log numbers them. It is named after the output that sorts
//! first, since the log does not keep their order, or `rule-n` if it has none.

mod progress;
mod rules;
#[cfg(test)]
mod tests;
mod text;
mod variables;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rules::Rules;

use super::{Format, RawGraph, Submission};
use crate::cause::{Cause, LeaveReason};
use crate::source::Source;
use crate::units::Slots;
use crate::workflow::{BuildError, Builder, Gate, Throttle, Vertex, VertexId, Workflow};
use crate::{Error, Result};

/// What `makeflow` is started with.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// The folder that the rules' file names start from.
    pub directory: PathBuf,
    /// `--makeflow-log`, from `directory`. By default it is `FILE.makeflowlog`.
    pub log: Option<PathBuf>,
    /// `--max-remote`.
    pub max_remote: Option<Slots>,
    /// Where Makeflow looks for a variable that the file does not set.
    pub environment: BTreeMap<String, String>,
}

impl Run {
    /// A plain `makeflow FILE` in the file's folder, with this process's environment.
    pub fn beside(source: &Source) -> Self {
        let environment = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Self { directory: source.folder().into(), environment, ..Self::default() }
    }

    fn limit(&self) -> Option<Slots> {
        let variable = self.environment.get("MAKEFLOW_MAX_REMOTE_JOBS");
        let from_variable = variable.and_then(|limit| limit.parse().ok()).map(Slots);
        self.max_remote.into_iter().chain(from_variable).filter(|limit| limit.0 > 0).min()
    }
}

/// Whether the text has a line of files with an indented command under it.
pub(crate) fn is_makeflow(source: &Source) -> bool {
    let mut after_files = false;
    text::statements(source.text()).any(|statement| {
        let line = &*statement.text;
        let is_command = after_files && line.starts_with([' ', '\t']);
        after_files = text::is_rule(line) || after_files && line.starts_with(['@', '.']);
        is_command
    })
}

/// Whether the text is in Makeflow's other language, JX, of which JSON is a part.
pub(crate) fn is_jx(source: &Source) -> bool {
    let mut lines = source.text().lines().map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with('#'));
    first.is_some_and(|line| line.starts_with('{')) && source.text().contains("\"rules\"")
}

pub fn read(source: &Source, run: &Run) -> Result<Submission> {
    read_after(source, run, &mut |_| false)
}

/// The same, where the files that `is_discarded` holds for are removed before Makeflow starts.
pub(crate) fn read_after(
    source: &Source,
    run: &Run,
    is_discarded: &mut dyn FnMut(&Path) -> bool,
) -> Result<Submission> {
    if is_jx(source) {
        let reason = format!("{} is written in JX, which is not read", source.path().display());
        let leave_reason = LeaveReason::new(Cause::NotUnderstood, reason);
        return Ok(Submission::unknown(source.path(), Format::Makeflow, leave_reason));
    }
    let rules = Rules::parse(source, &run.environment)?;
    let edges = rules.edges();
    let log = match &run.log {
        Some(log) => run.directory.join(log),
        None => super::with_suffix(source.path(), ".makeflowlog"),
    };
    let finished = progress::finished_rules(&rules, &edges, &log, &run.directory, is_discarded)?;
    let workflow = build(&rules, &edges, &finished, run.limit()).map_err(|why| match &why {
        BuildError::Cycle(cycle) => source.error(rules.list[cycle[0].0 as usize].line, why),
        _ => Error::in_file(source.path(), why),
    })?;
    let nested = rules.list.iter().zip(&finished).find(|(rule, done)| rule.nested && !**done);
    let submission = match nested {
        None => Submission {
            leave_reason: rules.leave_reason,
            ..Submission::of(source.path(), Format::Makeflow, workflow)
        },
        Some((rule, _)) => {
            let reason = source.error(rule.line, "the rule runs a workflow of its own");
            let leave_reason = LeaveReason::new(Cause::UnknownCount, reason);
            Submission::unknown(source.path(), Format::Makeflow, leave_reason)
        }
    };
    Ok(Submission {
        raw: Some(RawGraph { nodes: rules.list.len() as u64, edges: edges.len() as u64 }),
        user_limit: run.limit(),
        directives: super::directives(source)?,
        ..submission
    })
}

fn build(
    rules: &Rules,
    edges: &[(VertexId, VertexId)],
    finished: &[bool],
    limit: Option<Slots>,
) -> Result<Workflow, BuildError> {
    let mut builder = Builder::new();
    let throttle = limit.map(|limit| builder.throttle(Throttle { limit: limit.0, within: None }));
    let gate = throttle.map_or(Gate::Open, Gate::Holds);
    for (number, rule) in rules.list.iter().enumerate() {
        let program = builder.program(rules.programs.get(rule.program));
        let vertex = if finished[number] {
            Vertex { program, ..Vertex::JOINT }
        } else if rule.local {
            Vertex { program, needs_host: false, ..Vertex::TASK }
        } else {
            Vertex { program, gate, demand: rules.demand(rule), ..Vertex::TASK }
        };
        match rule.least_output {
            Some(file) => builder.add(rules.files.get(file), vertex)?,
            None => builder.add(&format!("rule-{number}"), vertex)?,
        };
    }
    for &(parent, child) in edges {
        if !finished[parent as usize] && !finished[child as usize] {
            builder.edge(parent, child)?;
        }
    }
    builder.build()
}
