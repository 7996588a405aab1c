//! Lines for an HTCondor submit file.

use super::classad::is_self_contained;
use super::{Floor, Specification};

pub(super) fn write(spec: &Specification, left_out: &mut Vec<String>) -> String {
    let Specification { application, hosts, floor, .. } = spec;
    let mut lines = vec![
        format!("# For a DAG of one-job nodes, the count is: condor_submit_dag -maxjobs {hosts}"),
        format!("max_materialize = {hosts}"),
        format!("request_cpus = {}", application.cores),
    ];
    lines.extend(application.memory.map(|size| format!("request_memory = {}", size.mebibytes())));
    let mut needs = Vec::new();
    match &application.classad_requirements {
        // The expression has been expanded once, and must not be again.
        Some(own) if is_self_contained(own) => needs.push(own.replace('$', "$(DOLLAR)")),
        Some(own) => left_out.push(format!("requirements = {own}")),
        None => {}
    }
    needs.extend(application.requirements.iter().map(|need| need.expression("TARGET.")));
    if let Floor::Mips(mips) = floor {
        needs.push(format!("TARGET.Mips >= {mips}"));
        lines.push("rank = TARGET.Mips".into());
    }
    if !needs.is_empty() {
        lines.push(format!("requirements = ({})", needs.join(") && (")));
    }
    lines.join("\n") + "\n"
}
