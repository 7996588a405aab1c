//! Writing a generated workflow as WfFormat, or as DAGMan files whose jobs sleep.
//!
//! Every vertex must be a task with a plain name, as the generators make them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use dagfit::workflow::{VertexId, Workflow};
use serde_json::{Value, json};

fn seconds(workflow: &Workflow, id: VertexId) -> f64 {
    workflow.vertex(id).runtime.unwrap_or_default().0
}

fn program(workflow: &Workflow, id: VertexId) -> &str {
    Some(workflow.program(id)).filter(|name| !name.is_empty()).unwrap_or("task")
}

/// WfFormat 1.5, one task or file a line. A task writes one file for each size that it sends.
pub fn wfformat(workflow: &Workflow, name: &str, out: &mut impl Write) -> io::Result<()> {
    let mut sizes = vec![BTreeSet::new(); workflow.vertices().len()];
    for (parent, bytes) in workflow.tasks().flat_map(|id| workflow.inputs(id)) {
        sizes[parent as usize].extend(Some(bytes.0).filter(|&bytes| bytes > 0));
    }
    let file = |id: VertexId, bytes: u64| {
        let number = sizes[id as usize].range(..bytes).count();
        format!("{}.out{number}", workflow.name(id))
    };
    let outputs = |id: VertexId| sizes[id as usize].iter().map(move |&bytes| (id, bytes));
    let names = |ids: &[VertexId]| ids.iter().map(|&id| workflow.name(id)).collect::<Value>();
    let specified = workflow.tasks().map(|id| {
        let inputs = workflow.inputs(id).filter(|(_, bytes)| bytes.0 > 0);
        json!({
            "id": workflow.name(id),
            "name": program(workflow, id),
            "parents": names(workflow.parents(id)),
            "children": names(workflow.children(id)),
            "inputFiles": inputs.map(|(parent, bytes)| file(parent, bytes.0)).collect::<Value>(),
            "outputFiles": outputs(id).map(|(id, bytes)| file(id, bytes)).collect::<Value>(),
        })
    });
    let files = workflow.tasks().flat_map(outputs);
    let files = files.map(|(id, bytes)| json!({"id": file(id, bytes), "sizeInBytes": bytes}));
    let executed = workflow.tasks().map(|id| {
        json!({
            "id": workflow.name(id),
            "runtimeInSeconds": seconds(workflow, id),
            "command": {"program": program(workflow, id), "arguments": []},
        })
    });

    write!(out, r#"{{"name":{},"schemaVersion":"1.5","#, json!(name))?;
    write_list(out, r#""workflow":{"specification":{"tasks":"#, specified)?;
    write_list(out, r#","files":"#, files)?;
    // The schema requires both keys, though this workflow has never run.
    write!(out, r#"}},"execution":{{"makespanInSeconds":0,"executedAt":"1970-01-01T00:00:00Z""#)?;
    write_list(out, r#","tasks":"#, executed)?;
    writeln!(out, "}}}}}}")
}

/// Streams the items, since a dense DAG's document would not fit in memory as one value.
fn write_list(
    out: &mut impl Write,
    opening: &str,
    items: impl Iterator<Item = Value>,
) -> io::Result<()> {
    write!(out, "{opening}[")?;
    for (position, item) in items.enumerate() {
        write!(out, "{}\n{item}", if position == 0 { "" } else { "," })?;
    }
    write!(out, "\n]")
}

/// The name and text of `NAME.dag` and of a submit file for each program. Each job sleeps for its
/// runtime times `time_scale`, and gives that as its hint. DAGMan has no place for edge sizes.
pub fn dagman(workflow: &Workflow, name: &str, time_scale: f64) -> Vec<(String, String)> {
    let sleep = |id| (seconds(workflow, id) * time_scale * 1e6).round() / 1e6;
    // A program whose tasks are equally long needs no VARS lines.
    let mut common: BTreeMap<&str, Option<f64>> = BTreeMap::new();
    let mut children_of: BTreeMap<&[VertexId], Vec<VertexId>> = BTreeMap::new();
    for id in workflow.tasks() {
        let seconds = common.entry(program(workflow, id)).or_insert(Some(sleep(id)));
        *seconds = seconds.filter(|&seconds| seconds == sleep(id));
        children_of.entry(workflow.parents(id)).or_default().push(id);
    }

    let mut dag = String::new();
    for id in workflow.tasks() {
        let (task, program) = (workflow.name(id), program(workflow, id));
        dag += &format!("JOB {task} {program}.sub\n");
        if common[program].is_none() {
            dag += &format!("VARS {task} seconds=\"{}\"\n", sleep(id));
        }
    }
    let names = |ids: &[VertexId]| ids.iter().map(|&id| workflow.name(id)).collect::<Vec<_>>();
    for (parents, children) in children_of.iter().filter(|(parents, _)| !parents.is_empty()) {
        dag +=
            &format!("PARENT {} CHILD {}\n", names(parents).join(" "), names(children).join(" "));
    }

    let submit_files = common.into_iter().map(|(program, seconds)| {
        let seconds = seconds.map_or("$(seconds)".to_owned(), |seconds| seconds.to_string());
        let text = format!(
            "executable = /bin/sleep\ntransfer_executable = false\narguments = {seconds}\n\
             +DagfitRuntime = {seconds}\nqueue\n"
        );
        (format!("{program}.sub"), text)
    });
    [(format!("{name}.dag"), dag)].into_iter().chain(submit_files).collect()
}

#[cfg(test)]
mod tests {
    use dagfit::source::Source;
    use dagfit::workflow::Characteristics;

    use super::*;
    use crate::huang::generate::{Montage, RandomDag};

    fn examples() -> [Workflow; 2] {
        let random = RandomDag { tasks: 60, ..RandomDag::default() };
        [random.generate(1).unwrap(), Montage::SMALL.generate(None)]
    }

    #[test]
    fn wfformat_reads_back_with_the_same_characteristics() {
        for workflow in examples() {
            let mut text = Vec::new();
            wfformat(&workflow, "a \"name\"", &mut text).unwrap();
            let read = dagfit::read::Submission::from(
                dagfit::formats::read(&Source::from_bytes("w.json", &text)).unwrap(),
            );
            assert_eq!(
                Characteristics::of(&read.workflow.unwrap()),
                Characteristics::of(&workflow)
            );
        }
    }
}
