//! Planning for DAGMan.

use super::{Case, Plan};
use crate::read::dagman::DagFacts;

pub(super) fn plan(case: Case<'_>, _facts: &DagFacts) -> Plan {
    super::generic::plan(case)
}

/// How the pool is configured.
#[derive(Clone, Debug, Default)]
pub struct Pool {}
