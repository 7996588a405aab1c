//! GNU parallel, where each job is a single-task `srun`.

mod jobs;

use foldhash::HashSet;

use super::step::{Copies, Step};
use super::{Found, Halt, Scene};
use crate::Error;
use crate::read::script::options::{Options, Placement};
use crate::read::script::program::{base_name, program_of};
use crate::read::script::shell::Call;
use crate::read::script::shell::marks::{self, NODES, TASKS, UNKNOWN};
use crate::read::script::tasklist;
use crate::read::{Format, Obstacle, ObstacleKind, Submission};
use crate::request::slurm::{Farm, Packing, Runner};
use crate::schedule::dispatch::Turn;
use crate::source::Source;
use crate::units::Slots;
use crate::workflow::{BuildError, Builder, Gate, Throttle, Workflow};
use jobs::Jobs;

/// The options that change neither the jobs nor where they run, and those that are followed.
const OPTIONS: &str = "arg-file|a|argfile= bar colsep|C|col-sep= color|colour compress ctag \
    delay= delimiter|d= env= eta files gnu group halt|halt-on-error= header= I= \
    jobs|j|P|max-procs= joblog|jl= keep-order|k line-buffer|lb|linebuffer link|xapply \
    max-args|n|max-replace-args|N= nice= no-run-if-empty|r null|0 plain plus progress quote|q \
    results|result|res= resume resume-failed retries= shuf silent skip-first-line tag \
    tagstring|tag-string= termseq|term-seq= timeout= tmpdir= trim= ungroup|u v verbose|t \
    will-cite|no-notice|nn workdir|wd|work-dir=";

const FOLLOW_SIZE: &str = "write -j $SLURM_NTASKS";

pub fn recognise(scene: &mut Scene, words: &[String]) -> Result<Found, Error> {
    let defaults = scene.variable("PARALLEL").unwrap_or_default().split_whitespace();
    let words: Vec<String> = defaults.map(str::to_owned).chain(words[1..].to_vec()).collect();
    let options = Options::parse(OPTIONS, &words, Placement::BeforeCommand);
    let (template, sources) = match template(scene, &options) {
        Ok(parts) => parts,
        Err(obstacle) => return Ok(Found::unknown(scene.script, obstacle)),
    };
    let mut jobs = Jobs::default();
    let tasks = Jobs::read(scene, &options, sources).and_then(|read| {
        jobs = read;
        tasks(scene, &options, &template, &jobs)
    });
    let packing =
        packing(scene, &template, &jobs).and_then(|steps| limited(scene, &options, steps));
    let farm = packing.map(|packing| Farm {
        turns: turns(&options, packing),
        ..Farm::new(Runner::GnuParallel, packing)
    });
    let mut found = Found::new(scene.counted(tasks)?, farm);
    found.object(literal_limit(&options).map(|limit| {
        let what = format!("parallel is given -j {limit}, which would not follow a smaller job");
        scene.obstacle(ObstacleKind::Rigid, what).advising(FOLLOW_SIZE)
    }));
    Ok(found)
}

fn tasks(
    scene: &mut Scene,
    options: &Options,
    template: &str,
    jobs: &Jobs,
) -> Result<Submission, Halt> {
    let log = options.value("joblog").and_then(|log| scene.resolve(log.trim_start_matches('+')));
    let log = log.filter(|log| log.is_file());
    let finished = match &log {
        Some(log) if options.any_of("resume resume-failed").is_some() && !scene.discards(log) => {
            finished_jobs(&scene.open_path(log)?, options.has("resume-failed"))
        }
        _ => HashSet::default(),
    };
    let limit = literal_limit(options);
    let workflow = workflow(jobs, template, &finished, limit)
        .map_err(|why| Error::at(scene.script, scene.call.line, why))?;
    Ok(Submission {
        user_limit: limit.map(Slots),
        logs: log.into_iter().collect(),
        ..Submission::of(jobs.file.as_deref().unwrap_or(scene.script), Format::Sbatch, workflow)
    })
}

/// `-j 16`. The forms `+2` and `50%` count from the first node's cores, as the default does.
fn literal_limit(options: &Options) -> Option<u32> {
    let jobs = options.value("jobs").filter(|jobs| !jobs.starts_with('+'))?;
    jobs.parse().ok().filter(|&limit| limit > 0)
}

/// Whether every job stays on the node that `parallel` runs on, as when it compresses results.
pub fn is_local(scene: &mut Scene, words: &[String]) -> bool {
    let options = Options::parse(OPTIONS, &words[1..], Placement::BeforeCommand);
    let calls = template(scene, &options).and_then(|(template, _)| calls(scene, &template));
    let is_local = |call: &Call| {
        call.words[0].starts_with(|letter| letter != '{')
            && scene.uses_allocation(&call.words).is_none()
    };
    calls.is_ok_and(|calls| !calls.is_empty() && calls.iter().all(is_local))
}

/// The command line that each job's inputs go into, and the words after it.
fn template<'a>(scene: &Scene, options: &'a Options) -> Result<(String, &'a [&'a str]), Obstacle> {
    if let Some(option) = options.unknown.first() {
        let what = format!("parallel's {} is not followed", marks::shown(option));
        return Err(scene.not_understood(what));
    }
    let length = options.operands.iter().take_while(|word| !jobs::is_separator(word)).count();
    let (command, sources) = options.operands.split_at(length);
    let quoted = |word: &&str| format!("'{}' ", word.replace('\'', "'\\''"));
    let template =
        if options.has("quote") { command.iter().map(quoted).collect() } else { command.join(" ") };
    if template.contains("{=") && template.contains("skip") {
        return Err(scene.uncountable("the jobs that a Perl expression skips"));
    }
    Ok((template, sources))
}

/// A job log's line holds sequence number, host, start, runtime, two sizes, exit code and signal.
fn finished_jobs(log: &Source, reruns_failures: bool) -> HashSet<u64> {
    let mut finished = HashSet::default();
    for fields in log.text().lines().map(|line| line.split('\t').take(8).collect::<Vec<_>>()) {
        if let [number, _, _, _, _, _, code, signal] = fields[..]
            && (!reruns_failures || [code, signal] == ["0", "0"])
        {
            finished.extend(number.parse::<u64>());
        }
    }
    finished
}

fn workflow(
    jobs: &Jobs,
    template: &str,
    finished: &HashSet<u64>,
    limit: Option<u32>,
) -> Result<Workflow, BuildError> {
    let mut builder = Builder::new();
    builder.expect(jobs.count)?;
    let gate = limit.map(|limit| Gate::Holds(builder.throttle(Throttle { limit, within: None })));
    let shared = program_of(template);
    for number in (1..=jobs.count).filter(|number| !finished.contains(number)) {
        let program = if shared.is_empty() { program_of(jobs.first_value(number)) } else { shared };
        let task = tasklist::add_task(&mut builder, program, number)?;
        builder.vertex_mut(task).gate = gate.unwrap_or(Gate::Open);
    }
    builder.build()
}

/// How the jobs' steps fill the allocation. Without a command, each input is one.
fn packing(scene: &mut Scene, template: &str, jobs: &Jobs) -> Result<Packing, Obstacle> {
    if !matches!(template, "" | "{}") {
        // Where the inputs are the commands that srun starts, they may be parallel themselves.
        if program_of(template).is_empty() {
            scene.tasks_use_allocation(jobs.first_values()).map_or(Ok(()), Err)?;
        }
        return step_packing(scene, template);
    }
    let mut packing = None;
    for command in jobs.first_values().filter(|command| !command.trim().is_empty()) {
        let this = step_packing(scene, command)?;
        if packing.replace(this).is_some_and(|other| other != this) {
            return Err(scene.not_understood("parallel's jobs start steps of different shapes"));
        }
    }
    Ok(packing.unwrap_or(Packing::OnePerTask))
}

/// The calls of one job. Its inputs are unknown, as they differ from job to job.
fn calls(scene: &mut Scene, template: &str) -> Result<Vec<Call>, Obstacle> {
    let appended = if template.contains('{') || template.is_empty() { "" } else { UNKNOWN };
    let calls = scene.shell.calls_in(&format!("{template} {appended}"), scene.call.line);
    calls.map_err(|(_, cause)| scene.not_understood(cause))
}

fn step_packing(scene: &mut Scene, command: &str) -> Result<Packing, Obstacle> {
    const ADVICE: &str = "start each job with `srun --exact -N1 -n1`";
    let calls = calls(scene, command)?;
    let (steps, others): (Vec<&Call>, Vec<&Call>) =
        calls.iter().partition(|call| base_name(&call.words[0]) == "srun");
    let [step] = steps[..] else {
        return Err(scene.not_understood("parallel's jobs are not one srun each").advising(ADVICE));
    };
    let step = Step::of(&step.words, scene);
    if step.copies != Copies::One {
        let what = "each of parallel's jobs is a parallel step of its own";
        return Err(scene.obstacle(ObstacleKind::Rigid, what).advising(ADVICE));
    }
    let mut commands = others.iter().map(|call| &call.words[..]).chain([step.command]);
    commands.find_map(|words| scene.uses_allocation(words)).map_or_else(|| step.packing(scene), Err)
}

/// The packing under `-j`. Its default is the first node's cores, which no resizing changes.
fn limited(scene: &Scene, options: &Options, steps: Packing) -> Result<Packing, Obstacle> {
    match options.value("jobs") {
        Some(NODES) => Ok(Packing::OnePerNode),
        Some(jobs) if jobs != TASKS && marks::depends_on_size(jobs) => {
            let what = "parallel's -j is computed from the job's size";
            Err(scene.not_understood(what).advising(FOLLOW_SIZE))
        }
        jobs if options.has("timeout") && (jobs, steps) != (Some(TASKS), Packing::OnePerTask) => {
            Err(scene.not_understood("parallel's --timeout also counts the wait for a free step"))
        }
        _ => Ok(steps),
    }
}

/// Jobs keep their order only while they wait in `parallel`, and not as steps.
fn turns(options: &Options, packing: Packing) -> &'static [Turn] {
    match (options.value("jobs"), packing) {
        _ if options.has("shuf") => &[Turn::Shuffled(0)],
        (Some(TASKS), Packing::OnePerTask) | (Some(NODES), _) => &[Turn::FirstCome],
        // Only the steps that it has started race, so the end of a long list still comes last.
        _ => &[Turn::FirstCome, Turn::Racing(0)],
    }
}
