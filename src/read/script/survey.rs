//! One pass over the programs that a script starts, to find its runner and all that stands against it.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::effects::{self, Effect};
use super::program::base_name;
use super::runner::declared::Watch;
use super::runner::srun_loop::Steps;
use super::runner::step::{self, Copies, Step};
use super::runner::{
    Found, Halt, Scene, disbatch, launcher, makeflow, makeflow_build, obstacle_at, parallel, pmc,
};
use super::sbatch::Job;
use super::shell::{Call, Shell, marks};
use crate::read::{Obstacle, ObstacleKind};
use crate::request::slurm::Farm;
use crate::schedule::dispatch::{Placement, Turn};
use crate::units::Cores;
use crate::{Error, Result};

#[derive(Default)]
pub struct Survey {
    /// The first runner, and its line.
    pub runner: Option<(u32, Found)>,
    /// The first two steps that use the whole allocation, and are no known runner.
    pub whole_steps: Vec<Obstacle>,
    /// The first program that is told the allocation's size or reaches its nodes by other means.
    pub spreader: Option<Obstacle>,
    /// The first thing that pins the size whatever the user declares.
    pub fixed: Option<Obstacle>,
    /// Why the script was not followed to its end.
    pub fault: Option<Obstacle>,
    /// The first `sbatch` in the script, with its directory.
    pub submits: Option<(Vec<String>, PathBuf)>,
    pub watch: Watch,
    declared: Option<PathBuf>,
    steps: Steps,
    /// The most threads that a task asks for.
    threads: Cores,
    /// The first line that does work outside the runner and the steps.
    other_command: Option<u32>,
    workers: Option<(u32, Result<Farm, Obstacle>)>,
    /// How Makeflow hands out its rules, if it is the first runner.
    manager: Option<(&'static [Turn], Placement)>,
}

impl Survey {
    pub fn of(job: &Job, text: &str, declared: Option<PathBuf>) -> Result<Self> {
        let script = job.source.path();
        let mut survey = Self { declared, ..Self::default() };
        match survey.follow(job, text) {
            Ok(()) => {}
            Err(Halt::Obstacle(fault)) => survey.fault = Some(fault),
            Err(Halt::Error(error)) => return Err(error),
        }
        let steps = std::mem::take(&mut survey.steps);
        let (line, odd_step) = (steps.line.unwrap_or(1), steps.odd_step());
        if let Some(found) = steps.finish(script).map_err(|why| Error::at(script, line, why))? {
            survey.add_runner(script, line, found);
        }
        survey.join_workers(script);
        if let Some(farm) = survey.runner.as_mut().and_then(|(_, found)| found.farm.as_mut()) {
            farm.threads = survey.threads;
            farm.other_command = survey.other_command.or(odd_step).or(farm.other_command);
        }
        Ok(survey)
    }

    fn follow(&mut self, job: &Job, text: &str) -> Result<(), Halt> {
        let script = job.source.path();
        let located =
            |(line, cause)| obstacle_at(script, line, ObstacleKind::NotUnderstood, &cause);
        let variables = job.variables();
        let inherited_path = &variables.text("PATH").to_owned();
        let mut shell = Shell::new(text, variables).map_err(located)?;
        if job.request.has_dependency {
            shell.disk().write_anything("the job that this one depends on".into());
        }
        let inspected = &mut HashSet::default();
        while let Some(call) = shell.next_call().map_err(located)? {
            let (request, shell, call) = (&job.request, &mut shell, &call);
            let (header, doubt, threads) = (&job.options, None, Cores(1));
            let mut scene = Scene {
                script,
                request,
                header,
                inherited_path,
                shell,
                call,
                doubt,
                inspected,
                threads,
            };
            self.examine(&mut scene)?;
            self.spreader = self.spreader.take().or_else(|| scene.exports_size());
        }
        Ok(())
    }

    fn examine(&mut self, scene: &mut Scene) -> Result<()> {
        let call = scene.call;
        let (words, name) = (&call.words[..], base_name(&call.words[0]));
        let effect = effects::effect(words, Path::new(scene.shell.variables().text("PWD")));
        let chore = (name == "makeflow").then(|| makeflow::chore(words)).flatten();
        if let Effect::Writes(targets) = chore.unwrap_or(effect) {
            match name {
                "wait" => self.steps.wait(scene),
                "sleep" => {
                    self.steps.sleep(call).map_err(|why| Error::at(scene.script, call.line, why))?
                }
                "makeflow" => {}
                _ if effects::may_be_demanding(words, Path::new("")) => self.works_beside(call),
                _ => {}
            }
            targets.iter().for_each(|target| scene.shell.wrote(target, cause(call)));
            return Ok(());
        }
        if let Some(path) = &self.declared {
            self.watch.observe(path, call, step::is_launcher(name), scene.shell);
        }
        match name {
            "makeflow" => {
                if self.runner.is_none() {
                    let turns = makeflow_build::turns(scene, &words[0]);
                    self.manager = Some((turns, makeflow::placement(words)));
                }
                self.recognise(scene, |scene| makeflow::recognise(scene, words))?;
            }
            "parallel" if self.has_farm() && parallel::is_local(scene, words) => {
                self.works_beside(call)
            }
            "parallel" => self.recognise(scene, |scene| parallel::recognise(scene, words))?,
            "paramrun" => self.recognise(scene, launcher::recognise)?,
            _ if disbatch::is_program(name) => {
                self.recognise(scene, |scene| disbatch::recognise(scene, words))?;
            }
            _ if step::is_launcher(name) => {
                let step = Step::of(words, scene);
                if let Some(worker) = makeflow::worker_of(scene, &step) {
                    // Workers wait for their manager, so they change nothing before it starts.
                    self.add_workers(scene, &step, &worker);
                    return Ok(());
                }
                self.step(scene, &step)?;
            }
            "sbatch" => {
                self.submits =
                    self.submits.take().or(scene.resolve("").map(|at| (words[1..].to_vec(), at)));
            }
            _ => {
                self.works_beside(call);
                self.other(scene, words, |scene| scene.uses_allocation(words));
            }
        }
        scene.shell.disk().write_anything(cause(call));
        Ok(())
    }

    fn works_beside(&mut self, call: &Call) {
        self.other_command.get_or_insert(call.line);
        self.steps.hold_up(call);
    }

    fn has_farm(&self) -> bool {
        self.runner.is_some() || self.steps.line.is_some()
    }

    fn step(&mut self, scene: &mut Scene, step: &Step) -> Result<()> {
        let name = marks::shown(step.program());
        match step.copies {
            _ if name == pmc::PROGRAM => {
                return self.recognise(scene, |scene| pmc::recognise(scene, step));
            }
            Copies::One => {
                self.other(scene, step.command, |scene| step.uses_allocation(scene));
                if scene.call.job.is_some() {
                    self.threads = self.threads.max(scene.most_threads());
                }
                let located = |why| Error::at(scene.script, scene.call.line, why);
                return self.steps.add(scene, step).map_err(located);
            }
            Copies::Fixed(_) => _ = self.fixed.get_or_insert_with(|| step.fixed(scene)),
            Copies::OnePerTask | Copies::OnePerNode => {}
        }
        let what = format!(
            "{} starts {name} as a parallel step, which may need every task",
            step.launcher
        );
        self.whole_steps.push(scene.obstacle(ObstacleKind::Rigid, what));
        self.whole_steps.truncate(2);
        Ok(())
    }

    fn other(
        &mut self,
        scene: &mut Scene,
        words: &[String],
        spreads: impl FnOnce(&mut Scene) -> Option<Obstacle>,
    ) {
        if words.is_empty() || self.spreader.is_some() {
            return;
        }
        if !effects::is_named(words) {
            let what = format!("what `{}` runs is not known", marks::shown(&words.join(" ")));
            self.spreader = Some(scene.not_understood(what));
        } else {
            self.spreader = spreads(scene);
        }
    }

    fn recognise(
        &mut self,
        scene: &mut Scene,
        recogniser: impl FnOnce(&mut Scene) -> Result<Found>,
    ) -> Result<()> {
        let (script, call) = (scene.script, scene.call);
        if self.runner.is_some() {
            self.second_runner(script, call.line);
            return Ok(());
        }
        let mut found = recogniser(scene)?;
        self.threads = self.threads.max(scene.most_threads());
        found.object(scene.doubt.take());
        let what = "whether or how often this line runs is known only once the job does";
        found.object((!call.is_certain).then(|| scene.not_understood(what)));
        self.runner = Some((call.line, found));
        Ok(())
    }

    fn add_runner(&mut self, script: &Path, line: u32, found: Found) {
        match self.runner {
            Some(_) => self.second_runner(script, line),
            None => self.runner = Some((line, found)),
        }
    }

    fn second_runner(&mut self, script: &Path, line: u32) {
        let obstacle =
            obstacle_at(script, line, ObstacleKind::Rigid, "the job has a second task runner");
        self.fixed.get_or_insert(obstacle.advising("submit each as a job of its own"));
    }

    fn add_workers(&mut self, scene: &Scene, step: &Step, worker: &[String]) {
        let farm = match scene.call.is_certain && self.workers.is_none() {
            true => makeflow::workers(scene, step, worker),
            false => Err(scene
                .not_understood("workers are not started just once")
                .advising(makeflow::ADVICE)),
        };
        self.threads = self.threads.max(scene.most_threads());
        self.workers = Some((scene.call.line, farm));
    }

    fn join_workers(&mut self, script: &Path) {
        let at = |line, what| obstacle_at(script, line, ObstacleKind::NotUnderstood, what);
        match (self.runner.as_mut().zip(self.manager), self.workers.take()) {
            (Some(((_, manager), (turns, placement))), Some((_, farm))) => match farm {
                Ok(farm) => manager.farm = Some(Farm { turns, placement, ..farm }),
                Err(obstacle) => manager.object(Some(obstacle)),
            },
            (Some(((line, manager), _)), None) => {
                manager.object(Some(
                    at(*line, "srun starts no workers for makeflow").advising(makeflow::ADVICE),
                ));
            }
            (None, Some((line, farm))) => {
                self.whole_steps.insert(0, at(line, "the workers' manager is not makeflow"));
                self.fixed = self.fixed.take().or(farm.err());
            }
            (None, None) => {}
        }
    }
}

fn cause(call: &Call) -> String {
    format!("{} on line {}", marks::shown(base_name(&call.words[0])), call.line)
}
