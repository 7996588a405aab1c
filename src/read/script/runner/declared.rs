//! `#DAGFIT workflow=FILE`: the user vouches that the script runs these tasks on what it is given.

use std::path::Path;

use super::obstacle_at;
use crate::Result;
use crate::read::script::shell::{Call, Shell};
use crate::read::script::{is_script, read_tasklist};
use crate::read::{self, Format, Obstacle, ObstacleKind, Submission};
use crate::source::Source;

/// Reads the declared file. One that is in no known format is a list of one task a line.
pub fn read(path: &Path) -> Result<Submission> {
    if !path.exists() {
        let reason = format!("{} does not exist yet", path.display());
        let obstacle = Obstacle::new(ObstacleKind::UnknownCount, reason);
        return Ok(Submission::unknown(path, Format::Sbatch, obstacle));
    }
    let source = Source::open(path)?;
    // Reading it as a batch script could lead back here without end.
    if is_script(&source) {
        return read_tasklist(&source);
    }
    read::submission_from(&source).or_else(|error| match error.cause() {
        read::UNKNOWN_FORMAT => read_tasklist(&source),
        _ => Err(error),
    })
}

/// Watches for what could change the declared file before the unknown runner reads it.
#[derive(Default)]
pub struct Watch {
    /// The threat as it stood at the last call that may be the runner.
    threat: Option<(u32, String)>,
    has_launched: bool,
    is_named: bool,
}

impl Watch {
    /// The runner is the first step, or else the last program that is given the file by name.
    pub fn observe(&mut self, path: &Path, call: &Call, is_step: bool, shell: &mut Shell) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let names_it = call.words[1..].iter().any(|word| word.ends_with(&*name));
        if !self.has_launched && (is_step || names_it || !self.is_named) {
            self.threat = shell.disk().threat(path).map(|cause| (call.line, cause.to_owned()));
        } else if names_it && let Some(cause) = shell.disk().named_threat(path) {
            self.threat.get_or_insert((call.line, cause.to_owned()));
        }
        self.has_launched |= is_step;
        self.is_named |= names_it;
    }

    pub fn obstacle(self, script: &Path) -> Option<Obstacle> {
        let (line, cause) = self.threat?;
        let what = format!("{cause} could change the declared workflow before it is read");
        Some(obstacle_at(script, line, ObstacleKind::MayBeRewritten, what))
    }
}
