//! The workflow being put together, and what has been found out along the way.

use std::fmt::Write;
use std::path::Path;

use super::doubt::Doubts;
use super::files::Files;
use super::submit::{Cluster, Fault, FaultKind, Requirements};
use super::text::quoted;
use super::waiting::Scripts;
use super::{DagFacts, DagJob};
use crate::cause::{Cause, LeaveReason};
use crate::read::{Format, Submission};
use crate::workflow::{BuildError, Builder, Gate, Throttle, ThrottleId, Vertex, VertexId};
use crate::{Error, Result};

/// One mistake in a shared submit file would otherwise be reported for every node.
const MAX_WARNINGS: usize = 10;

/// The vertices at which a node starts and ends. They are the same for a node of one job.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub entry: VertexId,
    pub exit: VertexId,
}

pub(super) struct Assembly<'a, 'f> {
    pub files: &'a mut Files<'f>,
    pub builder: Builder,
    pub facts: DagFacts,
    pub doubts: Doubts,
    pub scripts: Scripts,
    /// The first reason why the tasks cannot be counted.
    unknown: Option<LeaveReason>,
    /// The first reason to leave the request although they can.
    caution: Option<LeaveReason>,
    warnings: Vec<Error>,
}

impl<'a, 'f> Assembly<'a, 'f> {
    pub(super) fn new(files: &'a mut Files<'f>) -> Self {
        Self {
            files,
            builder: Builder::new(),
            facts: DagFacts::default(),
            doubts: Doubts::default(),
            scripts: Scripts::default(),
            unknown: None,
            caution: None,
            warnings: Vec::new(),
        }
    }

    pub(crate) fn cannot_count(&mut self, kind: Cause, reason: &Error) {
        self.unknown.get_or_insert_with(|| LeaveReason::new(kind, reason));
    }

    pub(crate) fn must_leave(&mut self, reason: &Error) {
        self.caution.get_or_insert_with(|| LeaveReason::new(Cause::NotUnderstood, reason));
    }

    /// A fault in a file that a node names spoils only the count: DAGMan does not read that file
    /// until the node starts, and by then it may have been put right.
    pub(crate) fn tolerate(&mut self, fault: &Fault) -> Result<()> {
        let kind = match fault.kind {
            FaultKind::Unknown => Cause::UnknownCount,
            FaultKind::NotFollowed | FaultKind::Invalid => Cause::NotUnderstood,
            FaultKind::TooLarge => return Err(fault.error.clone()),
        };
        self.cannot_count(kind, &fault.error);
        Ok(())
    }

    pub(super) fn warn(&mut self, warning: Error) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Adds a node that is one vertex.
    pub(super) fn single(&mut self, name: &str, vertex: Vertex) -> Result<Span, BuildError> {
        let id = self.named(name, vertex)?;
        Ok(Span { entry: id, exit: id })
    }

    /// Adds the two joints of a node that counts once against `throttle`, whatever runs in it.
    pub(super) fn joints(
        &mut self,
        throttle: Option<ThrottleId>,
        priority: i32,
    ) -> Result<Span, BuildError> {
        let span = Span { entry: self.builder.joint()?, exit: self.builder.joint()? };
        self.builder.vertex_mut(span.entry).priority = priority;
        if let Some(throttle) = throttle {
            self.builder.vertex_mut(span.entry).gate = Gate::Takes(throttle);
            self.builder.vertex_mut(span.exit).gate = Gate::Frees(throttle);
        }
        Ok(span)
    }

    /// Adds the jobs `name[0]`, `name[1]`, ..., between the joints of their node if they have one.
    pub(super) fn jobs(
        &mut self,
        name: &str,
        cluster: &Cluster,
        node: Option<Span>,
    ) -> Result<(), BuildError> {
        let throttle = cluster.max_materialize.map(|limit| Throttle { limit, within: None });
        let gate =
            throttle.map_or(Gate::Open, |throttle| Gate::Holds(self.builder.throttle(throttle)));
        let jobs = cluster.jobs.iter().flat_map(|&(job, count)| (0..count).map(move |_| job));
        let mut numbered = name.to_owned();
        for (process, job) in jobs.enumerate() {
            numbered.truncate(name.len());
            _ = write!(numbered, "[{process}]");
            let id = self.named(&numbered, Vertex { gate, ..job })?;
            if let Some(Span { entry, exit }) = node {
                self.builder.edge(entry, id)?;
                self.builder.edge(id, exit)?;
            }
        }
        Ok(())
    }

    /// A node may be called `a[0]` or `sub/a`, which are also names that are made up here.
    fn named(&mut self, name: &str, vertex: Vertex) -> Result<VertexId, BuildError> {
        match self.builder.add(name, vertex) {
            Err(BuildError::Duplicate(name)) => {
                let reason = format!("two tasks would both be called {}", quoted(&name));
                self.unknown.get_or_insert(LeaveReason::new(Cause::NotUnderstood, reason));
                self.builder.joint()
            }
            other => other,
        }
    }

    pub(crate) fn note_traits(&mut self, cluster: &Cluster) {
        self.facts.has_many_job_nodes |= cluster.job_count() > 1;
        self.facts.has_parallel_jobs |= cluster.traits.is_parallel;
        self.facts.has_jobs_off_the_pool |= cluster.jobs.iter().any(|(job, _)| !job.needs_host);
        self.facts.has_concurrency_limits |= cluster.traits.has_concurrency_limits;
        self.facts.has_limits_expression |= cluster.traits.has_limits_expression;
        self.facts.has_subdags |= cluster.traits.runs_dagman;
    }

    pub(super) fn finish(
        mut self,
        path: &Path,
        format: Format,
        requirements: &Requirements,
    ) -> Result<DagJob> {
        self.facts.waiting_script = self.scripts.waiting;
        self.facts.has_own_requirements = requirements.any;
        self.facts.requirements = requirements.shared().map(str::to_owned);
        let submission = match self.unknown {
            Some(leave_reason) => Submission::unknown(path, format, leave_reason),
            None => {
                let workflow = self.builder.build().map_err(|error| Error::in_file(path, error))?;
                let leave_reason = self.caution.or_else(|| self.doubts.leave_reason(&workflow));
                Submission { leave_reason, ..Submission::of(path, format, workflow) }
            }
        };
        Ok(DagJob {
            submission: Submission { warnings: self.warnings, ..submission },
            facts: self.facts,
        })
    }
}
