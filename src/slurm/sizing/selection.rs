//! The search for a moldable job's nodes.

use super::Live;
use super::allocation::Allocation;
use crate::cause::{Cause, LeaveReason};
use crate::decide::Context;
use crate::estimate::{Estimate, RuntimeSource};
use crate::policy::ModelChoice;
use crate::select::Job;
use crate::select::search::{Simulated, TimeBalancer};
use crate::simulate::Order;
use crate::slurm::mold::{NoMold, Setting, propose, strips_for};
use crate::slurm::profile::Profile;
use crate::slurm::request::Layout;
use crate::slurm::script::BatchJob;

/// The model that is the job's own workflow, simulated.
const WORKFLOW_MODEL: &str = "workflow";

/// Adds what the brokers and urgency need, and for a job with a model its nodes.
pub(super) fn add(
    profile: &mut Profile,
    context: &Context,
    job: &BatchJob,
    estimate: Option<&Estimate>,
    live: &Live,
) {
    profile.failure = estimate.and_then(|estimate| estimate.failure_rate).unwrap_or_default();
    profile.data =
        estimate.map(|estimate| crate::decide::bids::data(job, estimate)).unwrap_or_default();
    if let Some(choice) = job.directives.model.as_ref().filter(|_| profile.leave_reason.is_none()) {
        profile.leave_reason = mold(profile, context, job, estimate, live, choice).err();
    }
}

fn mold(
    profile: &mut Profile,
    context: &Context,
    job: &BatchJob,
    estimate: Option<&Estimate>,
    live: &Live,
    choice: &ModelChoice,
) -> Result<(), LeaveReason> {
    let BatchJob { request, farm, .. } = job;
    let layout = Layout::of(request).ok_or_else(|| leave_reason(NoMold::NoNodeCount))?;
    let Context { policy, site, now, .. } = context;
    let terms = &policy.terms(&super::setting(context).requester_of(request), &job.directives);
    let shape = &Job { data: profile.data, ..request.as_job(&layout) };
    let setting = Setting { site, broker: &policy.keys().broker, terms, job: shape, now: *now };
    let found = if choice.name == WORKFLOW_MODEL {
        let timed = estimate.filter(|estimate| estimate.runtimes.source != RuntimeSource::Shape);
        let (Some(farm), Some(workflow), Some(estimate)) = (farm, &job.workflow, timed) else {
            let why = "#DAGFIT model=workflow needs a task runner and the tasks' runtimes";
            return Err(LeaveReason::new(Cause::CannotCap, why));
        };
        let hardware = super::hardware(context, live, request);
        let allocation = Allocation::new(*farm, layout, request, hardware, workflow);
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

fn leave_reason(why: NoMold) -> LeaveReason {
    let cause = if matches!(why, NoMold::BadModel(_)) { Cause::BadInput } else { Cause::CannotCap };
    LeaveReason::new(cause, why)
}
