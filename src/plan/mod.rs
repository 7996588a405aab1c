//! Runs the stages in order: the one entry point of the command, the plugins and the C ABI.

mod bids;
mod generic;
pub mod htcondor;
mod requester;
pub mod slurm;

use std::path::{Path, PathBuf};

use crate::Result;
use crate::decide::{Cause, Decision};
use crate::estimate::{self, Estimate, Lookup, Sources};
use crate::policy::{Policy, Requester, Terms};
use crate::predict::model::Model;
use crate::predict::{self, Forecast, Question};
use crate::read::{self, Submission, Target};
use crate::schedule::dispatch::Order;
use crate::select::broker::Auction;
use crate::site::{Site, UnixTime};
use crate::workflow::Workflow;

pub use requester::{current_requester, user_name};

/// Plans workflows under one policy, for the user who runs this process.
///
/// ```
/// # fn main() -> dagfit::Result<()> {
/// let planner = dagfit::Planner::new(dagfit::Policy::default())?.ideal(true);
/// let decision = planner.plan("tests/cases/dissertation-example/example.json")?;
/// assert!(decision.slots <= decision.baseline_slots);
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Planner {
    #[doc(hidden)]
    pub policy: Policy,
    #[doc(hidden)]
    pub site: Site,
    #[doc(hidden)]
    pub model: Model,
    #[doc(hidden)]
    pub requester: Requester,
    #[doc(hidden)]
    pub lookup: Lookup,
    /// What the site description's age is measured against.
    #[doc(hidden)]
    pub now: UnixTime,
    /// Whether to simulate sizes all along the curve, for showing it.
    #[doc(hidden)]
    pub whole_curve: bool,
    /// Whether to work out the bids that change nothing.
    #[doc(hidden)]
    pub shows_bids: bool,
    #[doc(hidden)]
    pub pool: htcondor::Pool,
    ideal: bool,
}

/// A decision, with what it was made from.
#[derive(Clone, Debug)]
pub struct Plan {
    pub decision: Decision,
    pub forecast: Option<Forecast>,
    /// The order that the forecast was simulated with.
    pub order: Option<Order>,
    /// The changes in the form that the HTCondor hook applies.
    pub htcondor: Option<crate::decide::htcondor::Changes>,
    /// What each partition or pool bids, if there are several.
    pub auction: Option<Auction>,
}

impl From<Decision> for Plan {
    fn from(decision: Decision) -> Self {
        Self { decision, forecast: None, order: None, htcondor: None, auction: None }
    }
}

/// One workflow on its way through the stages.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub planner: &'a Planner,
    pub submission: &'a Submission,
    pub workflow: &'a Workflow,
    pub estimate: &'a Estimate,
    pub terms: &'a Terms,
}

impl Planner {
    /// Opens the site description and the model that `policy` names.
    pub fn new(policy: Policy) -> Result<Self> {
        let model_file = policy.keys().model_file.as_ref().map(|path| policy.resolve(path));
        Ok(Self {
            site: policy.site()?,
            model: Model::open(model_file.as_deref())?,
            requester: current_requester(&policy),
            policy,
            lookup: Lookup::default(),
            now: UnixTime::now(),
            whole_curve: false,
            shows_bids: false,
            pool: htcondor::Pool::default(),
            ideal: false,
        })
    }

    /// Plans for unlimited identical hosts of one task each, in any order and with no delays.
    /// The baseline is then the workflow's width in first-come order.
    pub fn ideal(self, ideal: bool) -> Self {
        Self { ideal, ..self }
    }

    /// Takes runtimes from this table, in place of the one beside the workflow.
    pub fn runtimes(mut self, table: impl Into<PathBuf>) -> Self {
        self.lookup.table = Some(table.into());
        self
    }

    /// Takes runtimes from the history in this folder, in place of the policy's.
    pub fn history(mut self, folder: impl Into<PathBuf>) -> Self {
        self.lookup.history = Some(folder.into());
        self
    }

    /// Decides what a workflow file or batch script should ask for. No file is run or changed.
    pub fn plan(&self, path: impl AsRef<Path>) -> Result<Decision> {
        Ok(self.plan_submission(&read::submission(path)?)?.decision)
    }

    /// Opens what is known of the runtimes, and plans.
    #[doc(hidden)]
    pub fn plan_submission(&self, submission: &Submission) -> Result<Plan> {
        Ok(self.plan_with(submission, &self.sources(submission, &slurm::Live::default())?))
    }

    /// Opens what is known of the runtimes.
    #[doc(hidden)]
    pub fn sources(&self, submission: &Submission, live: &slurm::Live) -> Result<Sources> {
        let steps = slurm::step_room(self, submission, live);
        Sources::open(submission, &self.policy, &Lookup { steps, ..self.lookup.clone() })
    }

    /// Plans without opening any file.
    #[doc(hidden)]
    pub fn plan_with(&self, submission: &Submission, sources: &Sources) -> Plan {
        let estimate = submission.workflow.as_ref().map(|w| estimate::runtimes(w, sources));
        let mut plan = self.plan_estimated(submission, estimate.as_ref());
        let warnings = submission.warnings.iter().chain(&sources.warnings);
        plan.decision.warnings.extend(warnings.map(ToString::to_string));
        plan
    }

    /// Plans from an estimate, which there is whenever the submission has a workflow.
    #[doc(hidden)]
    pub fn plan_estimated(&self, submission: &Submission, estimate: Option<&Estimate>) -> Plan {
        if matches!(submission.target, Target::Slurm { .. }) && !self.ideal {
            return slurm::plan(self, submission, estimate);
        }
        let terms = &self.policy.terms(&self.requester, &submission.directives);
        let tasks = submission.workflow.as_ref().map(|workflow| workflow.task_count() as u64);
        let veto = Decision::excused(terms, tasks)
            .or_else(|| Some(Decision::obstructed(submission.obstacle.as_ref()?, terms)))
            .or_else(|| {
                Some(Decision::leave(Cause::TimedOut, estimate?.timed_out.as_ref()?, terms))
            });
        let known = submission.workflow.as_ref().zip(estimate).filter(|_| tasks != Some(0));
        let mut plan = match known {
            None => {
                Decision::leave(Cause::UnknownCount, "the tasks cannot be counted", terms).into()
            }
            Some((workflow, estimate)) => {
                let case = Case { planner: self, submission, workflow, estimate, terms };
                let plan = match &submission.target {
                    Target::Htcondor(facts) if !self.ideal => htcondor::plan(case, facts),
                    _ => generic::plan(case),
                };
                // Only people read these bids, so a submission does not wait for them.
                let is_shown = self.shows_bids && !self.ideal;
                Plan { auction: is_shown.then(|| bids::of(case, &plan)).flatten(), ..plan }
            }
        };
        if let Some(veto) = veto {
            plan.decision = plan.decision.overruled_by(veto);
            plan.htcondor = None;
        }
        plan
    }

    /// Answers a question about a workflow, starting from this planner's models.
    #[doc(hidden)]
    pub fn forecast(
        &self,
        workflow: &Workflow,
        estimate: &Estimate,
        question: &Question<'_>,
    ) -> Option<Forecast> {
        let heterogeneity = (question.setup)(question.step).pool.heterogeneity();
        let proposer = self.model.proposer(heterogeneity, self.policy.keys().scr.unwrap_or(1.0));
        predict::forecast(workflow, &estimate.runtimes, question, &proposer)
    }
}
