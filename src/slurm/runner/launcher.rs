//! TACC launcher: `paramrun` works through the lines of `$LAUNCHER_JOB_FILE`.

use super::{CallSite, CountError, Recognised, Runner};
use crate::Error;
use crate::cause::{Cause, LeaveReason};
use crate::read::{Format, Submission, tasklist};
use crate::slurm::farm::{Farm, Packing};
use crate::slurm::shell::marks;
use crate::slurm::shell::marks::{NODES, TASKS};

pub(crate) const RUNNER: Runner = Runner::new(&["paramrun"], recognise);

fn recognise(here: &mut CallSite) -> Result<Recognised, Error> {
    let tasks = tasks(here);
    Ok(Recognised::new(here.counted(tasks)?, farm(here)))
}

fn tasks(here: &mut CallSite) -> Result<Submission, CountError> {
    let file = here.variable("CONTROL_FILE").or(here.variable("LAUNCHER_JOB_FILE"));
    let unset = || here.leave(Cause::UnknownCount, "LAUNCHER_JOB_FILE is not set");
    let file = file.ok_or_else(unset)?.to_owned();
    // The workers read the list from their own working directory.
    let folder = here.variable("LAUNCHER_WORKDIR").and_then(|folder| here.resolve(folder));
    let source = match folder.map(|folder| folder.join(&file)).filter(|path| path.is_file()) {
        Some(path) => here.open_path(&path)?,
        None => here.open(&file)?,
    };
    let (workflow, warnings) = tasklist::launcher(&source)?;
    let leave_reason = here.tasks_use_allocation(source.text().lines());
    Ok(Submission {
        leave_reason,
        warnings,
        ..Submission::of(source.path(), Format::Sbatch, workflow)
    })
}

fn farm(here: &CallSite) -> Result<Farm, LeaveReason> {
    let each = here.job.request.tasks_per_node.map(|tasks| tasks.to_string());
    for (name, follows) in [
        ("LAUNCHER_NHOSTS", Some(NODES)),
        ("LAUNCHER_NPROCS", Some(TASKS)),
        ("LAUNCHER_PPN", each.as_deref()),
    ] {
        if here.variable(name).is_some_and(|value| Some(value) != follows) {
            let what = format!("{name} would not follow a smaller job");
            let advice = format!("leave {name} unset");
            return Err(here.leave(Cause::Rigid, what).advising(advice));
        }
    }
    let dealt_in_turn = match here.variable("LAUNCHER_SCHED").unwrap_or("dynamic") {
        "dynamic" => false,
        "interleaved" => true,
        other => {
            let what = format!("LAUNCHER_SCHED={} is not simulated", marks::shown(other));
            return Err(here.not_understood(what).advising("set LAUNCHER_SCHED=dynamic"));
        }
    };
    Ok(Farm { dealt_in_turn, counts_nodes: true, ..Farm::new(Packing::OnePerTask) })
}
