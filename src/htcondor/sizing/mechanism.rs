//! The two ways to hold a DAG to a count: which of them can be used, and what each costs in time.
//!
//! A concurrency limit keeps jobs queued, so a claim passes straight to the next job; but it fills
//! slowly on partitionable slots. MaxJobs fills at once; but a job is submitted only after another
//! has ended, and may then wait for a negotiation.

use super::{DagCase, machines};
use crate::decide::Case;
use crate::htcondor::changes::Cap;
use crate::htcondor::dagman::DagFacts;
use crate::policy::htcondor::CapChoice;
use crate::read::Format;
use crate::simulate::{Dispatcher, Matches, Reuse};
use crate::units::{Seconds, Slots};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mechanism {
    Limit,
    MaxJobs,
}

impl Mechanism {
    /// Those worth simulating, the preferred first, and why none of them can be set if none can.
    pub(super) fn candidates(
        case: DagCase<'_>,
        facts: &DagFacts,
    ) -> (&'static [Self], Option<&'static str>) {
        let Case { context, submission, .. } = *case;
        let allows_limit = context.policy.keys().htcondor.cap == CapChoice::Auto
            && case.pool.suits_limits()
            && !facts.has_limits_expression;
        let against_max_jobs = against_max_jobs(case, facts);
        let ramps = machines::matches_under_limit(case, facts) != Matches::All;
        let (candidates, hindrance): (&[Self], _) = match allows_limit {
            false => (&[Self::MaxJobs], against_max_jobs),
            true if ramps && against_max_jobs.is_none() => (&[Self::Limit, Self::MaxJobs], None),
            true => (&[Self::Limit], None),
        };
        let is_plain = submission.format == Format::Submit;
        (
            candidates,
            is_plain.then_some("only max_slots applies to jobs outside a DAG").or(hindrance),
        )
    }

    pub(super) fn cap(self, slots: Slots) -> Cap {
        match self {
            Self::Limit => Cap::Limit(slots),
            Self::MaxJobs => Cap::MaxJobs(slots),
        }
    }

    /// What becomes of the `uncapped` dispatcher, whatever the count.
    pub(super) fn dispatcher(
        self,
        case: DagCase<'_>,
        facts: &DagFacts,
        uncapped: Dispatcher,
    ) -> Dispatcher {
        let under_limit = machines::matches_under_limit(case, facts);
        let ask_alike = !facts.has_own_requirements || facts.requirements.is_some();
        let reuse = match under_limit {
            _ if !ask_alike || facts.has_concurrency_limits => Reuse::Never,
            Matches::All => Reuse::Any,
            Matches::OnePerHost | Matches::One => Reuse::NoLarger,
        };
        match self {
            Self::Limit => {
                Dispatcher { matches: under_limit, reuse, claim_hold: Seconds::ZERO, ..uncapped }
            }
            // The user's own limit fills no faster than ours would.
            Self::MaxJobs if facts.has_concurrency_limits => {
                Dispatcher { matches: under_limit, reuse, ..uncapped }
            }
            Self::MaxJobs => Dispatcher { reuse, ..uncapped },
        }
    }
}

fn against_max_jobs(case: DagCase<'_>, facts: &DagFacts) -> Option<&'static str> {
    let reasons = [
        (facts.has_many_job_nodes, "MaxJobs counts a node of many jobs as one"),
        (facts.has_subdags, "MaxJobs does not reach into sub-DAGs; each is sized when it starts"),
        (facts.has_parallel_jobs, "MaxJobs would hold back parallel-universe jobs"),
        (facts.has_jobs_off_the_pool, "MaxJobs would count local, scheduler and grid jobs"),
        (facts.has_job_priorities, "MaxJobs would pass over the priority in a submit file"),
        (!facts.service_nodes.is_empty(), "MaxJobs would count service and provisioner nodes"),
        (case.submission.user_limit.is_some(), "the DAG has a MaxJobs of its own, which stands"),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then_some(reason))
}
