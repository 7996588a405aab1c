//! Moldable Slurm jobs: `#DAGFIT model=NAME` lets the search choose the nodes.
//!
//! [`propose`] searches, and runs in `sbatch`. Its [`Mold`] reaches slurmctld as untrusted input,
//! where [`Mold::accept`] checks it against the site by arithmetic alone.

mod accept;
mod propose;

pub(crate) use propose::{propose, strips_for};
use serde::{Deserialize, Serialize};

use crate::policy::Terms;
use crate::policy::selection::Broker;
use crate::select::Job;
use crate::select::broker::NoOffer;
use crate::select::broker::local::Venue;
use crate::site::Site;
use crate::units::{Nodes, Seconds, Slots, UnixTime};

/// The variable in a molded job's environment that holds its mapping.
pub(crate) const MAPPING_VARIABLE: &str = "DAGFIT_MAPPING";

/// One job at one site, as both halves see it.
#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    pub site: &'a Site,
    pub broker: &'a Broker,
    pub terms: &'a Terms,
    pub job: &'a Job<'a>,
    pub now: UnixTime,
}

/// The nodes that the search chose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mold {
    /// Empty at a site that describes no partitions.
    pub partition: String,
    pub parts: Vec<Part>,
    pub predicted: Seconds,
}

/// The nodes of one class, and their work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub class: String,
    pub nodes: Nodes,
    /// The rows that these nodes share. 0 for a workflow, whose runner hands out the work.
    pub rows: u64,
}

/// Why a job with a model keeps its own request.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum NoMold {
    /// The `#DAGFIT model` line is wrong.
    #[error("#DAGFIT model: {0}")]
    BadModel(String),
    #[error("the site's nodes or default partition are not described")]
    NoSite,
    #[error("the site description is stale or missing")]
    Stale,
    #[error("the job's own constraints tie it to its nodes")]
    Tied,
    #[error("a moldable job needs --nodes or --ntasks-per-node")]
    NoNodeCount,
    #[error("the partition cannot take the job: {0}")]
    Partition(NoOffer),
    #[error("no group of nodes holds the problem")]
    NothingFits,
    /// The mold does not match the site or the job.
    #[error("the nodes proposed do not match the site description")]
    Invalid,
}

impl<'a> Setting<'a> {
    /// The partitions that the job may be molded to, its own first.
    fn partitions(&self) -> Result<Vec<&'a str>, NoMold> {
        if self.site.is_stale(self.now) {
            return Err(NoMold::Stale);
        }
        if self.job.tied {
            return Err(NoMold::Tied);
        }
        if self.job.packed {
            return Err(NoMold::NoNodeCount);
        }
        let undivided = self.site.is_undivided() && !self.site.classes.is_empty();
        let names = if undivided { vec![""] } else { self.job.candidates(self.site, self.broker) };
        if names.is_empty() { Err(NoMold::NoSite) } else { Ok(names) }
    }

    /// `partition`, narrowed to the policy's bounds and to the classes that can be asked for.
    fn venue(&self, partition: &str) -> Result<Venue<'a>, NoMold> {
        let mut venue =
            Venue::partition(self.site, partition, self.job).map_err(NoMold::Partition)?;
        if let [only] = &mut venue.stock[..] {
            only.speed = only.speed.or(Some(1.0));
        } else {
            venue.stock.retain(|stock| stock.class.feature.is_some());
            // Where no speed is known, the classes are taken as equal.
            let unrated = venue.stock.iter().all(|stock| stock.speed.is_none());
            venue.stock.retain(|stock| unrated || stock.speed.is_some());
        }
        let (least, most) = venue.slots.into_inner();
        let (Terms { min_slots, max_slots, .. }, tasks) = (self.terms, self.job.tasks.0.max(1));
        let at_most = max_slots.map_or(most, |slots| most.min(Slots(slots.0 / tasks)));
        venue.slots = least.max(Slots(min_slots.0.div_ceil(tasks)))..=at_most;
        Ok(venue)
    }
}

#[cfg(test)]
mod tests;
