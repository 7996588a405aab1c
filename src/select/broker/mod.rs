//! Al-Ofeishat's hierarchy of brokers: each partition or pool bids, and one bid is picked.
//!
//! All of it is arithmetic on the site description, cheap enough for slurmctld.

mod central;
pub(crate) mod local;

use std::fmt;
use std::ops::RangeInclusive;

pub(crate) use central::Criterion;
use serde::Serialize;
use serde_json::json;

use super::Job;
use crate::policy::selection::Broker;
use crate::policy::{Goal, Terms};
use crate::site::Site;
use crate::units::{Seconds, Slots, UnixTime};

/// What a local broker can give a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Room<'a> {
    pub venue: &'a str,
    /// The speed of the slowest machine that the job could land on.
    pub speed: f64,
    pub slots: RangeInclusive<Slots>,
    pub time_limit: Option<Seconds>,
}

/// How a job would use a [`Room`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Run {
    pub slots: Slots,
    pub expected: Seconds,
    /// The time limit that the run needs, margin included.
    pub time_needed: Seconds,
}

/// A local broker's time and cost: the terms of the paper's equation 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offer {
    pub slots: Slots,
    /// The longer of the time to prepare the job and the wait for machines.
    pub wait: Seconds,
    pub delivery: Seconds,
    pub run: Seconds,
    pub cost: f64,
}

/// Why a local broker makes no offer.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum NoOffer {
    #[error("it is not in the site description")]
    Unknown,
    #[error("it starts no ordinary jobs")]
    Closed,
    #[error("it is not open to everyone")]
    Restricted,
    #[error("none of its machines fits the job")]
    NoMachineFits,
    #[error("the speed of some of its machines is not known")]
    UnknownSpeed,
    #[error("the job's time there cannot be predicted")]
    UnknownRuntime,
    #[error("the job's size is outside its limits")]
    WrongSize,
    #[error("the job needs more than the limit of {0}")]
    OverTimeLimit(Seconds),
    #[error("the job would be slowed more than the policy allows")]
    TooSlow,
}

/// One local broker's answer.
#[derive(Clone, Debug, PartialEq)]
pub struct Bid {
    /// A Slurm partition, or a group of machines in a pool.
    pub venue: String,
    pub offer: Result<Offer, NoOffer>,
}

/// All the bids for one job, and the outcome. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Auction {
    pub bids: Vec<Bid>,
    pub outcome: Result<Award, NoAward>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Award {
    pub venue: String,
    pub offer: Offer,
    pub goal: Goal,
    /// No bid met the deadline, so the fastest won.
    pub misses_deadline: bool,
}

/// Why the job stays where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoAward {
    #[error("no deadline or goal is set")]
    NoGoal,
    #[error("there is only one place to run")]
    NoChoice,
    #[error("the job's own constraints tie it to its machines")]
    Tied,
    #[error("the site description is stale or missing")]
    Stale,
    #[error("nobody bids")]
    NoOffers,
}

/// Collects a bid from each place that `job` may go, and picks one.
///
/// `run` says how the job would use a room, or `None` if that is not known. Its answer may rest on
/// an untrusted profile: it is checked against the room.
pub fn auction(
    site: &Site,
    broker: &Broker,
    terms: &Terms,
    job: &Job<'_>,
    now: UnixTime,
    run: impl Fn(&Room<'_>) -> Option<Run>,
) -> Auction {
    let venues = local::venues(site, broker, job);
    let bid = |(name, venue): (&str, Result<local::Venue<'_>, NoOffer>)| Bid {
        venue: name.to_owned(),
        offer: venue.and_then(|venue| venue.bid(name, job, broker, &run)),
    };
    let mut bids: Vec<_> = venues.into_iter().map(bid).collect();
    central::withdraw_too_slow(&mut bids, terms.max_user_slowdown);
    let outcome = match Criterion::of(terms, broker) {
        None => Err(NoAward::NoGoal),
        Some(_) if bids.len() < 2 => Err(NoAward::NoChoice),
        Some(_) if job.tied => Err(NoAward::Tied),
        Some(_) if site.is_stale(now) => Err(NoAward::Stale),
        Some(criterion) => criterion.award(&bids).ok_or(NoAward::NoOffers),
    };
    Auction { bids, outcome }
}

impl Offer {
    /// From submission until the results are back.
    pub(crate) fn turnaround(&self) -> Seconds {
        self.wait + self.delivery + self.run
    }
}

impl Serialize for Auction {
    /// The keys `bids` and `best_bid` of `dagfit plan --json`.
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bid = |Bid { venue, offer }: &Bid| match offer {
            Ok(offer) => json!({
                "bidder": venue,
                "size": offer.slots,
                "wait_seconds": offer.wait,
                "delivery_seconds": offer.delivery,
                "run_seconds": offer.run,
                "cost": offer.cost,
            }),
            Err(why) => json!({ "bidder": venue, "refusal": why.to_string() }),
        };
        let bids: Vec<_> = self.bids.iter().map(bid).collect();
        let best = self.outcome.as_ref().ok().map(|award| &award.venue);
        json!({ "bids": bids, "best_bid": best }).serialize(serializer)
    }
}

impl fmt::Display for Auction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = self.bids.iter().map(|bid| bid.venue.chars().count()).fold(6, usize::max);
        let row = |f: &mut fmt::Formatter<'_>, venue: &str, cells: [&dyn ToString; 6]| {
            write!(f, "{venue:width$}")?;
            cells.iter().try_for_each(|cell| write!(f, " {:>9}", cell.to_string()))?;
            writeln!(f)
        };
        row(f, "bidder", [&"size", &"wait", &"delivery", &"run", &"total", &"cost"])?;
        for Bid { venue, offer } in &self.bids {
            match offer {
                Ok(offer @ Offer { slots, wait, delivery, run, cost }) => {
                    let cost = format!("{cost:.3}");
                    row(f, venue, [slots, wait, delivery, run, &offer.turnaround(), &cost])?;
                }
                Err(why) => writeln!(f, "{venue:width$}   no bid: {why}")?,
            }
        }
        match &self.outcome {
            Ok(award) => write!(f, "{award}"),
            Err(why) => write!(f, "no bid is picked: {why}"),
        }
    }
}

impl fmt::Display for Award {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.goal {
            _ if self.misses_deadline => "the fastest, and no bid meets the deadline",
            Goal::Fastest => "the fastest",
            Goal::Cheapest => "the cheapest that is fast enough",
            Goal::FastestThenCheapest => "the cheapest of the fastest",
        };
        write!(f, "{} is {why}", self.venue)
    }
}

#[cfg(test)]
mod tests;
