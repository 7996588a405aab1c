//! The time of a job that gets nodes of several speeds.
//!
//! Its size and its limits are settled for the slowest of them. Only the expected time gains from
//! the faster ones, by as much as `sbatch` found when it simulated that very mix.

use super::Case;
use super::fit::{Fit, Offer};
use super::node_speeds::NodeSpeeds;
use crate::slurm::profile::NodeMix;
use crate::slurm::request::Layout;

impl Case<'_> {
    /// The nodes of `fit` if the slowest come first. `None` if they are alike, or not known.
    pub(super) fn mix(
        &self,
        fit: &Fit,
        layout: &Layout,
        partitions: &[String],
        offers: &[Offer<'_>],
    ) -> Option<NodeMix> {
        if offers.len() < 2 || self.request.narrowed_by.is_some() || self.site.is_stale(self.now) {
            return None;
        }
        let slots = fit.choice.point.slots;
        let wanted = self.need(&layout.resized(slots), partitions).slots;
        let NodeSpeeds(nodes) =
            NodeSpeeds::slowest(wanted, offers.iter().filter(|o| o.speed >= fit.speed))?;
        (nodes.first()?.0 < nodes.last()?.0).then_some(NodeMix { slots, nodes })
    }

    pub(super) fn paced(&self, mut fit: Fit) -> Fit {
        let pace =
            self.profile.mixed_speed.as_ref().filter(|pace| Some(&pace.mix) == fit.mix.as_ref());
        let Some(pace) = pace else { return fit };
        // The profile may be forged.
        let fastest = pace.mix.nodes.iter().map(|&(speed, _)| speed).fold(fit.speed, f64::max);
        let factor = fit.speed / pace.speed.clamp(fit.speed, fastest);
        let Fit { forecast, choice, .. } = &mut fit;
        let points = forecast.points.iter_mut().chain([&mut forecast.baseline, &mut choice.point]);
        points.for_each(|point| point.seconds = point.seconds * factor);
        fit
    }
}
