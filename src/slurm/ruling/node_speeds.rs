//! The nodes that a job gets from an idle partition, at worst and at best.

use super::fit::Offer;
use crate::units::{Nodes, Slots};

/// Each speed with its nodes, in the order in which they were handed out.
pub(super) struct NodeSpeeds(pub Vec<(f64, Nodes)>);

impl NodeSpeeds {
    /// `None` if there are not so many.
    pub(super) fn slowest<'a>(
        wanted: Slots,
        offers: impl Iterator<Item = &'a Offer<'a>>,
    ) -> Option<Self> {
        let mut offers: Vec<_> = offers.collect();
        offers.sort_by(|a, b| a.speed.total_cmp(&b.speed));
        Self::first(wanted, &offers)
    }

    pub(super) fn fastest(wanted: Slots, offers: &[Offer<'_>]) -> Option<Self> {
        let mut offers: Vec<_> = offers.iter().collect();
        offers.sort_by(|a, b| b.speed.total_cmp(&a.speed));
        Self::first(wanted, &offers)
    }

    fn first(Slots(mut wanted): Slots, offers: &[&Offer<'_>]) -> Option<Self> {
        let mut nodes = Vec::new();
        for offer in offers {
            // A class that was not counted may hold the whole job.
            let taken = wanted.min(offer.class.nodes.map_or(u32::MAX, |_| offer.nodes.0));
            nodes.extend((taken > 0).then_some((offer.speed, Nodes(taken))));
            wanted -= taken;
        }
        (wanted == 0).then_some(Self(nodes))
    }

    pub(crate) fn mean_speed(&self) -> f64 {
        let total = |of: fn(f64) -> f64| -> f64 {
            self.0.iter().map(|&(speed, nodes)| f64::from(nodes.0) * of(speed)).sum()
        };
        total(|speed| speed) / total(|_| 1.0)
    }

    /// The least ratio of speeds, when the fastest node is paired with the fastest of `larger`, the
    /// second with its second, and so on. Both are draws of the slowest.
    ///
    /// A mean would not do: Work Queue runs a narrow stage on its fastest workers.
    pub(crate) fn worst_ratio_to(&self, larger: &Self) -> f64 {
        let ratio = |(rank, speed)| {
            let theirs = larger.ranked().take_while(|&(first, _)| first <= rank).last();
            theirs.map_or(1.0, |(_, theirs)| speed / theirs)
        };
        self.ranked().map(ratio).fold(f64::INFINITY, f64::min)
    }

    /// Each speed from the fastest down, after the number of nodes that come before it.
    fn ranked(&self) -> impl Iterator<Item = (u32, f64)> {
        self.0.iter().rev().scan(0, |before, &(speed, nodes)| {
            Some((std::mem::replace(before, *before + nodes.0), speed))
        })
    }
}
