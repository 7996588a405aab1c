//! pegasus-mpi-cluster: rank 0 hands the tasks of a DAG to the other ranks.

use super::step::{Copies, Step};
use super::{Found, Halt, Scene};
use crate::Error;
use crate::read::script::options::{Options, Placement};
use crate::read::{Obstacle, Submission, pmc, with_suffix};
use crate::request::slurm::{Farm, Packing, Runner};
use crate::schedule::dispatch::Turn;
use crate::units::Slots;

pub const PROGRAM: &str = "pegasus-mpi-cluster";

const OPTIONS: &str = "verbose|v quiet|q skip-rescue|s stdout|o= stderr|e= max-failures|m= \
    tries|t= nolock|n rescue|r= host-script= host-memory= host-cpus= strict-limits max-wall-time= \
    per-task-stdio jobstate-log monitord-hack no-resource-log no-sleep-on-recv maxfds= \
    keep-affinity set-affinity";

pub fn recognise(scene: &mut Scene, step: &Step) -> Result<Found, Error> {
    let options = Options::parse(OPTIONS, &step.command[1..], Placement::Anywhere);
    let tasks = tasks(scene, step, &options);
    let farm = Farm::new(Runner::PegasusMpiCluster, Packing::OnePerTaskWithinNode);
    // Its queue is a binary heap, which keeps no order among tasks of equal priority.
    let farm = Farm { reserved_tasks: Slots(1), turns: Turn::UNKNOWN, ..farm };
    let mut found = Found::new(scene.counted(tasks)?, Ok(farm));
    found.object((step.copies != Copies::OnePerTask).then(|| step.fixed(scene)));
    found.object(own_limit(scene, &options));
    Ok(found)
}

fn tasks(scene: &mut Scene, step: &Step, options: &Options) -> Result<Submission, Halt> {
    let is_plain = options.unknown.is_empty() && !step.changes_directory();
    let (&[file], true) = (&options.operands[..], is_plain) else {
        return Err(scene.not_understood(format!("{PROGRAM}'s arguments are not followed")).into());
    };
    let source = scene.open(file)?;
    let rescue = match options.value("rescue") {
        Some(name) => scene.resolve(name),
        None => Some(with_suffix(source.path(), ".rescue")),
    };
    let skip_rescue =
        options.has("skip-rescue") || rescue.as_ref().is_none_or(|rescue| scene.discards(rescue));
    Ok(pmc::read(&source, &pmc::Run { rescue, skip_rescue })?)
}

/// A setting that changes how much a host runs, or for how long.
fn own_limit(scene: &Scene, options: &Options) -> Option<Obstacle> {
    let mut variables = ["PMC_HOST_MEMORY", "PMC_HOST_CPUS", "PMC_MAX_WALL_TIME"].into_iter();
    let variable = variables.find(|name| scene.variable(name).is_some()).map(str::to_owned);
    let setting = options.any_of("host-memory host-cpus max-wall-time").or(variable)?;
    Some(scene.not_understood(format!("{setting} sets a limit that is not simulated")))
}
