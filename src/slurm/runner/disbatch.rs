//! disBatch, which runs a task file with one worker for each Slurm task.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::{CallSite, CountError, Recognised, Runner};
use crate::Error;
use crate::cause::LeaveReason;
use crate::read::{Format, Submission, tasklist};
use crate::slurm::farm::{Delays, Farm, Packing};
use crate::slurm::sbatch::logs;
use crate::slurm::shell::{Options, Placement, Stream, marks};
use crate::source::Source;
use crate::units::{Cores, Slots};

pub(crate) const RUNNER: Runner = Runner::new(&["disBatch", "disbatch", "disBatch.py"], recognise);

const DELAYS: Delays = Delays { startup: 1.0, per_task: 0.02, between_tasks: 0.0 };

const OPTIONS: &str = "context-task-limit|C= cpusPerTask|c= env-resource|E= exit-code|e \
    fail-fast|f fill force-resume gpu|g label|l= logfile= loglevel= mailFreq= mailTo= \
    no-retire|K prefix|p= resume-from|r= retire-cmd|k= retry|R ssh-node|s= startup-only|S \
    status-header taskcommand= tasksPerNode|t= use-address= web|w";

pub(crate) fn is_program(name: &str) -> bool {
    RUNNER.programs.contains(&name)
}

fn recognise(here: &mut CallSite) -> Result<Recognised, Error> {
    let options = Options::parse(OPTIONS, &here.call.words[1..], Placement::Anywhere);
    let tasks = tasks(here, &options);
    let farm = packing(here, &options).map(|packing| Farm { delays: DELAYS, ..Farm::new(packing) });
    Ok(Recognised::new(here.counted(tasks)?, farm))
}

fn tasks(here: &mut CallSite, options: &Options) -> Result<Submission, CountError> {
    if let Some(option) = options.unknown.first() {
        let what = format!("disBatch's {} is not followed", marks::shown(option));
        return Err(here.not_understood(what).into());
    }
    let source = match (&options.operands[..], &here.call.input) {
        (["-"], Stream::File(path)) => here.open_path(path)?,
        (&[file], _) if file != "-" => here.open(file)?,
        _ => return Err(here.uncountable("disBatch's tasks").into()),
    };
    let mut finished = HashSet::default();
    for status in options.values("resume-from") {
        finished.extend(finished_tasks(&here.open(status)?, options.has("retry")));
    }
    let (workflow, warnings) = tasklist::disbatch(&source, &finished)?;
    let prefix = here.resolve(options.value("prefix").unwrap_or(""));
    let logs = prefix.map(|prefix| status_files(prefix, source.path())).unwrap_or_default();
    let submission = Submission::of(source.path(), Format::Sbatch, workflow);
    let leave_reason = here.tasks_use_allocation(source.text().lines());
    Ok(Submission { leave_reason, warnings, logs, ..submission })
}

fn status_files(prefix: PathBuf, list: &Path) -> Vec<PathBuf> {
    let name = list.file_name().unwrap_or_default().to_string_lossy();
    let start = if prefix.is_dir() { prefix.join(format!("{name}_disBatch_")) } else { prefix };
    logs::newest(&format!("{}*_status.txt", glob::Pattern::escape(&start.to_string_lossy())))
}

/// A status line holds flags, task id, line, repeat index, host, process and exit code.
fn finished_tasks(status: &Source, retries_failures: bool) -> impl Iterator<Item = u64> {
    status.text().lines().filter_map(move |line| {
        let mut fields = line.split('\t');
        // The commands that run on every node are numbered apart from the tasks.
        fields.next().filter(|flags| !flags.contains('P'))?;
        let (id, code) = (fields.next()?.trim().parse().ok()?, fields.nth(4)?.trim());
        (code == "0" || !retries_failures).then_some(id)
    })
}

fn packing(here: &CallSite, options: &Options) -> Result<Packing, LeaveReason> {
    let request = &here.job.request;
    let refuse = |option: &str| {
        let what = format!("disBatch's {option} overrides the job's own layout");
        let advice = "give sbatch --ntasks-per-node and --cpus-per-task instead";
        Err(here.not_understood(what).advising(advice))
    };
    if let Some(option) = options.any_of("fill ssh-node startup-only context-task-limit") {
        return refuse(&option);
    }
    let cores = f64::from(request.cpus_per_task.map_or(1, |cores| cores.0));
    if options.value("cpusPerTask").is_some_and(|given| given.parse() != Ok(cores)) {
        return refuse("-c");
    }
    match options.value("tasksPerNode").map(str::parse) {
        None => Ok(Packing::OnePerTask),
        Some(Ok(each)) if request.tasks_per_node == Some(Slots(each)) => Ok(Packing::OnePerTask),
        Some(Ok(each @ 1..)) if request.nodes.is_some() => {
            Ok(Packing::WorkerPerNode { cores: Some(Cores(each)), memory: None })
        }
        Some(_) => refuse("-t"),
    }
}
