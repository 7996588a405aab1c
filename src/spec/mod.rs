//! The generic resource specification (Huang VII.1), and its translations.

mod classad;
mod gangmatch;
mod ladder;
mod requirement;
mod sbatch;
mod submit;
mod sword;
#[cfg(test)]
mod tests;
mod vgdl;

pub use ladder::Ladder;
pub use requirement::Requirement;

use crate::decide::{Change, Decision, Field};
use crate::formats::Input;
use crate::read::Submission;
use crate::slurm::request::{Layout, SlurmRequest};
use crate::units::{Bytes, Cores, Seconds, Slots};
use crate::workflow::Demand;

/// The most latency between two hosts. VII.1 picks it to be no obstacle.
const MAX_LATENCY: Seconds = Seconds(0.1);

/// The most load on a host that counts as dedicated. It leaves room for daemons (VII.3.1).
const MAX_LOAD: f64 = 0.02;

/// The languages that a specification can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Submit,
    Sbatch,
    Gangmatch,
    Sword,
    Vgdl,
}

/// A collection of like hosts, fully connected at [`Bandwidth::REFERENCE`].
///
/// [`Bandwidth::REFERENCE`]: crate::units::Bandwidth::REFERENCE
#[derive(Clone, Debug, PartialEq)]
pub struct Specification<'a> {
    pub application: &'a Application,
    /// The size to ask for.
    pub hosts: Slots,
    /// The plan's size. A language that has ranges asks for up to this many.
    pub best_hosts: Slots,
    pub floor: Floor,
}

/// The least speed of a host, in the terms that the language can select by.
#[derive(Clone, Debug, PartialEq)]
pub enum Floor {
    Any,
    ClockGhz(f64),
    Mips(u32),
    /// Slurm features that the job waits for.
    Required(String),
    /// Slurm features that the job does without if their nodes are busy.
    Preferred(String),
}

/// What the workflow itself needs of every host.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Application {
    /// The workflow's file name.
    pub name: String,
    pub owner: String,
    pub cores: Cores,
    pub memory: Option<Bytes>,
    pub requirements: Vec<Requirement>,
    /// The `requirements` that all the jobs of a DAG or submit file share.
    pub classad_requirements: Option<String>,
    /// The request of a batch script.
    pub slurm: Option<SlurmRequest>,
}

/// A specification in one language.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Translation {
    pub text: String,
    /// What the application needs and the language cannot say.
    pub left_out: Vec<String>,
}

impl Application {
    /// Every host is sized for the largest task, so that any task can run on any of them.
    pub fn of(input: &Input, owner: &str, requirements: Vec<Requirement>) -> Self {
        let submission = input.submission();
        let mut application = Self {
            name: submission.path.file_name().unwrap_or_default().to_string_lossy().into(),
            owner: owner.into(),
            cores: Cores(1),
            requirements,
            ..Self::default()
        };
        if let Some(workflow) = &submission.workflow {
            workflow.tasks().for_each(|task| application.make_room(workflow.vertex(task).demand));
        }
        match input {
            Input::Plain(_) => {}
            Input::Htcondor(dag) => {
                application.classad_requirements.clone_from(&dag.facts.requirements)
            }
            Input::Slurm(job) => application.take_shape_of(&job.request),
        }
        application
    }

    /// Takes in what a plan changes in a batch script's request, other than its size and speed.
    pub fn follow(&mut self, decision: &Decision) {
        let Some(request) = &mut self.slurm else { return };
        for Change { field, after, .. } in &decision.changes {
            match field {
                Field::Partition => request.partitions = vec![after.clone()],
                Field::Array => request.array = Some(after.clone()),
                _ => {}
            }
        }
    }

    /// The hosts to ask for. A batch script that may not be resized keeps its own count, as does
    /// each job of an array.
    pub fn size(&self, submission: &Submission, decision: &Decision) -> Option<Slots> {
        let Some(request) = &self.slurm else { return decision.slots };
        let planned =
            decision.slots.filter(|_| submission.leave_reason.is_none() && request.array.is_none());
        planned.or_else(|| Some(Layout::of(request)?.tasks))
    }

    fn make_room(&mut self, demand: Demand) {
        if demand.cores != Demand::WHOLE_HOST.cores {
            self.cores = self.cores.max(demand.cores);
        }
        let memory = Some(Bytes::from_mebibytes(demand.memory_mib.into()));
        self.memory = self.memory.max(memory.filter(|memory| memory.0 > 0));
    }

    /// A batch script's host is one Slurm task, whatever its runner packs into that.
    fn take_shape_of(&mut self, request: &SlurmRequest) {
        if let Some(layout) = Layout::of(request) {
            let sharers = layout.fullest_node().unwrap_or(Slots(1));
            let of_node = layout.memory_of(sharers, request);
            self.cores = layout.cpus_per_task;
            self.memory =
                of_node.map(|memory| Bytes(memory.0 / u64::from(sharers.0))).or(self.memory);
        }
        self.slurm = Some(request.clone());
    }

    /// The user's own expressions, which only their own batch system understands.
    fn foreign_to(&self, language: Language) -> Vec<String> {
        let takes_classads = matches!(language, Language::Submit | Language::Gangmatch);
        let classad = self.classad_requirements.as_ref().filter(|_| !takes_classads);
        let constraint = self.constraint().filter(|_| language != Language::Sbatch);
        let classad = classad.map(|text| format!("requirements = {text}"));
        classad.into_iter().chain(constraint.map(|text| format!("--constraint={text}"))).collect()
    }

    fn constraint(&self) -> Option<&str> {
        self.slurm.as_ref()?.constraint.as_deref()
    }
}

impl Specification<'_> {
    pub fn translate(&self, language: Language) -> Translation {
        let mut left_out = self.application.foreign_to(language);
        let text = match language {
            Language::Submit => submit::write(self, &mut left_out),
            Language::Sbatch => sbatch::write(self, &mut left_out),
            Language::Gangmatch => gangmatch::write(self, &mut left_out),
            Language::Sword => sword::write(self),
            Language::Vgdl => vgdl::write(self),
        };
        Translation { text, left_out }
    }
}
