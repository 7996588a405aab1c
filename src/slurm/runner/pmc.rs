//! pegasus-mpi-cluster: rank 0 hands the tasks of a DAG to the other ranks.

use super::{CallSite, Copies, CountError, Recognised, Runner, Step};
use crate::Error;
use crate::cause::LeaveReason;
use crate::read::{Submission, pmc, with_suffix};
use crate::simulate::Turn;
use crate::slurm::farm::{Farm, Packing};
use crate::slurm::shell::{Options, Placement};
use crate::units::Slots;

pub(crate) const RUNNER: Runner =
    Runner { is_launched: true, ..Runner::new(&[PROGRAM], recognise) };

const PROGRAM: &str = "pegasus-mpi-cluster";

const OPTIONS: &str = "verbose|v quiet|q skip-rescue|s stdout|o= stderr|e= max-failures|m= \
    tries|t= nolock|n rescue|r= host-script= host-memory= host-cpus= strict-limits max-wall-time= \
    per-task-stdio jobstate-log monitord-hack no-resource-log no-sleep-on-recv maxfds= \
    keep-affinity set-affinity";

fn recognise(here: &mut CallSite) -> Result<Recognised, Error> {
    let step = &Step::of(&here.call.words, here);
    let options = Options::parse(OPTIONS, &step.command[1..], Placement::Anywhere);
    let tasks = tasks(here, step, &options);
    let farm = Farm::new(Packing::OnePerTaskWithinNode);
    // Its queue is a binary heap, which keeps no order among tasks of equal priority.
    let farm = Farm { reserved_tasks: Slots(1), turns: Turn::UNKNOWN, ..farm };
    let mut found = Recognised::new(here.counted(tasks)?, Ok(farm));
    found.object((step.copies != Copies::OnePerTask).then(|| step.fixed(here)));
    found.object(own_limit(here, &options));
    Ok(found)
}

fn tasks(here: &mut CallSite, step: &Step, options: &Options) -> Result<Submission, CountError> {
    let is_plain = options.unknown.is_empty() && !step.changes_directory();
    let (&[file], true) = (&options.operands[..], is_plain) else {
        return Err(here.not_understood(format!("{PROGRAM}'s arguments are not followed")).into());
    };
    let source = here.open(file)?;
    let rescue = match options.value("rescue") {
        Some(name) => here.resolve(name),
        None => Some(with_suffix(source.path(), ".rescue")),
    };
    let skip_rescue =
        options.has("skip-rescue") || rescue.as_ref().is_none_or(|rescue| here.discards(rescue));
    Ok(pmc::read(&source, &pmc::Run { rescue, skip_rescue })?)
}

/// A setting that changes how much a host runs, or for how long.
fn own_limit(here: &CallSite, options: &Options) -> Option<LeaveReason> {
    let mut variables = ["PMC_HOST_MEMORY", "PMC_HOST_CPUS", "PMC_MAX_WALL_TIME"].into_iter();
    let variable = variables.find(|name| here.variable(name).is_some()).map(str::to_owned);
    let setting = options.any_of("host-memory host-cpus max-wall-time").or(variable)?;
    Some(here.not_understood(format!("{setting} sets a limit that is not simulated")))
}
