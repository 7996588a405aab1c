//! pegasus-mpi-cluster's `TASK` and `EDGE` records, and its rescue file.
//!
//! A task is named by its id. Its program is the transformation in the `#@` line before it, if
//! there is one, because Pegasus starts every task through the same wrapper.

use std::path::{Path, PathBuf};

use super::{Format, RawGraph, Submission};
use crate::source::Source;
use crate::units::Cores;
use crate::workflow::{BuildError, Builder, Vertex, VertexId};
use crate::{Error, Result};

/// What `pegasus-mpi-cluster` is started with.
#[derive(Clone, Debug, Default)]
pub struct Run {
    /// `--rescue`. By default it is `FILE.rescue`.
    pub rescue: Option<PathBuf>,
    /// `--skip-rescue`.
    pub skip_rescue: bool,
}

/// Whether the first record is a task.
pub(crate) fn is_pmc(source: &Source) -> bool {
    let mut keywords = source.lines().filter_map(|(_, line)| line.split_whitespace().next());
    keywords.find(|word| !word.starts_with('#')) == Some("TASK")
}

pub fn read(source: &Source, run: &Run) -> Result<Submission> {
    let mut records = Records::default();
    for (number, line) in source.lines() {
        records.take(number, line).map_err(|cause| source.error(number, cause))?;
    }
    let Records { mut builder, lines, mut edges, .. } = records;
    let rescue = run.rescue.clone().unwrap_or_else(|| super::with_suffix(source.path(), ".rescue"));
    if !run.skip_rescue && rescue.exists() {
        mark_finished(&mut builder, &rescue)?;
    }
    edges.sort_unstable();
    edges.dedup();
    let raw = RawGraph { nodes: lines.len() as u64, edges: edges.len() as u64 };
    let located = |why| match &why {
        BuildError::Cycle(cycle) => source.error(lines[cycle[0].0 as usize], why),
        _ => Error::in_file(source.path(), why),
    };
    for (parent, child) in edges {
        // A finished task waits for nothing, so it must pass on no dependency.
        if builder.vertex_mut(child).needs_host {
            builder.edge(parent, child).map_err(located)?;
        }
    }
    let workflow = builder.build().map_err(located)?;
    Ok(Submission {
        raw: Some(raw),
        directives: super::directives(source)?,
        ..Submission::of(source.path(), Format::Pmc, workflow)
    })
}

#[derive(Default)]
struct Records<'a> {
    builder: Builder,
    /// The line of each task.
    lines: Vec<u32>,
    edges: Vec<(VertexId, VertexId)>,
    transformation: Option<&'a str>,
}

impl<'a> Records<'a> {
    fn take(&mut self, number: u32, line: &'a str) -> Result<(), String> {
        if line.trim().contains('\r') {
            return Err("a line must end in LF or CRLF, not in CR alone".into());
        }
        let mut words = words(line);
        match words.next() {
            Some("TASK") => {
                self.task(words)?;
                self.lines.push(number);
            }
            Some("EDGE") => {
                let (Some(parent), Some(child), None) = (words.next(), words.next(), words.next())
                else {
                    return Err("EDGE needs one parent and one child".into());
                };
                self.edges
                    .push((declared(&self.builder, parent)?, declared(&self.builder, child)?));
            }
            Some("#@") => self.transformation = words.nth(1),
            Some(word) if !word.starts_with('#') => {
                return Err(format!("expected TASK or EDGE, found {word:?}"));
            }
            _ => {}
        }
        Ok(())
    }

    fn task(&mut self, mut words: impl Iterator<Item = &'a str>) -> Result<(), String> {
        let name = words.next().ok_or("TASK needs a name and a command")?;
        let mut vertex = Vertex::TASK;
        let executable = loop {
            let word = words.next().ok_or_else(|| format!("task {name:?} has no command"))?;
            if !word.starts_with('-') {
                break word;
            }
            apply_option(&mut vertex, word, words.next().unwrap_or(""))?;
        };
        vertex.program = self.builder.program(self.transformation.take().unwrap_or(executable));
        self.builder.add(name, vertex).map(drop).map_err(|why| why.to_string())
    }
}

fn declared(builder: &Builder, name: &str) -> Result<VertexId, String> {
    builder.find(name).ok_or_else(|| format!("no task {name:?} has been declared"))
}

fn apply_option(vertex: &mut Vertex, option: &str, value: &str) -> Result<(), String> {
    let invalid = |expected| format!("{option} needs {expected}, not {value:?}");
    let amount = || {
        let number = value.parse().ok().filter(|number: &f64| *number >= 0.0);
        number.map(|number| number.ceil() as u32).ok_or_else(|| invalid("a number of 0 or more"))
    };
    match option {
        "-m" | "--request-memory" => vertex.demand.memory_mib = amount()?,
        // A task of no CPUs still takes a worker.
        "-c" | "--request-cpus" => vertex.demand.cores = Cores(amount()?.max(1)),
        "-p" | "--priority" => {
            vertex.priority = value.parse().map_err(|_| invalid("a whole number"))?;
        }
        "-t" | "--tries" => _ = amount()?,
        "-f" | "--pipe-forward" | "-F" | "--file-forward" => {
            value.find('=').ok_or_else(|| invalid("NAME=PATH"))?;
        }
        _ => return Err(format!("{option} is not an option of TASK")),
    }
    Ok(())
}

/// Splits at white space outside quotes, and drops the quotes around a word.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let (mut quote, mut escaping) = (None, false);
        let end = text.find(|letter: char| {
            match letter {
                _ if escaping => escaping = false,
                '\\' => escaping = true,
                _ if quote == Some(letter) => quote = None,
                '"' | '\'' if quote.is_none() => quote = Some(letter),
                _ => return quote.is_none() && letter.is_whitespace(),
            }
            false
        });
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        text = rest;
        (!word.is_empty()).then(|| word.trim_matches(['"', '\'']))
    })
}

fn mark_finished(builder: &mut Builder, rescue: &Path) -> Result<()> {
    let rescue = Source::open(rescue)?;
    for (number, line) in rescue.lines() {
        let mut words = words(line);
        match (words.next(), words.next()) {
            (Some("DONE"), Some(name)) => {
                let task = declared(builder, name).map_err(|cause| rescue.error(number, cause))?;
                let vertex = builder.vertex_mut(task);
                *vertex = Vertex { program: vertex.program, ..Vertex::JOINT };
            }
            (Some(word), _) if !word.starts_with('#') => {
                return Err(rescue.error(number, "expected DONE and a task's name"));
            }
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workflow::Demand;

    const CHAIN: &str = "#@ 1 fit:2.0 ID1\nTASK a -m 9.1 --request-cpus 2 -p -5 /bin/wrap fit\n\
                         TASK b -f 'OUT=my file' ./sum -c 8\nEDGE a b\n";

    #[test]
    fn options_end_at_the_command() {
        let source = Source::from_text("w.dag", CHAIN);
        let workflow = read(&source, &Run::default()).unwrap().workflow.unwrap();
        assert_eq!(
            workflow.vertex(0).demand,
            Demand { cores: Cores(2), memory_mib: 10, disk_mib: 0 }
        );
        assert_eq!(workflow.vertex(0).priority, -5);
        assert_eq!(workflow.vertex(1).demand, Demand::ONE_CORE);
        assert_eq!([0, 1].map(|id| workflow.program(id)), ["fit:2.0", "./sum"]);
    }

    #[test]
    fn rescued_tasks_need_no_host_unless_the_rescue_file_is_skipped() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("w.dag.rescue"), "\nDONE a").unwrap();
        let source = Source::from_text(folder.path().join("w.dag"), CHAIN);
        let tasks = |skip_rescue| {
            let submission = read(&source, &Run { skip_rescue, rescue: None }).unwrap();
            submission.workflow.unwrap().task_count()
        };
        assert_eq!((tasks(false), tasks(true)), (1, 2));
    }

    #[test]
    fn faults_are_named_with_their_line() {
        for (line, cause) in [
            ("EDGE a z", "no task \"z\" has been declared"),
            ("TASK a x", "\"a\" is defined twice"),
            ("TASK c -m -1 x", "-m needs a number of 0 or more, not \"-1\""),
            ("TASK c -c 1", "task \"c\" has no command"),
            ("TASK c x\rTASK d x", "a line must end in LF or CRLF, not in CR alone"),
            ("task c x", "expected TASK or EDGE, found \"task\""),
        ] {
            let source = Source::from_text("w.dag", format!("{CHAIN}{line}"));
            let error = read(&source, &Run::default()).unwrap_err();
            assert_eq!((error.line(), error.cause()), (Some(5), cause));
        }
    }
}
