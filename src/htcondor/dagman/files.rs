//! Everything that the readers ask of the file system.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use crate::limits::{MAX_FILE_BYTES, MAX_TASKS};
use crate::read::with_suffix;
use crate::source::Source;
use crate::units::Bytes;
use crate::{Error, Result};

/// How often DAG files may be entered. Splices that each name two more would otherwise take
/// exponential time without declaring a single node.
const MAX_OPENINGS: u32 = 100_000;

/// A larger script is most likely a compiled program.
const MAX_SCRIPT_BYTES: u64 = 64 << 10;

/// The default of `DAGMAN_MAX_RESCUE_NUM`.
const MAX_RESCUE_NUMBER: u32 = 100;

#[derive(Default)]
pub(super) struct Files<'a> {
    /// If set, the only files that exist.
    memory: Option<&'a [Source]>,
    shared: HashMap<PathBuf, Rc<Source>>,
    rescues: HashMap<PathBuf, Option<PathBuf>>,
    misses: u32,
    openings: u32,
    opened_bytes: u64,
}

impl<'a> Files<'a> {
    pub(crate) fn in_memory(sources: &'a [Source]) -> Self {
        Self { memory: Some(sources), ..Self::default() }
    }

    pub(super) fn open(&mut self, path: &Path) -> Result<Source> {
        let source = match self.memory {
            None => Source::open(path),
            Some(sources) => {
                find(sources, path).cloned().ok_or_else(|| Error::in_file(path, "no such file"))
            }
        };
        self.misses += u32::from(source.is_err());
        source
    }

    /// Opens a file that is likely to be wanted again.
    pub(crate) fn open_shared(&mut self, path: &Path) -> Result<Rc<Source>> {
        if let Some(source) = self.shared.get(path) {
            return Ok(source.clone());
        }
        let source = Rc::new(self.open(path)?);
        self.shared.insert(path.to_owned(), source.clone());
        Ok(source)
    }

    /// Opens a file only if it is small enough to be a script.
    pub(crate) fn open_script(&mut self, path: &Path) -> Option<Source> {
        (self.size(path)? <= MAX_SCRIPT_BYTES).then(|| self.open(path).ok())?
    }

    pub(super) fn exists(&self, path: &Path) -> bool {
        self.size(path).is_some()
    }

    fn size(&self, path: &Path) -> Option<u64> {
        match self.memory {
            None => path.metadata().ok().map(|metadata| metadata.len()),
            Some(sources) => find(sources, path).map(|source| source.text().len() as u64),
        }
    }

    /// How many files and patterns were asked for in vain.
    pub(super) fn misses(&self) -> u32 {
        self.misses
    }

    /// Accounts for one more pass over a DAG file.
    pub(super) fn enter(&mut self, source: &Source) -> Result<(), String> {
        self.openings += 1;
        self.opened_bytes += source.text().len() as u64;
        if self.openings > MAX_OPENINGS {
            Err(format!("more than the limit of {MAX_OPENINGS} splices, includes and sub-DAGs"))
        } else if self.opened_bytes > MAX_FILE_BYTES {
            Err(format!("the DAG files add up to more than the limit of {}", Bytes(MAX_FILE_BYTES)))
        } else {
            Ok(())
        }
    }

    /// Whether [`Files::enter`] has refused.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.openings > MAX_OPENINGS || self.opened_bytes > MAX_FILE_BYTES
    }

    /// The rescue file of `dag` with the highest number. Like DAGMan, this looks past gaps.
    pub(crate) fn newest_rescue(&mut self, dag: &Path) -> Option<PathBuf> {
        if let Some(known) = self.rescues.get(dag) {
            return known.clone();
        }
        let mut candidates = (1..=MAX_RESCUE_NUMBER).rev().map(|number| rescue_file(dag, number));
        let newest = candidates.find(|path| self.exists(path));
        self.rescues.insert(dag.to_owned(), newest.clone());
        newest
    }

    /// The names that a shell pattern matches, in order. A folder's name ends with a slash.
    pub(super) fn matching(&mut self, directory: &Path, pattern: &str) -> Vec<String> {
        let mut pattern = pattern.to_owned();
        // To glob(3), which HTCondor uses, `**` is no more than `*`.
        while pattern.contains("**") {
            pattern = pattern.replace("**", "*");
        }
        let base = glob::Pattern::escape(&directory.to_string_lossy());
        let pattern = Path::new(&base).join(pattern).to_string_lossy().into_owned();
        let name = |path: &Path, is_folder: bool| {
            let name = path.strip_prefix(directory).unwrap_or(path).to_string_lossy();
            format!("{name}{}", if is_folder { "/" } else { "" })
        };
        let options = glob::MatchOptions {
            case_sensitive: true,
            require_literal_separator: true,
            require_literal_leading_dot: true,
        };
        let names: Vec<String> = match (self.memory, glob::Pattern::new(&pattern)) {
            (_, Err(_)) => Vec::new(),
            (Some(sources), Ok(pattern)) => (sources.iter().map(Source::path))
                .filter(|path| pattern.matches_path_with(path, options))
                .map(|path| name(path, false))
                .collect(),
            // The crate's own handling of leading dots panics on names that are not UTF-8, and
            // drops hidden files even where the pattern asks for them.
            (None, Ok(_)) => (glob::glob(&pattern).into_iter().flatten().flatten())
                .filter(|path| !hides_behind_wildcard(path, Path::new(&pattern)))
                .take(MAX_TASKS + 1)
                .map(|path| name(&path, path.is_dir()))
                .collect(),
        };
        self.misses += u32::from(names.is_empty());
        names
    }

    /// A variable of this process, which inside DAGMan is the one that `$ENV()` will see.
    pub(super) fn environment(&self) -> fn(&str) -> Option<String> {
        if self.memory.is_some() { |_| None } else { |name| std::env::var(name).ok() }
    }
}

fn find<'a>(sources: &'a [Source], path: &Path) -> Option<&'a Source> {
    sources.iter().find(|source| source.path().as_os_str() == path)
}

/// Whether a part of `path` starts with a dot where the pattern's part does not.
fn hides_behind_wildcard(path: &Path, pattern: &Path) -> bool {
    let dotted = |part: &std::ffi::OsStr| part.as_encoded_bytes().starts_with(b".");
    path.iter().rev().zip(pattern.iter().rev()).any(|(part, asked)| dotted(part) && !dotted(asked))
}

pub(super) fn rescue_file(dag: &Path, number: u32) -> PathBuf {
    with_suffix(dag, &format!(".rescue{number:03}"))
}

/// The cause to give where a line names a file that cannot be read.
pub(super) fn unreadable(what: &str, error: &Error) -> String {
    format!("cannot read the {what} {}: {}", error.path().display(), error.cause())
}
