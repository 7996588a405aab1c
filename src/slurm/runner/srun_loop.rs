//! Single-task steps that the script puts in the background and waits for.

use std::collections::BTreeMap;
use std::path::Path;

use super::{CallSite, Recognised, Step, leave_at};
use crate::cause::{Cause, LeaveReason};
use crate::read::command::program_of;
use crate::read::{Format, Submission, tasklist};
use crate::simulate::Turn;
use crate::slurm::farm::{Delays, Farm, Packing, Started};
use crate::slurm::request::Claim;
use crate::slurm::shell::{Call, marks};
use crate::units::Seconds;
use crate::workflow::{BuildError, Builder, VertexId};

/// The graph that the steps and the `wait`s between them make.
#[derive(Default)]
pub(crate) struct Steps {
    builder: Builder,
    count: u64,
    /// What the script itself has waited for so far.
    awaited: Vec<VertexId>,
    /// The background jobs that the script has not waited for.
    running: BTreeMap<u32, Chain>,
    /// The line of the first step in the background.
    pub line: Option<u32>,
    claim: Option<Claim>,
    /// The first two kinds of step in the foreground, each with its line.
    in_foreground: Vec<(Option<Claim>, u32)>,
    /// Whether the script has spent an unknown time while steps ran, and whether one started later.
    is_held_up: bool,
    has_unknown_pauses: bool,
    uncountable: Option<LeaveReason>,
    leave_reason: Option<LeaveReason>,
}

/// One background job's steps, which run in turn.
struct Chain {
    after: Option<VertexId>,
    last: VertexId,
}

impl Steps {
    pub(crate) fn add(&mut self, here: &CallSite, step: &Step) -> Result<(), BuildError> {
        let call = here.call;
        if !call.is_certain {
            self.uncountable.get_or_insert_with(|| here.uncountable("the steps"));
        }
        self.count += 1;
        self.has_unknown_pauses |= self.is_held_up;
        let command = step.command.join(" ");
        let program = Some(program_of(&command)).filter(|program| marks::is_known(program));
        let task = tasklist::add_task(&mut self.builder, program.unwrap_or_default(), self.count)?;
        let chain = call.job.and_then(|job| self.running.get_mut(&job));
        let before = match chain {
            Some(chain) => Some(std::mem::replace(&mut chain.last, task)),
            None => self.all_awaited()?,
        };
        before.map_or(Ok(()), |before| self.builder.edge(before, task))?;
        let Some(job) = call.job else {
            self.awaited = vec![task];
            let claim = step.claim(here).ok();
            if self.in_foreground.len() < 2
                && self.in_foreground.iter().all(|known| known.0 != claim)
            {
                self.in_foreground.push((claim, call.line));
            }
            return Ok(());
        };
        self.running.entry(job).or_insert(Chain { after: before, last: task });
        self.line.get_or_insert(call.line);
        if self.leave_reason.is_none() {
            self.leave_reason = self.check(here, step).err();
        }
        Ok(())
    }

    fn check(&mut self, here: &CallSite, step: &Step) -> Result<(), LeaveReason> {
        if here.call.is_detached {
            return Err(here.not_understood("the step starts in a subshell, unseen by `wait`"));
        }
        let claim = step.claim(here)?;
        match self.claim.replace(claim) {
            Some(other) if other != claim => Err(here.not_understood("the steps differ in shape")),
            _ => Ok(()),
        }
    }

    /// The line of a step in the foreground that may need more than one in the background.
    pub(crate) fn odd_step(&self) -> Option<u32> {
        let is_odd = |(claim, _): &&(Option<Claim>, u32)| claim.is_none() || *claim != self.claim;
        self.in_foreground.iter().find(is_odd).map(|&(_, line)| line)
    }

    /// A `sleep`, which holds back the steps that follow it.
    pub(crate) fn sleep(&mut self, call: &Call) -> Result<(), BuildError> {
        let length = sleep_length(&call.words[1..]).filter(|_| call.is_certain);
        match length.filter(|_| call.job.is_none() && !self.running.is_empty()) {
            None => self.hold_up(call),
            runtime => {
                let (before, pause) = (self.all_awaited()?, self.builder.joint()?);
                self.builder.vertex_mut(pause).runtime = runtime;
                before.map_or(Ok(()), |before| self.builder.edge(before, pause))?;
                self.awaited = vec![pause];
            }
        }
        Ok(())
    }

    /// A command of unknown length. While no step runs, it costs every size the same.
    pub(crate) fn hold_up(&mut self, call: &Call) {
        self.is_held_up |= call.job.is_some() || !self.running.is_empty();
    }

    /// One vertex that stands for all that the script has waited for.
    fn all_awaited(&mut self) -> Result<Option<VertexId>, BuildError> {
        if self.awaited.len() > 1 {
            let joint = self.builder.joint()?;
            self.awaited.drain(..).try_for_each(|task| self.builder.edge(task, joint))?;
            self.awaited.push(joint);
        }
        Ok(self.awaited.first().copied())
    }

    pub(crate) fn wait(&mut self, here: &CallSite) {
        let (call, arguments) = (here.call, &here.call.words[1..]);
        // `wait -n` only keeps the number of waiting steps down.
        if self.running.is_empty() || call.job.is_some() || arguments.contains(&"-n".to_owned()) {
            return;
        }
        let jobs = arguments.iter().map(|job| job.parse().ok()).collect::<Option<Vec<u32>>>();
        let Some(mut jobs) = jobs.filter(|_| call.is_certain) else {
            let what = "which steps this `wait` holds back is known only once the job runs";
            let advice = "start every step at once and wait at the end: Slurm queues them";
            self.leave_reason.get_or_insert_with(|| here.not_understood(what).advising(advice));
            return;
        };
        if jobs.is_empty() {
            jobs.extend(self.running.keys());
        }
        for Chain { after, last } in jobs.iter().filter_map(|job| self.running.remove(job)) {
            match self.awaited.first_mut() {
                Some(implied) if Some(*implied) == after => *implied = last,
                _ => self.awaited.push(last),
            }
        }
    }

    /// `None` if no step ran in the background.
    pub(crate) fn finish(self, script: &Path) -> Result<Option<Recognised>, BuildError> {
        let Some(line) = self.line else { return Ok(None) };
        if let Some(leave_reason) = self.uncountable {
            return Ok(Some(Recognised::unknown(script, leave_reason)));
        }
        let abandoned = (!self.running.is_empty()).then(|| {
            let what = "the script ends without waiting for its steps";
            leave_at(script, line, Cause::NotUnderstood, what).advising("end it with `wait`")
        });
        let packing =
            Packing::Steps { claim: self.claim.unwrap_or(Claim::EXACT), started: Started::All };
        let farm = Farm {
            // Steps that start moments apart may overtake each other even for a free slot.
            turns: &[Turn::Racing(0), Turn::Shuffled(0)],
            has_unknown_pauses: self.has_unknown_pauses,
            delays: Delays::OF_STEPS,
            ..Farm::new(packing)
        };
        let submission = Submission::of(script, Format::Sbatch, self.builder.build()?);
        Ok(Some(Recognised::new(submission, self.leave_reason.or(abandoned).map_or(Ok(farm), Err))))
    }
}

/// The sum of times such as `0.5`, `2s` or `1m`, as `sleep` and GNU parallel write them.
pub(crate) fn sleep_length(times: &[impl AsRef<str>]) -> Option<Seconds> {
    let seconds =
        |time: &str| Some(time.parse::<Seconds>().ok()?.0).filter(|&seconds| seconds < 1e9);
    times.iter().map(|time| seconds(time.as_ref())).sum::<Option<f64>>().map(Seconds)
}
