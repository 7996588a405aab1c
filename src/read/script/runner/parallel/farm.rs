//! How GNU parallel's jobs fill the allocation.

use std::path::Path;

use super::jobs::Jobs;
use super::{FOLLOW_SIZE, job};
use crate::read::script::effects::may_be_demanding;
use crate::read::script::options::Options;
use crate::read::script::program::{base_name, program_of};
use crate::read::script::runner::Scene;
use crate::read::script::runner::srun_loop::sleep_length;
use crate::read::script::runner::step::{Copies, Step};
use crate::read::script::shell::marks::{self, NODES, TASKS};
use crate::read::{Obstacle, ObstacleKind};
use crate::request::slurm::{Farm, Packing, Runner, Started};
use crate::request::step::Claim;
use crate::schedule::dispatch::Turn;
use crate::units::Nodes;

const ADVICE: &str = "start each job with `srun --exact -N1 -n1`";

/// What every job does.
#[derive(Clone, Copy)]
struct Work {
    claim: Claim,
    /// Whether it also runs something outside its step, on the job's first node.
    does_more: bool,
}

pub fn of(
    scene: &mut Scene,
    options: &Options,
    template: &str,
    jobs: &Jobs,
) -> Result<Farm, Obstacle> {
    let Work { claim, does_more } = work(scene, template, jobs)?;
    let started = match options.value("jobs") {
        Some(TASKS) => Started::OnePerTask,
        Some(NODES) => Started::OnePerNode,
        Some(jobs) if marks::depends_on_size(jobs) => {
            let what = "parallel's -j is computed from the job's size";
            return Err(scene.not_understood(what).advising(FOLLOW_SIZE));
        }
        _ => Started::All,
    };
    // The default, `+2` and `50%` count the first node's CPUs. On a lone node they follow the size.
    let counts_first_node = started == Started::All
        && options.value("jobs") != Some("0")
        && scene.request.nodes != Some(Nodes(1));
    let delay = sleep_length(options.value("delay").as_slice());
    Ok(Farm {
        turns: if options.has("shuf") { &[Turn::Shuffled(0)] } else { &[Turn::FirstCome] },
        start_interval: delay.unwrap_or_default(),
        has_unknown_pauses: delay.is_none() || does_more,
        times_waiting: options.has("timeout"),
        other_command: (does_more || counts_first_node).then_some(scene.call.line),
        ..Farm::new(Runner::GnuParallel, Packing::Steps { claim, started })
    })
}

/// Without a command, each input is one.
fn work(scene: &mut Scene, template: &str, jobs: &Jobs) -> Result<Work, Obstacle> {
    if !matches!(template, "" | "{}") {
        // Where the inputs are the commands that srun starts, they may be parallel themselves.
        if program_of(template).is_empty() {
            scene.tasks_use_allocation(jobs.first_values()).map_or(Ok(()), Err)?;
        }
        return work_of(scene, template);
    }
    let mut all: Option<Work> = None;
    for command in jobs.first_values().filter(|command| !command.trim().is_empty()) {
        let this = work_of(scene, command)?;
        let all = all.get_or_insert(this);
        all.does_more |= this.does_more;
        if all.claim != this.claim {
            return Err(scene.not_understood("parallel's jobs start steps of different shapes"));
        }
    }
    Ok(all.unwrap_or(Work { claim: Claim::EXACT, does_more: false }))
}

fn work_of(scene: &mut Scene, command: &str) -> Result<Work, Obstacle> {
    let (mut claims, mut does_more, mut spreader) = (Vec::new(), false, None);
    scene.within(&job(command), |scene| {
        let words = &scene.call.words;
        if base_name(&words[0]) == "srun" {
            claims.push(claim(scene, &Step::of(words, scene)));
        } else {
            does_more |= words[0] == "sleep" || may_be_demanding(words, Path::new(""));
            spreader = spreader.take().or_else(|| scene.uses_allocation(words));
        }
    })?;
    let Some(claim) = claims.pop().filter(|_| claims.is_empty()) else {
        return Err(scene.not_understood("parallel's jobs are not one srun each").advising(ADVICE));
    };
    spreader.map_or(claim, Err).map(|claim| Work { claim, does_more })
}

fn claim(scene: &mut Scene, step: &Step) -> Result<Claim, Obstacle> {
    if step.copies != Copies::One {
        let what = "each of parallel's jobs is a parallel step of its own";
        return Err(scene.obstacle(ObstacleKind::Rigid, what).advising(ADVICE));
    }
    step.uses_allocation(scene).map_or_else(|| step.claim(scene), Err)
}
