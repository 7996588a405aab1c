//! `#SBATCH` lines. A batch script's own request keeps its shape.

use super::requirement::Bound;
use super::{Floor, Specification};
use crate::slurm::request::{Layout, SlurmRequest};
use crate::units::{Bytes, Seconds};

#[derive(Default)]
struct Header(String);

impl Header {
    fn option(&mut self, name: &str, value: Option<impl ToString>) {
        if let Some(value) = value {
            self.0 += &format!("#SBATCH --{name}={}\n", quoted(&value.to_string()));
        }
    }

    fn memory(&mut self, name: &str, memory: Option<Bytes>) {
        self.option(name, memory.map(|memory| format!("{}M", memory.mebibytes())));
    }
}

/// A header's line cannot hold a line break, so control characters become spaces.
fn quoted(value: &str) -> String {
    if value.chars().all(|c| c.is_ascii_alphanumeric() || "_-.,:%/".contains(c)) {
        return value.to_owned();
    }
    let escaped = value.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, " ");
    format!("\"{escaped}\"")
}

pub(super) fn write(spec: &Specification, left_out: &mut Vec<String>) -> String {
    let application = spec.application;
    let mut header = Header::default();
    match &application.slurm {
        Some(request) => resized(&mut header, request, spec, left_out),
        None => {
            let cores = u64::from(application.cores.0);
            header.option("ntasks", Some(spec.hosts));
            header.option("cpus-per-task", Some(cores));
            header.memory("mem-per-cpu", application.memory.map(|m| Bytes(m.0.div_ceil(cores))));
        }
    }
    let mut required = Vec::from_iter(application.constraint());
    for requirement in &application.requirements {
        match &requirement.bound {
            Bound::Is(feature) => required.push(feature),
            Bound::AtLeast(_) => left_out.push(requirement.to_string()),
        }
    }
    match &spec.floor {
        Floor::Required(features) => required.push(features),
        // Slurm tries a preference in place of the constraint, not together with it.
        Floor::Preferred(features) => {
            header.option("prefer", all_of(&[&required[..], &[features]].concat()));
        }
        _ => {}
    }
    header.option("constraint", all_of(&required));
    header.0
}

fn resized(
    header: &mut Header,
    request: &SlurmRequest,
    spec: &Specification,
    left_out: &mut Vec<String>,
) {
    let layout = Layout::of(request).map(|layout| layout.resized(spec.hosts));
    header.option("nodes", request.nodes.and(layout.and_then(|layout| layout.nodes)));
    let states_tasks = request.tasks.is_some() || request.nodes.is_none();
    header.option("ntasks", states_tasks.then_some(spec.hosts));
    header.option("ntasks-per-node", request.tasks_per_node);
    header.option("cpus-per-task", request.cpus_per_task);
    header.memory("mem", request.memory_per_node);
    header.memory("mem-per-cpu", request.memory_per_cpu);
    if request.exclusive {
        header.0 += "#SBATCH --exclusive\n";
    }
    header.option("time", request.time_limit.map(minutes));
    header.option("partition", Some(request.partitions.join(",")).filter(|list| !list.is_empty()));
    header.option("account", request.account.as_ref());
    header.option("qos", request.qos.as_ref());
    header.option("job-name", request.job_name.as_ref());
    header.option("array", request.array.as_ref());
    left_out.extend(request.pinned_by.iter().chain(&request.narrowed_by).cloned());
}

fn minutes(limit: Seconds) -> String {
    match (limit.0 / 60.0).ceil() as u32 {
        u32::MAX => "UNLIMITED".into(),
        minutes => minutes.to_string(),
    }
}

fn all_of(constraints: &[&str]) -> Option<String> {
    let grouped = |&text: &&str| match constraints.len() > 1 && text.contains('|') {
        true => format!("({text})"),
        false => text.to_owned(),
    };
    (!constraints.is_empty()).then(|| constraints.iter().map(grouped).collect::<Vec<_>>().join("&"))
}
