//! Runtimes from hints and history, with their uncertainty and their source.

mod sources;

use serde::{Deserialize, Serialize};

use crate::units::{Bytes, Fraction, Seconds};
use crate::workflow::Workflow;

pub use sources::{Lookup, Sources};

/// Where runtimes come from, from the least to the most trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuntimeSource {
    /// Nothing is known: every task counts as equally long, and the seconds mean nothing.
    Shape,
    /// The site's history.
    History,
    /// The logs of this workflow's own earlier run.
    EarlierRun,
    /// The workflow's own file, or the runtime table beside it.
    Hints,
}

impl RuntimeSource {
    pub fn name(self) -> &'static str {
        match self {
            Self::Shape => "shape",
            Self::History => "history",
            Self::EarlierRun => "earlier-run",
            Self::Hints => "hints",
        }
    }
}

/// How long each vertex may take, in seconds on a machine of the reference speed.
#[derive(Clone, Debug, PartialEq)]
pub struct Runtimes {
    /// The best single guess for each vertex. Priorities are made from it.
    pub expected: Vec<f64>,
    /// Equally likely runs, each with a time for every vertex. Empty if `expected` is certain.
    pub scenarios: Vec<Vec<f64>>,
    /// The least trusted source that any task relies on.
    pub source: RuntimeSource,
    /// How much evidence there was, as a clause for the decision's reason.
    pub evidence: String,
}

impl Runtimes {
    /// The runtimes in the workflow's own file if every task has one, or else its shape.
    pub fn from_hints(workflow: &Workflow) -> Self {
        let hinted = workflow.tasks().filter(|&id| workflow.vertex(id).runtime.is_some()).count();
        let complete = hinted == workflow.task_count();
        let seconds = |vertex: &crate::workflow::Vertex| match complete {
            true => vertex.runtime.unwrap_or_default().0,
            false => f64::from(u8::from(vertex.needs_host)),
        };
        Self {
            expected: workflow.vertices().iter().map(seconds).collect(),
            scenarios: Vec::new(),
            source: if complete { RuntimeSource::Hints } else { RuntimeSource::Shape },
            evidence: format!("{hinted} of {} tasks have a runtime", workflow.task_count()),
        }
    }
}

/// What is known of how a workflow will run.
#[derive(Clone, Debug, PartialEq)]
pub struct Estimate {
    pub runtimes: Runtimes,
    /// Why the request must not shrink: the workflow's last run hit its time limit.
    pub timed_out: Option<String>,
    /// The share of past attempts that failed.
    pub failure_rate: Option<Fraction>,
    /// The usual time from a task's submission to its start when a slot is free.
    pub dispatch_delay: Option<Seconds>,
    /// The mean of what a task has moved to and from the submit machine.
    pub bytes_per_task: Option<Bytes>,
}

/// Estimates the runtimes of `workflow`. The same inputs always give the same scenarios.
pub fn runtimes(workflow: &Workflow, _sources: &Sources) -> Estimate {
    Estimate {
        runtimes: Runtimes::from_hints(workflow),
        timed_out: None,
        failure_rate: None,
        dispatch_delay: None,
        bytes_per_task: None,
    }
}
