//! What the SPANK plugin tells slurmctld about a job.
//!
//! A profile is made with the user's rights, so the user can forge one. [`Profile::decode`] makes
//! sure that even a forged one is cheap to use, and can only lead to a valid request: a smaller
//! one, or one that the user could have had by declaring a model.

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::decide::Cause;
use crate::policy::Directives;
use crate::predict::{Forecast, Point};
use crate::request::layout::Layout;
use crate::select::mold::Mold;
use crate::site::{Partition, Qos};
use crate::units::{Bytes, Fraction, Nodes, Slots};

/// The profile's name among the variables that SPANK sends with a job.
pub const VARIABLE: &str = "DAGFIT_PROFILE";
/// The copy that `sbatch` also puts in the job's own environment.
pub const INHERITED_VARIABLE: &str = "SLURM_SPANK_DAGFIT_PROFILE";

const VERSION: u32 = 1;
/// A usual profile has under 1 KiB. `sbatch` cannot export a variable of over 128 KiB.
pub const MAX_BYTES: usize = 48 << 10;
/// The most of a user's text that reaches a log or a terminal.
const MAX_TEXT_CHARS: usize = 400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Profile {
    #[serde(skip_serializing_if = "is_default")]
    pub wishes: Directives,
    pub tasks: Option<u64>,
    #[serde(skip_serializing_if = "is_default")]
    pub veto: Option<Veto>,
    /// The request that the curves were simulated for.
    pub layout: Option<Layout>,
    /// The least size at which the runner works.
    pub at_least: Slots,
    pub curves: Vec<Curve>,
    #[serde(skip_serializing_if = "is_default")]
    pub pace: Option<Pace>,
    #[serde(skip_serializing_if = "is_default")]
    pub live: Minimums,
    /// The nodes that the job's own model chose. [`Mold::accept`] checks them.
    #[serde(skip_serializing_if = "is_default")]
    pub mold: Option<Mold>,
    /// The share of the workflow's past attempts that failed.
    #[serde(skip_serializing_if = "is_default")]
    pub failure: Fraction,
    /// What the workflow moves to and from storage.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Bytes,
}

/// The partitions and QOS that have a minimum, as slurmctld told `sbatch`. It cannot be asked from
/// inside job_submit, and a site need not have a description.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Minimums {
    pub partitions: Vec<Partition>,
    pub qos: Vec<Qos>,
}

/// Why the request must stay as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Veto {
    pub cause: Cause,
    pub reason: String,
    pub advice: Option<String>,
}

/// Time against size on nodes of one shape, at speed 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// The node classes of that shape. Empty if the class makes no difference.
    pub classes: Vec<String>,
    /// The share of the best size down to which the trained ladder takes fewer fast nodes before
    /// slower ones (Huang VII.5). Only under `predictor = "model"`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fewer_before_slower: Option<Fraction>,
    pub forecast: Forecast,
}

/// The nodes of several speeds that a job of some size is expected to get.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mix {
    pub slots: Slots,
    /// Each speed with its nodes, from the slowest up.
    pub nodes: Vec<(f64, Nodes)>,
}

/// The one speed at which the workflow would take as long as it does on `mix`, on average.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    pub mix: Mix,
    pub speed: f64,
}

/// Ties a profile to one script in one folder. It guards against mistakes, not against forgers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seal(u64);

impl Seal {
    pub fn of(script: &[u8], work_dir: &Path) -> Self {
        let mix = |hash: u64, word: u64| {
            (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
        };
        let absorb = |hash, bytes: &[u8]| {
            let (words, rest) = bytes.as_chunks();
            let words = words.iter().map(|&word| u64::from_le_bytes(word));
            words.chain(rest.iter().map(|&b| b.into())).chain([bytes.len() as u64]).fold(hash, mix)
        };
        let folders = work_dir.components().map(|folder| folder.as_os_str().as_encoded_bytes());
        Self(folders.chain([script]).fold(0, absorb))
    }
}

impl Veto {
    pub fn new(cause: Cause, reason: impl ToString) -> Self {
        Self { cause, reason: reason.to_string(), advice: None }
    }
}

impl From<Veto> for Profile {
    fn from(veto: Veto) -> Self {
        Self { veto: Some(veto), ..Self::default() }
    }
}

impl Profile {
    /// `VERSION SEAL JSON`, on one line.
    pub fn encode(mut self, seal: Seal) -> String {
        self.texts().for_each(tame);
        let json = serde_json::to_string(&self).unwrap_or_default();
        let text = format!("{VERSION} {:x} {json}", seal.0);
        if text.len() <= MAX_BYTES {
            return text;
        }
        Self::from(Veto::new(Cause::Fault, "the profile grew too large to send")).encode(seal)
    }

    /// Reads and checks the profile that came with the job of this `seal`.
    pub fn decode(bytes: &[u8], seal: Seal) -> Result<Self, Veto> {
        let refuse = |why: &str| Veto::new(Cause::BadInput, format!("the profile {why}"));
        if bytes.len() > MAX_BYTES {
            return Err(refuse("is too large"));
        }
        let mut parts = str::from_utf8(bytes).unwrap_or_default().splitn(3, ' ');
        match parts.next().and_then(|version| version.parse().ok()) {
            Some(VERSION) => {}
            Some(other) => return Err(refuse(&format!("has version {other}, not {VERSION}"))),
            None => return Err(refuse("is damaged")),
        }
        let sealed = parts.next().and_then(|hex| u64::from_str_radix(hex, 16).ok());
        let parsed = serde_json::from_str::<Self>(parts.next().unwrap_or_default());
        let mut profile = parsed.map_err(|_| refuse("is damaged"))?;
        // A planner that failed may never have learnt the folder.
        if sealed != Some(seal.0) && profile.veto.is_none() {
            return Err(refuse("was made for another script or folder"));
        }
        if !profile.curves.iter().all(|curve| profile.admits(&curve.forecast)) {
            return Err(refuse("holds an impossible curve"));
        }
        profile.texts().for_each(tame);
        Ok(profile)
    }

    fn admits(&self, forecast: &Forecast) -> bool {
        let Some(layout) = self.layout else { return false };
        let is_size = |point: &Point| {
            (1..=layout.tasks.0).contains(&point.slots.0)
                && point.slots.0.checked_rem(layout.step().0) == Some(0)
        };
        forecast.baseline.slots == layout.tasks
            && forecast.points.iter().all(is_size)
            && forecast.points.is_sorted_by(|a, b| a.slots < b.slots)
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let veto = self.veto.iter_mut().flat_map(|v| v.advice.iter_mut().chain([&mut v.reason]));
        let evidence = self.curves.iter_mut().map(|curve| &mut curve.forecast.evidence);
        let model = self.wishes.model.iter_mut().map(|model| &mut model.name);
        veto.chain(evidence).chain(model)
    }
}

/// Makes a user's text short, and safe for a log or a terminal.
pub fn tame(text: &mut String) {
    if text.len() > MAX_TEXT_CHARS || text.contains(char::is_control) {
        let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
        *text = text.chars().take(MAX_TEXT_CHARS).map(printable).collect();
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
