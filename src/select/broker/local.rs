//! A local broker: what one partition or pool can offer a job.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::{NoOffer, Offer, Room, Run};
use crate::policy::selection::Broker;
use crate::select::Job;
use crate::site::{NodeClass, Partition, STORAGE, Site};
use crate::units::{Seconds, Slots};

/// A partition or pool, as one job sees it.
pub(crate) struct Venue<'a> {
    site: &'a Site,
    pub partition: Cow<'a, Partition>,
    /// The classes that fit the job. Never empty.
    pub stock: Vec<Stock<'a>>,
    pub slots: RangeInclusive<Slots>,
    pub time_limit: Option<Seconds>,
}

/// The machines of one class in a venue.
pub(crate) struct Stock<'a> {
    pub class: &'a NodeClass,
    pub speed: Option<f64>,
    pub nodes: u32,
    /// Those that are surely idle, if the load is known.
    pub idle_nodes: Option<u32>,
    slots_each: u32,
}

/// The places that `job` may go: Slurm's partitions, or at a site without any, its groups.
pub(crate) fn venues<'a>(
    site: &'a Site,
    broker: &'a Broker,
    job: &'a Job<'_>,
) -> Vec<(&'a str, Result<Venue<'a>, NoOffer>)> {
    if !site.is_undivided() {
        let candidates = job.candidates(site, broker).into_iter();
        return candidates.map(|name| (name, Venue::partition(site, name, job))).collect();
    }
    let mut groups: Vec<_> = site.classes.iter().map(NodeClass::group_name).collect();
    groups.sort_unstable();
    groups.dedup();
    let venue = |group: &'a str| {
        let held = |class: &NodeClass| class.nodes.filter(|_| class.group_name() == group);
        let venue = Venue::new(site, Cow::default(), job, |class| held(class).map_or(0, |n| n.0));
        (if group.is_empty() { "pool" } else { group }, venue)
    };
    groups.into_iter().map(venue).collect()
}

impl<'a> Venue<'a> {
    /// `name` may be anything at a site that describes no partitions.
    pub(crate) fn partition(site: &'a Site, name: &str, job: &Job<'_>) -> Result<Self, NoOffer> {
        let partition = match site.partition(name) {
            Some(found) if found.closed == Some(true) => return Err(NoOffer::Closed),
            Some(found) => Cow::Borrowed(found),
            None if site.classes_in(name).next().is_some() => Cow::default(),
            None => return Err(NoOffer::Unknown),
        };
        // A job with one place to go needs access to it anyway. Elsewhere it could be turned away.
        let only_place = match job.partitions {
            [] => partition.default == Some(true),
            listed => listed.len() == 1,
        };
        if partition.restricted == Some(true) && !only_place {
            return Err(NoOffer::Restricted);
        }
        Self::new(site, partition, job, |class| site.nodes_in(class, name).0)
    }

    fn new(
        site: &'a Site,
        partition: Cow<'a, Partition>,
        job: &Job<'_>,
        nodes_of: impl Fn(&NodeClass) -> u32,
    ) -> Result<Self, NoOffer> {
        let stock_of = |(class, speed): (&'a NodeClass, _)| {
            let nodes = nodes_of(class);
            let elsewhere = class.nodes.map_or(0, |all| all.0.saturating_sub(nodes));
            let idle_nodes =
                class.idle_nodes.map(|idle| idle.0.saturating_sub(elsewhere).min(nodes));
            Stock { class, speed, nodes, idle_nodes, slots_each: job.slots_on(class, &partition) }
        };
        let mut stock: Vec<_> = site.classes.iter().zip(site.speeds()).map(stock_of).collect();
        stock.retain(|stock| stock.nodes > 0 && stock.slots_each > 0);
        let per_node = stock.iter().map(|s| s.slots_each).min().ok_or(NoOffer::NoMachineFits)?;
        let (least, most) = job.allowed_slots(site, &partition, per_node).into_inner();
        let held = stock.iter().map(|stock| stock.nodes.saturating_mul(stock.slots_each));
        let slots = least..=most.min(Slots(held.fold(0, u32::saturating_add)));
        if slots.is_empty() {
            return Err(NoOffer::WrongSize);
        }
        let time_limit = job.time_limit_in(site, &partition).map_err(NoOffer::OverTimeLimit)?;
        Ok(Self { site, partition, stock, slots, time_limit })
    }

    /// The batch system may place the job on any machine that fits, so the bid counts on the
    /// slowest, the dearest and the worst connected.
    pub(crate) fn bid(
        &self,
        venue: &str,
        job: &Job<'_>,
        broker: &Broker,
        run: impl Fn(&Room<'_>) -> Option<Run>,
    ) -> Result<Offer, NoOffer> {
        let slowest = self.stock.iter().try_fold(f64::INFINITY, |low, s| Some(low.min(s.speed?)));
        let speed = slowest.ok_or(NoOffer::UnknownSpeed)?;
        let room = Room { venue, speed, slots: self.slots.clone(), time_limit: self.time_limit };
        let sane = |time: Seconds| time.0.is_finite() && time.0 >= 0.0;
        let run = run(&room).filter(|run| sane(run.expected) && sane(run.time_needed));
        let run = run.ok_or(NoOffer::UnknownRuntime)?;
        if !self.slots.contains(&run.slots) {
            return Err(NoOffer::WrongSize);
        }
        if let Some(limit) = self.time_limit.filter(|&limit| run.time_needed > limit) {
            return Err(NoOffer::OverTimeLimit(limit));
        }
        let price = self.worst(|class| job.slot_price(class, &self.partition));
        let starts_now = self.free_slots().is_some_and(|free| free >= f64::from(run.slots.0));
        Ok(Offer {
            slots: run.slots,
            wait: self.wait(starts_now, broker),
            delivery: self.delivery(job),
            run: run.expected,
            cost: price * f64::from(run.slots.0) * run.expected.0 / 3600.0,
        })
    }

    /// The paper's max(Tr, Tf).
    pub(crate) fn wait(&self, starts_now: bool, broker: &Broker) -> Seconds {
        let release = self.partition.queue_wait.filter(|_| !starts_now).unwrap_or_default();
        Seconds(release.0.max(broker.preparation.0))
    }

    /// The paper's S.
    pub(crate) fn delivery(&self, job: &Job<'_>) -> Seconds {
        let link = |class: &NodeClass| self.site.link(STORAGE, class.group_name());
        Seconds(
            self.worst(|class| link(class).map_or(0.0, |l| (job.data / l.bandwidth + l.latency).0)),
        )
    }

    /// The slots on idle machines, if the load is known.
    fn free_slots(&self) -> Option<f64> {
        let free =
            |stock: &Stock<'_>| Some(f64::from(stock.idle_nodes?) * f64::from(stock.slots_each));
        self.stock.iter().map(free).sum()
    }

    fn worst(&self, measure: impl Fn(&NodeClass) -> f64) -> f64 {
        self.stock.iter().map(|stock| measure(stock.class)).fold(0.0, f64::max)
    }
}
