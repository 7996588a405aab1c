//! What the declarative formats share: tasks, the files that they use, and dependencies by name.

use crate::source::Source;
use crate::units::{Bytes, Seconds};
use crate::workflow::{BuildError, Builder, Demand, Names, Vertex, VertexId};
use crate::{Error, Result};

use super::{Format, Submission};

/// Where something stands in its file. Lines are counted only when a message needs one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Offset(usize),
    Unknown,
}

impl Place {
    /// The place of `part`, if it is a slice of the source's text.
    pub fn of(part: &str, source: &Source) -> Self {
        let offset = part.as_ptr().addr().wrapping_sub(source.text().as_ptr().addr());
        if offset <= source.text().len() { Self::Offset(offset) } else { Self::Unknown }
    }

    pub fn error(self, source: &Source, cause: impl ToString) -> Error {
        match self {
            Self::Offset(offset) => source.error(source.line_at(offset), cause),
            Self::Unknown => Error::in_file(source.path(), cause),
        }
    }
}

/// A flaw that may recur on every task, and so is reported once, with a count.
#[derive(Default)]
pub(super) struct Tally {
    count: usize,
    first: Option<Place>,
}

impl Tally {
    pub fn note(&mut self, place: Place) {
        self.count += 1;
        self.first.get_or_insert(place);
    }

    /// Reads "3 tasks have no runtime, the first here", for `("task", "no runtime")`.
    fn warning(&self, source: &Source, noun: &str, flaw: &str) -> Option<Error> {
        let cause = match self.count {
            1 => format!("1 {noun} has {flaw}"),
            count => format!("{count} {noun}s have {flaw}; this is the first"),
        };
        self.first.map(|place| place.error(source, cause))
    }
}

/// A task as its file describes it.
pub(super) struct Task<'a> {
    pub name: &'a str,
    pub place: Place,
    pub program: &'a str,
    pub seconds: Option<f64>,
    pub demand: Demand,
    pub priority: i32,
}

impl<'a> Task<'a> {
    pub fn new(name: &'a str, place: Place) -> Self {
        Self { name, place, program: "", seconds: None, demand: Demand::ONE_CORE, priority: 0 }
    }
}

/// A dependency whose ends may not have been declared yet.
struct Link {
    ends: [u32; 2],
    place: Place,
}

/// A workflow under construction. An edge weighs the files that its parent writes and its child
/// reads.
pub(super) struct Draft<'s> {
    source: &'s Source,
    builder: Builder,
    places: Vec<Place>,
    link_ends: Names,
    links: Vec<Link>,
    files: Names,
    sizes: Vec<Bytes>,
    /// `(reader, file)`.
    reads: Vec<(VertexId, u32)>,
    /// `(file, writer)`.
    writes: Vec<(u32, VertexId)>,
    missing_runtimes: Tally,
    negative_runtimes: Tally,
    negative_sizes: Tally,
}

impl<'s> Draft<'s> {
    pub fn new(source: &'s Source) -> Self {
        Self {
            source,
            builder: Builder::new(),
            places: Vec::new(),
            link_ends: Names::default(),
            links: Vec::new(),
            files: Names::default(),
            sizes: Vec::new(),
            reads: Vec::new(),
            writes: Vec::new(),
            missing_runtimes: Tally::default(),
            negative_runtimes: Tally::default(),
            negative_sizes: Tally::default(),
        }
    }

    pub fn task(&mut self, task: Task<'_>) -> Result<VertexId> {
        let Task { name, place, program, seconds, demand, priority } = task;
        if name.is_empty() {
            return Err(place.error(self.source, "a task has no name"));
        }
        match seconds {
            None => self.missing_runtimes.note(place),
            Some(seconds) if seconds < 0.0 => self.negative_runtimes.note(place),
            Some(_) => {}
        }
        let runtime = seconds.map(|seconds| Seconds(seconds.max(0.0)));
        let program = self.builder.program(program);
        let vertex = Vertex { runtime, demand, priority, program, ..Vertex::TASK };
        let id = self.builder.add(name, vertex).map_err(|why| place.error(self.source, why))?;
        self.places.push(place);
        Ok(id)
    }

    pub fn link(&mut self, parent: &str, child: &str, place: Place) {
        let ends = [parent, child].map(|name| self.link_ends.intern(name).0);
        self.links.push(Link { ends, place });
    }

    fn file(&mut self, name: &str) -> u32 {
        let (file, new) = self.files.intern(name);
        if new {
            self.sizes.push(Bytes(0));
        }
        file
    }

    /// Gives a file its size. Of several, the largest counts.
    pub fn size(&mut self, name: &str, bytes: f64, place: Place) {
        if bytes < 0.0 {
            self.negative_sizes.note(place);
        }
        let file = self.file(name) as usize;
        self.sizes[file] = self.sizes[file].max(Bytes(bytes as u64));
    }

    pub fn reads(&mut self, task: VertexId, file: &str) {
        let file = self.file(file);
        self.reads.push((task, file));
    }

    pub fn writes(&mut self, task: VertexId, file: &str) {
        let file = self.file(file);
        self.writes.push((file, task));
    }

    pub fn finish(mut self, format: Format) -> Result<Submission> {
        let source = self.source;
        let edges = self.resolved_links()?;
        let sizes = self.edge_sizes(&edges);
        let in_file = |why| Error::in_file(source.path(), why);
        for ((child, parent), bytes) in edges.into_iter().zip(sizes) {
            self.builder.transfer(parent, child, bytes).map_err(in_file)?;
        }
        let workflow = self.builder.build().map_err(|why| match &why {
            BuildError::Cycle(cycle) => self.places[cycle[0].0 as usize].error(source, why),
            _ => in_file(why),
        })?;
        let warnings = [
            self.missing_runtimes.warning(source, "task", "no runtime"),
            self.negative_runtimes.warning(source, "task", "a negative runtime, taken as 0"),
            self.negative_sizes.warning(source, "file", "a negative size, taken as 0"),
        ];
        let warnings = warnings.into_iter().flatten().collect();
        Ok(Submission { warnings, ..Submission::of(source.path(), format, workflow) })
    }

    /// The edges as `(child, parent)`, sorted and without repeats.
    fn resolved_links(&self) -> Result<Vec<(VertexId, VertexId)>> {
        let names = (0..self.link_ends.len() as u32).map(|end| self.link_ends.get(end));
        let tasks: Vec<_> = names.map(|name| self.builder.find(name)).collect();
        let mut edges = Vec::with_capacity(self.links.len());
        for &Link { ends: [parent, child], place } in &self.links {
            let task = |end: u32| {
                tasks[end as usize].ok_or_else(|| {
                    let name = self.link_ends.get(end);
                    place.error(
                        self.source,
                        format!("a dependency names {name:?}, which is no task"),
                    )
                })
            };
            edges.push((task(child)?, task(parent)?));
        }
        edges.sort_unstable();
        edges.dedup();
        Ok(edges)
    }

    fn edge_sizes(&mut self, edges: &[(VertexId, VertexId)]) -> Vec<Bytes> {
        for uses in [&mut self.reads, &mut self.writes] {
            uses.sort_unstable();
            uses.dedup();
        }
        let mut sizes = vec![Bytes(0); edges.len()];
        for &(child, file) in &self.reads {
            let (parents, writers) = (run_of(edges, child), run_of(&self.writes, file));
            let add = |edge: usize| {
                sizes[edge].0 = sizes[edge].0.saturating_add(self.sizes[file as usize].0);
            };
            // Every task may write a file of one name, so the shorter list is the one walked.
            if writers.len() < parents.len() {
                let edge = |at: usize| edges.binary_search(&(child, self.writes[at].1)).ok();
                writers.filter_map(edge).for_each(add);
            } else {
                let wrote = |&at: &usize| self.writes.binary_search(&(file, edges[at].1)).is_ok();
                parents.filter(wrote).for_each(add);
            }
        }
        sizes
    }
}

/// The positions of the sorted pairs that start with `key`.
fn run_of(pairs: &[(u32, u32)], key: u32) -> std::ops::Range<usize> {
    pairs.partition_point(|pair| pair.0 < key)..pairs.partition_point(|pair| pair.0 <= key)
}
