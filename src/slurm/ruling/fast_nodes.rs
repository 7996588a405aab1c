//! The fast nodes that a request reaches, and a smaller job may not.
//!
//! Slurm may hand out the slowest nodes first, so a job gets fast ones only once those run out.

use super::Case;
use super::fit::Offer;
use super::node_speeds::NodeSpeeds;
use crate::policy::Tolerance;
use crate::predict::Point;
use crate::site::Floor;
use crate::slurm::request::Layout;
use crate::units::Slots;

pub(super) struct FastNodes<'a> {
    tolerance: Tolerance,
    /// Each partition's classes, and what the request gets of them, where that is known.
    partitions: Vec<(Vec<Offer<'a>>, NodeSpeeds)>,
}

impl<'a> FastNodes<'a> {
    pub(super) fn of(case: Case<'a>, layout: &Layout, partitions: &[String]) -> Self {
        let drawn = |partition| {
            let offers = case.offers(layout, partition);
            let asked = NodeSpeeds::slowest(case.need(layout, partition).slots, offers.iter())?;
            let is_known = offers.iter().all(|o| o.is_rated) && !case.site.is_stale(case.now);
            is_known.then_some((offers, asked))
        };
        let each = partitions.chunks(1).chain(partitions.is_empty().then_some(partitions));
        Self { tolerance: case.terms.tolerance, partitions: each.filter_map(drawn).collect() }
    }

    /// Whether `point`, on so many `nodes` above `floor`, loses no more speed than it can afford.
    pub(super) fn is_kept(&self, point: &Point, nodes: Slots, floor: Option<&Floor<'_>>) -> bool {
        let is_above = |offer: &&Offer<'_>| floor.is_none_or(|f| f.classes.contains(&offer.class));
        let kept = |(offers, asked): &(Vec<Offer<'_>>, NodeSpeeds)| {
            let ours = NodeSpeeds::slowest(nodes, offers.iter().filter(is_above));
            ours.map_or(0.0, |ours| ours.worst_ratio_to(asked))
        };
        let kept = self.partitions.iter().map(kept).fold(1.0, f64::min);
        // A size that a trade or the model put beyond the slowdown answers for its nodes alone.
        let unslowed = Point { slowdown: 0.0, bad_slowdown: 0.0, ..*point };
        let point = if point.within(self.tolerance) { point } else { &unslowed };
        point.on_faster_nodes(kept).within(self.tolerance)
    }
}
