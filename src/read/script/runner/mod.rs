//! The recognisers: one for each program that spreads many tasks over an allocation.

mod claim;
pub mod declared;
pub mod disbatch;
pub mod launcher;
pub mod makeflow;
pub mod makeflow_build;
pub mod parallel;
pub mod pmc;
mod spreading;
pub mod srun_loop;
pub mod step;
mod threads;

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::options::Options;
use super::shell::{Call, Shell, marks};
use crate::Error;
use crate::read::{Format, Obstacle, ObstacleKind, Submission, Target};
use crate::request::slurm::{Farm, SlurmRequest};
use crate::source::Source;
use crate::units::Cores;

/// Why a recogniser stops early: the tasks cannot be counted, or a file is malformed.
pub enum Halt {
    Obstacle(Obstacle),
    Error(Error),
}

impl From<Obstacle> for Halt {
    fn from(obstacle: Obstacle) -> Self {
        Self::Obstacle(obstacle)
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

/// A runner's tasks, and how it fills the allocation if that is understood.
pub struct Found {
    pub submission: Submission,
    /// It is given beside an obstacle too where it can be, so that a size can be advised.
    pub farm: Option<Farm>,
    /// The first [`ObstacleKind::Rigid`] obstacle. It stands even if the user declares the tasks.
    pub rigid: Option<Obstacle>,
}

impl Found {
    pub fn new(submission: Submission, farm: Result<Farm, Obstacle>) -> Self {
        let mut found =
            Self { farm: farm.as_ref().ok().copied(), ..Self::without_farm(submission) };
        found.object(farm.err());
        found
    }

    pub fn without_farm(submission: Submission) -> Self {
        Self { submission, farm: None, rigid: None }
    }

    pub fn unknown(script: &Path, obstacle: Obstacle) -> Self {
        Self::without_farm(Submission::unknown(script, Format::Sbatch, obstacle))
    }

    /// Keeps the first obstacle.
    pub fn object(&mut self, obstacle: Option<Obstacle>) {
        let rigid = obstacle.clone().filter(|obstacle| obstacle.kind == ObstacleKind::Rigid);
        self.rigid = self.rigid.take().or(rigid);
        self.submission.obstacle = self.submission.obstacle.take().or(obstacle);
    }

    pub fn into_submission(self, request: SlurmRequest) -> Submission {
        let target = Target::Slurm { request: Box::new(request), farm: self.farm };
        Submission { format: Format::Sbatch, target, ..self.submission }
    }
}

/// One call in a script, with all that a recogniser may ask about it.
pub struct Scene<'a> {
    pub script: &'a Path,
    pub request: &'a SlurmRequest,
    /// sbatch's options.
    pub header: &'a Options<'a>,
    /// `PATH` as the job gets it, before the script changes it.
    pub inherited_path: &'a str,
    pub shell: &'a mut Shell,
    pub call: &'a Call,
    /// The first reason to doubt that a file which was counted will be the same when it is used.
    pub doubt: Option<Obstacle>,
    /// The scripts that have been looked into, so that a loop reads each once.
    pub inspected: &'a mut HashSet<PathBuf>,
    /// The most threads that a command seen in this call asks for.
    pub threads: Cores,
}

impl Scene<'_> {
    pub fn obstacle(&self, kind: ObstacleKind, what: impl AsRef<str>) -> Obstacle {
        obstacle_at(self.script, self.call.line, kind, what)
    }

    pub fn not_understood(&self, what: impl AsRef<str>) -> Obstacle {
        self.obstacle(ObstacleKind::NotUnderstood, what)
    }

    /// For a list that holds a value which exists only at run time.
    pub fn uncountable(&self, what: &str) -> Obstacle {
        let what = format!("{what} cannot be counted before the job runs");
        let obstacle = match self.shell.stale() {
            Some(why) => self.obstacle(ObstacleKind::MayBeRewritten, format!("{what}: {why}")),
            None => self.obstacle(ObstacleKind::UnknownCount, what),
        };
        obstacle.advising("write the list to a file before you submit, and read it from there")
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.shell.variables().value(name).filter(|value| !value.is_empty())
    }

    pub fn resolve(&self, name: &str) -> Option<PathBuf> {
        self.shell.variables().resolve(name)
    }

    /// Shows `look` each call of a command line that this call hands to a new shell.
    pub fn within<T>(
        &mut self,
        command: &str,
        mut look: impl FnMut(&mut Scene) -> T,
    ) -> Result<Vec<T>, Obstacle> {
        let Self { script, request, header, inherited_path, .. } = *self;
        let (inspected, most) = (&mut *self.inspected, &mut self.threads);
        let seen = self.shell.calls_in(command, self.call.line, |shell, call| {
            let (call, doubt, threads) = (&call, None, *most);
            let mut inner = Scene {
                script,
                request,
                header,
                inherited_path,
                shell,
                call,
                doubt,
                inspected,
                threads,
            };
            let seen = look(&mut inner);
            *most = inner.most_threads();
            seen
        });
        seen.map_err(|(_, cause)| self.not_understood(cause))
    }

    /// Opens a file that the count depends on.
    pub fn open(&mut self, name: &str) -> Result<Source, Halt> {
        let Some(path) = self.resolve(name) else {
            let what =
                format!("the path of `{}` is known only once the job runs", marks::shown(name));
            return Err(self.obstacle(ObstacleKind::UnknownCount, what).into());
        };
        self.open_path(&path)
    }

    pub fn open_path(&mut self, path: &Path) -> Result<Source, Halt> {
        if !path.is_file() {
            let state = if path.exists() { "is not a regular file" } else { "does not exist yet" };
            let what = format!("{} {state}", path.display());
            return Err(self.obstacle(ObstacleKind::UnknownCount, what).into());
        }
        if let Some(cause) = self.shell.disk().threat(path).map(str::to_owned) {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let what = format!("{cause} could change {name} before it is read");
            let advice = format!("prepare {name} before you submit, and start the runner first");
            let obstacle = self.obstacle(ObstacleKind::MayBeRewritten, what).advising(advice);
            self.doubt.get_or_insert(obstacle);
        }
        Ok(Source::open(path)?)
    }

    /// Lets a recogniser go on to the farm although it could not count the tasks.
    pub fn counted(&mut self, tasks: Result<Submission, Halt>) -> Result<Submission, Error> {
        let obstacle = match tasks {
            Ok(submission) => return Ok(submission),
            Err(Halt::Obstacle(obstacle)) => obstacle,
            // The file on disk may be a leftover that the job replaces.
            Err(Halt::Error(error)) => self.doubt.take().ok_or(error)?,
        };
        Ok(Submission::unknown(self.script, Format::Sbatch, obstacle))
    }

    /// Whether the script itself removes or replaces `path` before this call.
    pub fn discards(&mut self, path: &Path) -> bool {
        self.shell.disk().named_threat(path).is_some()
    }
}

pub fn obstacle_at(
    script: &Path,
    line: u32,
    kind: ObstacleKind,
    what: impl AsRef<str>,
) -> Obstacle {
    Obstacle::new(kind, format!("{}:{line}: {}", script.display(), what.as_ref()))
}
