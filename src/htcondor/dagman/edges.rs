//! The order among the nodes of one DAG that are still to run.

use super::assembly::Span;
use super::dag::{Dag, NodeId, Place, Role};
use crate::Result;
use crate::workflow::{Builder, VertexId};

/// `spans` holds each node's vertices, and `outer` those of the node that starts this DAG.
pub(super) fn add_edges(
    dag: &Dag,
    spans: &[Span],
    outer: Option<Span>,
    builder: &mut Builder,
) -> Result<()> {
    let mut connect = |parents: &[VertexId], children: &[VertexId], place: Place| {
        builder.connect(parents, children).map_err(|error| dag.error(place, error))
    };
    // A finished node holds nothing back, not even behind a parent that has still to run.
    let is_open: Vec<bool> = dag.nodes.iter().map(|node| !node.done).collect();
    let open = |id: &&NodeId| is_open[**id as usize];
    let (mut has_parent, mut has_child) = (vec![false; spans.len()], vec![false; spans.len()]);
    let (mut exits, mut entries) = (Vec::new(), Vec::new());
    for line in dag.dependencies.iter() {
        exits.clear();
        entries.clear();
        exits.extend(line.parents.iter().filter(open).map(|&id| spans[id as usize].exit));
        entries.extend(line.children.iter().filter(open).map(|&id| spans[id as usize].entry));
        if !exits.is_empty() && !entries.is_empty() {
            line.parents.iter().for_each(|&id| has_child[id as usize] = true);
            line.children.iter().for_each(|&id| has_parent[id as usize] = true);
            connect(&exits, &entries, line.place)?;
        }
    }

    let with_role = |wanted: fn(Role) -> bool| {
        let nodes = dag.declared.iter().filter(open).filter(move |&&id| wanted(dag.node(id).role));
        nodes.map(|&id| id as usize)
    };
    let last_node = with_role(|role| role == Role::Final).next().map(|id| spans[id]);
    if last_node.is_none() && outer.is_none() {
        return Ok(());
    }
    let place = Place { opening: 0, line: 1 };
    let mut last: Vec<_> = with_role(Role::is_ordinary)
        .filter(|&id| !has_child[id])
        .map(|id| spans[id].exit)
        .collect();
    if let Some(outer) = outer {
        let first = with_role(Role::is_ordinary).filter(|&id| !has_parent[id]);
        let first: Vec<_> = first.map(|id| spans[id].entry).collect();
        connect(&[outer.entry], &first, place)?;
        if last.is_empty() {
            last.push(outer.entry);
        }
    }
    if let Some(last_node) = last_node {
        connect(&last, &[last_node.entry], place)?;
        last = vec![last_node.exit];
    }
    outer.map_or(Ok(()), |outer| connect(&last, &[outer.exit], place))
}
