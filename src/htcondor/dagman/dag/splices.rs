//! Turning dependencies on splices into dependencies on nodes.
//!
//! As a child, a splice stands for its nodes that have no parent in it; as a parent, for those
//! that have no child in it. `CONNECT` joins two splices' pins of equal number.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::graph::{Dependencies, Dependency};
use super::{Body, Dag, NodeId, Place, ScopeId};
use crate::Result;
use crate::htcondor::dagman::text::quoted;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Side {
    In,
    Out,
}

/// Pins and connections by name. DAGMan checks those names and `condor_dag_checker` does not.
#[derive(Default)]
pub(super) struct Pins {
    nodes: HashMap<(ScopeId, Side), BTreeMap<i32, Vec<String>>>,
    connections: Vec<(String, String, Place)>,
}

impl Pins {
    pub(crate) fn pin(&mut self, scope: ScopeId, side: Side, number: i32, node: String) {
        self.nodes.entry((scope, side)).or_default().entry(number).or_default().push(node);
    }

    pub(super) fn connect(&mut self, from: String, to: String, place: Place) {
        self.connections.push((from, to, place));
    }

    pub(super) fn is_empty(&self) -> bool {
        self.connections.is_empty()
    }

    /// One dependency for each pair of connected pins.
    pub(crate) fn connections(&self, dag: &Dag) -> Result<Dependencies> {
        let mut lines = Dependencies::default();
        for &(ref from, ref to, place) in &self.connections {
            let fault = |cause| dag.error(place, cause);
            let outputs = self.of(dag, from, Side::Out).map_err(fault)?;
            let inputs = self.of(dag, to, Side::In).map_err(fault)?;
            if !outputs.keys().eq(inputs.keys()) {
                let (from, to) = (quoted(from), quoted(to));
                return Err(fault(format!("the pins of {from} do not match those of {to}")));
            }
            for (parents, children) in outputs.values().zip(inputs.values()) {
                lines.push(Dependency { parents, children, place }).map_err(fault)?;
            }
        }
        Ok(lines)
    }

    fn of(
        &self,
        dag: &Dag,
        splice: &str,
        side: Side,
    ) -> Result<BTreeMap<i32, Vec<NodeId>>, String> {
        let Some(Body::Splice(scope)) = dag.names.find(splice).map(|id| dag.node(id).body) else {
            return Err(format!("{} is not a splice", quoted(splice)));
        };
        let find = |name: &String| {
            dag.names
                .find(name)
                .ok_or_else(|| format!("the pinned node {} is not defined", quoted(name)))
        };
        (self.nodes.get(&(scope, side)).into_iter().flatten())
            .map(|(&number, names)| {
                Ok((number, names.iter().map(find).collect::<Result<_, String>>()?))
            })
            .collect()
    }
}

/// The two programs read splices differently.
#[derive(Clone, Copy)]
pub(super) enum View<'a> {
    /// What really runs, with these connections between pins.
    Dagman(&'a Dependencies),
    /// `condor_dag_checker` ignores pins, and looks for a splice's ends anew on each line: nodes
    /// that an earlier line gave a child no longer count as its last, nor likewise as its first.
    Checker,
}

/// The first or the last nodes of every splice.
struct Ends {
    /// For each node, whether it has a parent (for the first nodes) or a child (for the last).
    is_inner: Vec<bool>,
    of_scope: Vec<Vec<NodeId>>,
    /// The nodes of the line being resolved.
    found: Vec<NodeId>,
}

impl Ends {
    fn new(dag: &Dag) -> Self {
        let (is_inner, of_scope) =
            (vec![false; dag.nodes.len()], vec![Vec::new(); dag.scopes.len()]);
        Self { is_inner, of_scope, found: Vec::new() }
    }

    fn find(&mut self, dag: &Dag, named: &[NodeId], view: View) {
        let mut named = named.to_vec();
        named.sort_unstable();
        named.dedup();
        self.found.clear();
        for id in named {
            let Body::Splice(scope) = dag.node(id).body else {
                self.found.push(id);
                continue;
            };
            let ends = &mut self.of_scope[scope as usize];
            if matches!(view, View::Checker) {
                ends.retain(|&end| !self.is_inner[end as usize]);
            }
            self.found.extend(&*ends);
        }
    }

    fn mark_found(&mut self) {
        self.found.iter().for_each(|&id| self.is_inner[id as usize] = true);
    }

    fn record(&mut self, dag: &Dag, scope: ScopeId) {
        let nodes = dag.declared[dag.scopes[scope as usize].declared.clone()].iter().copied();
        let is_end = |&id: &NodeId| dag.node(id).role.is_ordinary() && !self.is_inner[id as usize];
        self.of_scope[scope as usize] = nodes.filter(is_end).collect();
    }
}

/// The DAG's dependencies between nodes alone. `closed` lists the scopes, inner ones first.
pub(super) fn resolve(dag: &Dag, closed: &[ScopeId], view: View) -> Result<Dependencies> {
    let connections = match view {
        View::Dagman(connections) => Some(connections),
        View::Checker => None,
    };
    let mut by_scope: Vec<Vec<Dependency>> = dag.scopes.iter().map(|_| Vec::new()).collect();
    for line in dag.dependencies.iter().chain(connections.into_iter().flat_map(Dependencies::iter))
    {
        by_scope[dag.scope_at(line.place) as usize].push(line);
    }
    let (mut first, mut last) = (Ends::new(dag), Ends::new(dag));
    let mut resolved = Dependencies::default();
    for &scope in closed {
        for &Dependency { parents, children, place } in &by_scope[scope as usize] {
            last.find(dag, parents, view);
            first.find(dag, children, view);
            if !last.found.is_empty() && !first.found.is_empty() {
                let line = Dependency { parents: &last.found, children: &first.found, place };
                resolved.push(line).map_err(|cause| dag.error(place, cause))?;
                last.mark_found();
                first.mark_found();
            }
        }
        first.record(dag, scope);
        last.record(dag, scope);
    }
    Ok(resolved)
}
