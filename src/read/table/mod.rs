//! The runtime table: rows of a task's name or a pattern, and a duration.
//!
//! A task takes the row with its own name, else that of its DAG node, else the pattern or program
//! name that spells out the most letters.

mod duration;
mod layout;
mod patterns;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use duration::Notation;
use foldhash::HashSet;
use layout::Layout;
use patterns::Patterns;

use super::place::Place;
use crate::source::Source;
use crate::units::Seconds;
use crate::workflow::{Names, VertexId, Workflow, node_of_job};
use crate::{Error, Result};

const SUFFIX: &str = ".runtimes.csv";

/// Beyond this many, rows that match nothing are only counted.
const UNMATCHED_ROWS_SHOWN: usize = 5;

/// A runtime table, applied to one workflow.
#[derive(Clone, Debug)]
pub struct Table {
    /// For each vertex, the duration of its row, if it has one.
    pub runtimes: Vec<Option<Seconds>>,
    pub warnings: Vec<Error>,
}

/// The tables beside `files`, in their order. For `w.dag`: `w.dag.runtimes.csv`, `w.runtimes.csv`.
pub fn beside<'a>(files: impl IntoIterator<Item = &'a PathBuf>) -> Vec<PathBuf> {
    let stems = files.into_iter().flat_map(|file| [file.clone(), file.with_extension("")]);
    let mut seen = HashSet::default();
    let is_new = |table: &PathBuf| table.canonicalize().is_ok_and(|real| seen.insert(real));
    stems.map(|stem| super::with_suffix(&stem, SUFFIX)).filter(is_new).collect()
}

pub fn read(source: &Source, workflow: &Workflow) -> Result<Table> {
    let rows = Rows::read(source, workflow)?;
    let patterns = Patterns::new(&rows.names, |name| workflow.find(name).is_none());
    let mut used = vec![false; rows.list.len()];
    let runtimes = (0..).zip(workflow.vertices()).map(|(id, vertex)| {
        let row = best_row(workflow, id, &rows.names, &patterns, &mut used)?;
        let is_done_or_a_joint = !vertex.needs_host && vertex.runtime == Some(Seconds::ZERO);
        (!is_done_or_a_joint).then_some(rows.list[row as usize].seconds)
    });
    Ok(Table { runtimes: runtimes.collect(), warnings: rows.unmatched(&used, source) })
}

/// The row that a vertex takes. Every row that matches it is marked as used.
fn best_row(
    workflow: &Workflow,
    id: VertexId,
    names: &Names,
    patterns: &Patterns,
    used: &mut [bool],
) -> Option<u32> {
    let name = Some(workflow.name(id)).filter(|name| !name.is_empty())?;
    let mut best = None;
    let mut offer = |row: u32, rank: usize| {
        used[row as usize] = true;
        best = best.max(Some((rank, std::cmp::Reverse(row))));
    };
    for (distance, name) in [name].into_iter().chain(node_of_job(name)).enumerate() {
        names.find(name).into_iter().for_each(|row| offer(row, usize::MAX - distance));
        patterns.each_match(name, &mut offer);
    }
    let program = workflow.program(id).rsplit('/').next().unwrap_or_default();
    names.find(program).into_iter().for_each(|row| offer(row, program.len()));
    best.map(|(_, row)| row.0)
}

struct Row {
    seconds: Seconds,
    place: Place,
}

/// The rows, numbered as their names are.
#[derive(Default)]
struct Rows {
    names: Names,
    list: Vec<Row>,
}

impl Rows {
    fn read(source: &Source, workflow: &Workflow) -> Result<Self> {
        let names_a_task = |cell: &str| {
            workflow.find(cell).or_else(|| workflow.find(&format!("{cell}[0]"))).is_some()
        };
        let layout = Layout::find(source, names_a_task)?;
        let mut notation = Notation::new(layout.delimiter, layout.unit);
        for record in layout.rows(source) {
            notation.observe(layout.cells(&record).map_or("", |(_, duration)| duration));
        }
        let mut rows = Self::default();
        for record in layout.rows(source) {
            let added = layout.cells(&record).and_then(|(name, duration)| match duration {
                "" if !names_a_task(name) && !name.contains('*') => Ok(()),
                "" => Err(format!("{name:?} has no duration")),
                _ => rows.add(name, notation.seconds(duration)?, record.place),
            });
            added.map_err(|cause| record.place.error(source, cause))?;
        }
        if rows.list.is_empty() {
            let cause = "no row has a name and a duration, parted by a comma, semicolon or tab";
            return Err(Error::in_file(source.path(), cause));
        }
        Ok(rows)
    }

    fn add(&mut self, name: &str, seconds: Seconds, place: Place) -> Result<(), String> {
        if name.is_empty() {
            return Err("the row has no task name".into());
        }
        match self.names.intern(name.strip_suffix("[*]").unwrap_or(name)) {
            (_, true) => self.list.push(Row { seconds, place }),
            (row, false) if self.list[row as usize].seconds == seconds => {}
            _ => return Err(format!("an earlier row gives {name:?} another duration")),
        }
        Ok(())
    }

    fn unmatched(&self, used: &[bool], source: &Source) -> Vec<Error> {
        let mut rows = (0..).zip(&self.list).filter(|&(number, _)| !used[number as usize]);
        let warning = |(number, row): (u32, &Row)| {
            row.place.error(source, format!("{:?} matches no task", self.names.get(number)))
        };
        let mut warnings: Vec<_> = rows.by_ref().take(UNMATCHED_ROWS_SHOWN).map(warning).collect();
        if let more @ 1.. = rows.count() {
            warnings.push(Error::in_file(source.path(), format!("{more} more rows match no task")));
        }
        warnings
    }
}
