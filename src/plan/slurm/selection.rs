//! The search for a moldable job's nodes.

use super::runner::Allocation;
use super::{Live, Planner};
use crate::decide::Cause;
use crate::estimate::{Estimate, RuntimeSource};
use crate::policy::ModelChoice;
use crate::read::{Submission, Target};
use crate::request::layout::Layout;
use crate::schedule::dispatch::Order;
use crate::select::Job;
use crate::select::mold::{NoMold, Setting, propose, strips_for};
use crate::select::search::{Simulated, TimeBalancer};
use crate::wire::profile::{Profile, Veto};

/// The model that is the job's own workflow, simulated.
const WORKFLOW_MODEL: &str = "workflow";

/// Adds what the brokers and urgency need, and for a job with a model its nodes.
pub(super) fn add(
    profile: &mut Profile,
    planner: &Planner,
    submission: &Submission,
    estimate: Option<&Estimate>,
    live: &Live,
) {
    profile.failure = estimate.and_then(|estimate| estimate.failure_rate).unwrap_or_default();
    profile.data =
        estimate.map(|estimate| crate::plan::bids::data(submission, estimate)).unwrap_or_default();
    if let Some(choice) = submission.directives.model.as_ref().filter(|_| profile.veto.is_none()) {
        profile.veto = mold(profile, planner, submission, estimate, live, choice).err();
    }
}

fn mold(
    profile: &mut Profile,
    planner: &Planner,
    submission: &Submission,
    estimate: Option<&Estimate>,
    live: &Live,
    choice: &ModelChoice,
) -> Result<(), Veto> {
    let Target::Slurm { request, farm } = &submission.target else { return Ok(()) };
    let layout = Layout::of(request).ok_or_else(|| veto(NoMold::NoNodeCount))?;
    let Planner { policy, site, now, .. } = planner;
    let terms =
        &policy.terms(&super::setting(planner).requester_of(request), &submission.directives);
    let job = &Job { data: profile.data, ..Job::slurm(request, &layout) };
    let setting = Setting { site, broker: &policy.keys().broker, terms, job, now: *now };
    let found = if choice.name == WORKFLOW_MODEL {
        let timed = estimate.filter(|estimate| estimate.runtimes.source != RuntimeSource::Shape);
        let (Some(farm), Some(workflow), Some(estimate)) = (farm, &submission.workflow, timed)
        else {
            let why = "#DAGFIT model=workflow needs a task runner and the tasks' runtimes";
            return Err(Veto::new(Cause::CannotCap, why));
        };
        let hardware = super::hardware(planner, live, request);
        let allocation = Allocation::new(*farm, layout, request, hardware, workflow);
        allocation.check()?;
        let setup = &|nodes| allocation.setup(layout.size_on(nodes));
        let (seconds, order) = (&estimate.runtimes.expected, &Order::first_come(workflow));
        let model = Simulated { workflow, seconds, order, setup };
        propose(&setting, &model, &model)
    } else {
        // The job is no workflow, so `min_tasks` does not excuse it.
        profile.tasks = None;
        let model = strips_for(choice, &policy.keys().models).map_err(veto)?;
        propose(&setting, &TimeBalancer(model), &model)
    };
    profile.mold = Some(found.map_err(veto)?);
    Ok(())
}

fn veto(why: NoMold) -> Veto {
    let cause = if matches!(why, NoMold::BadModel(_)) { Cause::BadInput } else { Cause::CannotCap };
    Veto::new(cause, why)
}
