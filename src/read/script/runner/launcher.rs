//! TACC launcher: `paramrun` works through the lines of `$LAUNCHER_JOB_FILE`.

use super::{Found, Halt, Scene};
use crate::Error;
use crate::read::script::shell::marks::{self, NODES, TASKS};
use crate::read::script::tasklist;
use crate::read::{Format, Obstacle, ObstacleKind, Submission};
use crate::request::slurm::{Farm, Packing, Runner};

pub fn recognise(scene: &mut Scene) -> Result<Found, Error> {
    let tasks = tasks(scene);
    Ok(Found::new(scene.counted(tasks)?, farm(scene)))
}

fn tasks(scene: &mut Scene) -> Result<Submission, Halt> {
    let file = scene.variable("CONTROL_FILE").or(scene.variable("LAUNCHER_JOB_FILE"));
    let unset = || scene.obstacle(ObstacleKind::UnknownCount, "LAUNCHER_JOB_FILE is not set");
    let file = file.ok_or_else(unset)?.to_owned();
    // The workers read the list from their own working directory.
    let folder = scene.variable("LAUNCHER_WORKDIR").and_then(|folder| scene.resolve(folder));
    let source = match folder.map(|folder| folder.join(&file)).filter(|path| path.is_file()) {
        Some(path) => scene.open_path(&path)?,
        None => scene.open(&file)?,
    };
    let (workflow, warnings) = tasklist::launcher(&source)?;
    let obstacle = scene.tasks_use_allocation(source.text().lines());
    Ok(Submission { obstacle, warnings, ..Submission::of(source.path(), Format::Sbatch, workflow) })
}

fn farm(scene: &Scene) -> Result<Farm, Obstacle> {
    let each = scene.request.tasks_per_node.map(|tasks| tasks.to_string());
    for (name, follows) in [
        ("LAUNCHER_NHOSTS", Some(NODES)),
        ("LAUNCHER_NPROCS", Some(TASKS)),
        ("LAUNCHER_PPN", each.as_deref()),
    ] {
        if scene.variable(name).is_some_and(|value| Some(value) != follows) {
            let what = format!("{name} would not follow a smaller job");
            let advice = format!("leave {name} unset");
            return Err(scene.obstacle(ObstacleKind::Rigid, what).advising(advice));
        }
    }
    let dealt_in_turn = match scene.variable("LAUNCHER_SCHED").unwrap_or("dynamic") {
        "dynamic" => false,
        "interleaved" => true,
        other => {
            let what = format!("LAUNCHER_SCHED={} is not simulated", marks::shown(other));
            return Err(scene.not_understood(what).advising("set LAUNCHER_SCHED=dynamic"));
        }
    };
    Ok(Farm { dealt_in_turn, ..Farm::new(Runner::Launcher, Packing::OnePerTask) })
}
