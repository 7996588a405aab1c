//! Critical-path priorities, in a table small enough to travel with every job.
//!
//! A job transform looks a job up by a key made from its node's name. Tasks that share a key share
//! a priority, so these are the priorities that the simulation must use too.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::workflow::{Names, Workflow, node_of_job};

/// The table is written to the schedd's log with each job, at about 25 bytes an entry.
const MAX_ENTRIES: usize = 256;

/// Bounds the table where names are long. Linux refuses an environment variable over 128 KiB.
const MAX_KEY_BYTES: usize = 128;

/// How much of a node's name its key keeps. Each run of other characters becomes one `_`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Grain {
    /// Letters and digits: `fit-12` becomes `fit_12`.
    Node,
    /// Letters only: `fit-12` becomes `fit_`.
    Kind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OrderTable {
    pub grain: Grain,
    /// Each key with its priority, from 1 up. Higher starts first.
    pub entries: Vec<(String, u32)>,
}

impl Grain {
    /// In lower case, since ClassAd attribute names ignore case.
    fn write_key(self, task: &str, key: &mut String) {
        key.clear();
        for byte in node_of_job(task).unwrap_or(task).bytes() {
            if byte.is_ascii_alphabetic() || (self == Self::Node && byte.is_ascii_digit()) {
                key.push(char::from(byte.to_ascii_lowercase()));
            } else if !key.ends_with('_') {
                key.push('_');
            }
        }
    }
}

impl OrderTable {
    /// The finest table that fits, and the priority that it gives each vertex. `None` if no table
    /// fits, or if it would tell no tasks apart.
    pub fn of(workflow: &Workflow, seconds: &[f64]) -> Option<(Self, Vec<f64>)> {
        let sorted = |grain| Some((grain, keys(workflow, grain)?));
        let (grain, (keys, key_of_task)) =
            [Grain::Node, Grain::Kind].into_iter().find_map(sorted)?;
        let count = *key_of_task.iter().max().filter(|&&last| last > 0)? as usize + 1;

        let levels = workflow.bottom_levels(seconds);
        let mut totals = vec![(0.0, 0.0); count];
        for (task, &key) in workflow.tasks().zip(&key_of_task) {
            let (sum, tasks) = &mut totals[key as usize];
            (*sum, *tasks) = (*sum + levels[task as usize], *tasks + 1.0);
        }
        let means: Vec<f64> = totals.iter().map(|(sum, tasks)| sum / tasks).collect();
        let place = |mean: &f64| 1 + means.iter().filter(|&other| other < mean).count() as u32;
        let places: Vec<u32> = means.iter().map(place).collect();

        let mut priorities = vec![0.0; seconds.len()];
        for (task, &key) in workflow.tasks().zip(&key_of_task) {
            priorities[task as usize] = places[key as usize].into();
        }
        let entries = (0..).zip(&places).map(|(key, &place)| (keys.get(key).to_owned(), place));
        let table = Self { grain, entries: entries.collect() };
        places.iter().any(|&place| place > 1).then_some((table, priorities))
    }
}

/// The distinct keys and each task's position among them, unless they are too many or too long.
fn keys(workflow: &Workflow, grain: Grain) -> Option<(Names, Vec<u32>)> {
    let (mut keys, mut key) = (Names::default(), String::new());
    let position = |task| {
        grain.write_key(workflow.name(task), &mut key);
        let position = keys.intern(&key).0;
        ((position as usize) < MAX_ENTRIES && key.len() <= MAX_KEY_BYTES).then_some(position)
    };
    let positions = workflow.tasks().map(position).collect::<Option<_>>()?;
    Some((keys, positions))
}

impl fmt::Display for OrderTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let unit = if self.grain == Grain::Node { "nodes" } else { "kinds" };
        write!(f, "longest path first, for {} {unit}", self.entries.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::{Builder, Vertex};

    fn table(tasks: impl IntoIterator<Item = (String, f64)>) -> Option<OrderTable> {
        let (mut builder, mut seconds) = (Builder::default(), Vec::new());
        for (name, runtime) in tasks {
            builder.add(&name, Vertex::TASK).unwrap();
            seconds.push(runtime);
        }
        OrderTable::of(&builder.build().unwrap(), &seconds).map(|(table, _)| table)
    }

    #[test]
    fn names_that_the_transform_cannot_tell_apart_share_a_priority() {
        let tasks = [("Fit-1[0]", 1.0), ("fité1", 9.0), ("fit_2", 6.0)];
        let table = table(tasks.map(|(name, seconds)| (name.into(), seconds))).unwrap();
        assert_eq!(table.entries, [("fit_1".into(), 1), ("fit_2".into(), 2)]);
    }

    #[test]
    fn a_large_dag_is_ordered_by_kind() {
        let tasks = (0..200).flat_map(|n| [(format!("long{n}"), 9.0), (format!("short{n}"), 1.0)]);
        let table = table(tasks).unwrap();
        assert_eq!(table.grain, Grain::Kind);
        assert_eq!(table.entries, [("long_".into(), 2), ("short_".into(), 1)]);
    }

    #[test]
    fn tasks_that_are_all_alike_need_no_table() {
        assert_eq!(table((0..9).map(|n| (format!("n{n}"), 1.0))), None);
    }
}
