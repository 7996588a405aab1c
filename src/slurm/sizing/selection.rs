//! The search for a moldable job's nodes.

use super::Study;
use crate::cause::{Cause, LeaveReason};
use crate::decide::{Context, bids};
use crate::estimate::{Estimate, RuntimeSource};
use crate::policy::ModelChoice;
use crate::select::Job;
use crate::select::search::{Simulated, TimeBalancer};
use crate::simulate::Order;
use crate::slurm::mold::{NoMold, Setting, propose, strips_for};
use crate::slurm::profile::Profile;
use crate::slurm::request::Layout;

/// The model that is the job's own workflow, simulated.
const WORKFLOW_MODEL: &str = "workflow";

impl Study<'_> {
    /// Adds what the brokers and urgency need, and for a job with a model its nodes.
    pub(super) fn select(self, profile: &mut Profile, estimate: Option<&Estimate>) {
        profile.failure = estimate.and_then(|estimate| estimate.failure_rate).unwrap_or_default();
        profile.data = estimate.map(|estimate| bids::data(self.job, estimate)).unwrap_or_default();
        if let (Some(choice), None) = (&self.job.directives.model, &profile.leave_reason) {
            profile.leave_reason = self.mold(profile, estimate, choice).err();
        }
    }

    fn mold(
        self,
        profile: &mut Profile,
        estimate: Option<&Estimate>,
        choice: &ModelChoice,
    ) -> Result<(), LeaveReason> {
        let Self { context, job, .. } = self;
        let request = &job.request;
        let layout = Layout::of(request).ok_or_else(|| leave_reason(NoMold::NoNodeCount))?;
        let Context { policy, site, now, .. } = context;
        let terms = &policy.terms(&super::setting(context).requester_of(request), &job.directives);
        let shape = &Job { data: profile.data, ..request.as_job(&layout) };
        let setting = Setting { site, broker: &policy.keys().broker, terms, job: shape, now: *now };
        let found = if choice.name == WORKFLOW_MODEL {
            let timed =
                estimate.filter(|estimate| estimate.runtimes.source != RuntimeSource::Shape);
            let (Some(allocation), Some(workflow), Some(estimate)) =
                (self.allocation(), &job.workflow, timed)
            else {
                let why = "#DAGFIT model=workflow needs a task runner and the tasks' runtimes";
                return Err(LeaveReason::new(Cause::CannotCap, why));
            };
            allocation.check()?;
            let setup = &|nodes| allocation.setup(layout.size_on(nodes));
            let (seconds, order) = (&estimate.runtimes.expected, &Order::first_come(workflow));
            let model = Simulated { workflow, seconds, order, setup };
            propose(&setting, &model, &model)
        } else {
            // The job is no workflow, so `min_tasks` does not excuse it.
            profile.tasks = None;
            let model = strips_for(choice, &policy.keys().models).map_err(leave_reason)?;
            propose(&setting, &TimeBalancer(model), &model)
        };
        profile.mold = Some(found.map_err(leave_reason)?);
        Ok(())
    }
}

fn leave_reason(why: NoMold) -> LeaveReason {
    let cause = if matches!(why, NoMold::BadModel(_)) { Cause::BadInput } else { Cause::CannotCap };
    LeaveReason::new(cause, why)
}
