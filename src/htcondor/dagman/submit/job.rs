//! What one job needs, from the few macros that say so.

use super::condition::boolean;
use super::expression::evaluate;
use super::{Gap, Key, Macros};
use crate::htcondor::dagman::text::{is_one_of, quoted};
use crate::read::command::base_name;
use crate::units::{Cores, Seconds};
use crate::workflow::{Builder, Demand, Vertex};

/// What the jobs of one submit description have to say beyond their vertices.
#[derive(Default)]
pub(crate) struct Traits {
    pub is_parallel: bool,
    pub has_concurrency_limits: bool,
    pub has_limits_expression: bool,
    /// Whether it runs on the access point, among the DAG's own files.
    pub is_local: bool,
    /// Whether it starts a DAGMan of its own, as sub-DAGs did before `SUBDAG EXTERNAL`.
    pub runs_dagman: bool,
    /// Whether a `queue` statement was passed over.
    pub has_later_queue: bool,
    /// What is wrong with a runtime hint.
    pub bad_hint: Option<String>,
}

/// The job that the macros describe. `priority` is that of its node.
pub(super) fn vertex(
    macros: &mut Macros,
    priority: i32,
    traits: &mut Traits,
    builder: &mut Builder,
) -> Result<Vertex, Gap> {
    let universe = macros.get(Key::UNIVERSE)?.unwrap_or_default();
    let is_local = is_one_of(universe, &["local", "scheduler"]);
    let needs_host = !is_local && !universe.eq_ignore_ascii_case("grid");
    traits.is_local |= is_local;
    traits.is_parallel |= universe.eq_ignore_ascii_case("parallel");
    traits.has_limits_expression |= macros.written(Key::CONCURRENCY_LIMITS_EXPR) != Ok(None);
    traits.has_concurrency_limits |=
        traits.has_limits_expression || macros.written(Key::CONCURRENCY_LIMITS) != Ok(None);
    if known(macros, Key::NOOP_JOB)?.and_then(boolean) == Some(true) {
        return Ok(Vertex::JOINT);
    }
    let executable = known(macros, Key::EXECUTABLE)?.unwrap_or_default();
    traits.runs_dagman |=
        is_local && ["condor_dagman", "pegasus-dagman"].contains(&base_name(executable));
    let program = builder.program(executable);
    let cores = known(macros, Key::REQUEST_CPUS)?.and_then(evaluate);
    let memory = known(macros, Key::REQUEST_MEMORY)?.and_then(|text| mebibytes(text, "M"));
    let disk = known(macros, Key::REQUEST_DISK)?.and_then(|text| mebibytes(text, "K"));
    Ok(Vertex {
        needs_host,
        runtime: runtime(macros, traits)?,
        demand: Demand {
            cores: Cores(cores.map_or(1, |cores| (cores.ceil() as u32).clamp(1, u32::MAX - 1))),
            memory_mib: memory.map_or(0, |memory| memory.ceil() as u32),
            disk_mib: disk.map_or(0, |disk| disk.ceil() as u32),
        },
        priority: known(macros, Key::PRIORITY)?
            .and_then(evaluate)
            .map_or(priority, |own| own as i32),
        program,
        ..Vertex::TASK
    })
}

/// A value that the count of jobs does not depend on, so that an unknown one is merely absent.
pub(super) fn known(macros: &mut Macros, key: Key) -> Result<Option<&str>, Gap> {
    match macros.get(key) {
        Err(Gap::Unknown(_)) => Ok(None),
        other => other,
    }
}

fn runtime(macros: &mut Macros, traits: &mut Traits) -> Result<Option<Seconds>, Gap> {
    if let Some(hint) = known(macros, Key::RUNTIME)? {
        let runtime = seconds(hint);
        if runtime.is_none() && traits.bad_hint.is_none() {
            traits.bad_hint = Some(format!("DagfitRuntime = {} is not a duration", quoted(hint)));
        }
        return Ok(runtime);
    }
    // Pegasus writes 0 where it has no estimate.
    Ok(known(macros, Key::PEGASUS_RUNTIME)?.and_then(seconds).filter(|runtime| runtime.0 > 0.0))
}

/// A number, a constant expression, or a duration such as `"1.5h"`.
fn seconds(text: &str) -> Option<Seconds> {
    match evaluate(text) {
        Some(number) => (number >= 0.0).then_some(Seconds(number)),
        None => text.trim_matches('"').parse().ok(),
    }
}

/// A bare number is in `bare_unit`, and all of HTCondor's units are powers of two.
fn mebibytes(text: &str, bare_unit: &str) -> Option<f64> {
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = &text[number.len()..];
    let units = [["K", "KB"], ["M", "MB"], ["G", "GB"], ["T", "TB"]];
    let unit = if unit.is_empty() { bare_unit } else { unit };
    let power = units.iter().position(|names| is_one_of(unit, names))?;
    Some(evaluate(number)? * 1024f64.powi(power as i32 - 1))
}
