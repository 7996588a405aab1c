//! The folder of finished observations, through which training resumes and shards merge.

use std::path::{Path, PathBuf};
use std::{fs, io, process};

use dagfit::source::Source;
use dagfit::{Error, Result};
use serde::{Deserialize, Serialize};

use super::observe::{Observation, Settings};
use crate::huang::curve::Shape;

/// Goes up whenever the same settings would give other observations.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Part<T> {
    version: u32,
    command: String,
    observation: T,
}

pub(super) struct Parts<'a> {
    pub folder: &'a Path,
    pub settings: &'a Settings,
}

impl Parts<'_> {
    pub fn path(&self, Shape { tasks, parallelism, regularity }: Shape) -> PathBuf {
        self.folder.join(format!("part-{tasks}-{parallelism}-{regularity}.json"))
    }

    /// `None` if the part has not been made yet.
    pub fn load(&self, shape: Shape) -> Result<Option<Observation>> {
        let path = self.path(shape);
        if !path.exists() {
            return Ok(None);
        }
        let refuse =
            |why: &str| Error::in_file(&path, format!("{why}; delete it to train it anew"));
        let source = Source::open(&path)?;
        let damaged = |error: Error| refuse(&format!("damaged: {}", error.cause()));
        let head: Part<serde::de::IgnoredAny> = source.json().map_err(damaged)?;
        if head.version != VERSION {
            return Err(refuse("made by another release of dagfit"));
        }
        if head.command != self.settings.command() {
            return Err(refuse(&format!("made by `{}`, with other settings", head.command)));
        }
        let Part { observation, .. } = source.json().map_err(damaged)?;
        if !self.settings.is_complete(shape, &observation) {
            return Err(refuse("damaged: it lacks curves"));
        }
        Ok(Some(observation))
    }

    pub fn store(&self, observation: &Observation) -> Result<()> {
        let path = self.path(observation.shape);
        let part = Part { version: VERSION, command: self.settings.command(), observation };
        let text = serde_json::to_string(&part).map_err(io::Error::from);
        text.and_then(|text| write_whole(&path, &text)).map_err(|why| Error::in_file(&path, why))
    }
}

/// Writes a file so that neither a reader nor an interrupted run ever sees half of it.
pub fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(format!(".{}.tmp", process::id()));
    let written = fs::write(&draft, text).and_then(|()| fs::rename(&draft, path));
    written.inspect_err(|_| _ = fs::remove_file(&draft))
}
