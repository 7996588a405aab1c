//! From what a script holds to whether its job may be resized.

use std::path::PathBuf;

use super::program::task_name;
use super::runner::{Found, declared, disbatch};
use super::sbatch::Job;
use super::survey::Survey;
use super::{logs, may_hold_workflow, tasklist};
use crate::policy::Directives;
use crate::read::{Format, Obstacle, ObstacleKind, Submission};
use crate::request::array::Array;
use crate::request::slurm::{Farm, Packing, Runner};
use crate::workflow::{BuildError, Builder, Gate, Throttle, Vertex, Workflow};
use crate::{Error, Result};

pub fn judge(job: Job, directives: Directives) -> Result<Submission> {
    let script = job.source.path();
    let pinned = job.request.pinned_by.as_ref().map(|option| {
        Obstacle::new(
            ObstacleKind::Rigid,
            format!("{}: {option} fixes the job's size", script.display()),
        )
    });
    let mut found = match (&job.array, pinned.clone().filter(|_| job.is_heterogeneous)) {
        (_, Some(obstacle)) => Found::unknown(script, obstacle),
        (Some(array), None) => array_of_jobs(&job, array)?,
        (None, None) => single_job(&job, &directives)?,
    };
    found.object(pinned);
    if found.farm.is_some() {
        found.submission.logs.extend(logs::outputs(&job));
    }
    found.submission.warnings.extend(job.warnings);
    found.submission.directives = Directives {
        off: directives.off || found.submission.directives.off,
        ..if directives == Directives::default() { found.submission.directives } else { directives }
    };
    Ok(found.into_submission(job.request))
}

fn array_of_jobs(job: &Job, array: &Array) -> Result<Found> {
    let script = job.source.path();
    let workflow =
        array_tasks(&job.script_name(), array).map_err(|why| Error::in_file(script, why))?;
    let submission =
        Submission { user_limit: array.limit, ..Submission::of(script, Format::Sbatch, workflow) };
    let reason = "each task of a job array is a job of its own, and holds nothing while it waits";
    Ok(Found::new(submission, Err(Obstacle::new(ObstacleKind::NotAWorkflow, reason))))
}

fn array_tasks(name: &str, array: &Array) -> Result<Workflow, BuildError> {
    let mut builder = Builder::new();
    let throttle =
        array.limit.map(|limit| builder.throttle(Throttle { limit: limit.0, within: None }));
    let (program, gate) = (builder.program(name), throttle.map_or(Gate::Open, Gate::Holds));
    for index in array.indices() {
        builder.add(&task_name(name, index.into()), Vertex { program, gate, ..Vertex::TASK })?;
    }
    builder.build()
}

fn single_job(job: &Job, directives: &Directives) -> Result<Found> {
    let script = job.source.path();
    let declared = directives.workflow.as_ref().map(|file| declared_path(job, file));
    let survey = survey(job, declared.clone())?;
    let Survey { runner, whole_step, spreader, fixed, fault, watch, .. } = survey;
    let runner = runner.map(|(_, found)| found);
    let mut found = match (runner, declared) {
        // The declared file says what the tasks are; a runner that is known still says how they run.
        (runner, Some(path)) => {
            let farm = runner.as_ref().and_then(|found| found.farm);
            let own = Farm::new(Runner::Declared, Packing::OnePerTask);
            let mut found = Found::new(declared::read(&path)?, Ok(farm.unwrap_or(own)));
            let stands = |obstacle: &Obstacle| matches!(obstacle.kind, ObstacleKind::Rigid);
            let has_runner = runner.is_some();
            found.object(runner.and_then(|found| found.submission.obstacle).filter(stands));
            found.object(whole_step.filter(|_| has_runner).or(watch.obstacle(script)));
            found
        }
        (Some(mut found), None) => {
            found.object(whole_step.or(spreader));
            found
        }
        (None, None) => match fault.clone() {
            Some(fault) => Found::unknown(script, fault),
            None if directives.model.is_some() => one_task(job, None)?,
            None => one_task(job, Some(whole_step.or(spreader).unwrap_or_else(|| ordinary(job))))?,
        },
    };
    found.object(fixed.or(fault));
    Ok(found)
}

/// The script's own commands, or for disBatch as the batch script the one that it amounts to.
pub fn survey(job: &Job, declared: Option<PathBuf>) -> Result<Survey> {
    let text = job.source.text();
    if disbatch::is_program(&job.script_name()) {
        return Survey::of(job, "disBatch \"$@\"", declared);
    }
    let mut survey = Survey::default();
    match super::interpreter(text).filter(|name| !matches!(*name, "bash" | "sh" | "dash")) {
        None => return Survey::of(job, text, declared),
        Some(language) if may_hold_workflow(text.as_bytes()) => {
            let reason =
                format!("{}: scripts in {language} are not followed", job.source.path().display());
            survey.fault = Some(
                Obstacle::new(ObstacleKind::NotUnderstood, reason).advising("write it in bash"),
            );
        }
        Some(_) => {}
    }
    Ok(survey)
}

/// The file is named from where the job starts, or else from the script's folder.
fn declared_path(job: &Job, file: &std::path::Path) -> PathBuf {
    let (from_job, beside) = (job.directory().join(file), job.source.folder().join(file));
    if !from_job.exists() && beside.exists() { beside } else { from_job }
}

fn ordinary(job: &Job) -> Obstacle {
    let reason = format!("{} starts no task runner that dagfit knows", job.source.path().display());
    Obstacle::new(ObstacleKind::NotAWorkflow, reason)
}

fn one_task(job: &Job, obstacle: Option<Obstacle>) -> Result<Found> {
    let script = job.source.path();
    let workflow = tasklist::independent([(1, &*job.script_name())]);
    let workflow = workflow.map_err(|why| Error::in_file(script, why))?;
    Ok(Found {
        submission: Submission { obstacle, ..Submission::of(script, Format::Sbatch, workflow) },
        farm: None,
    })
}
