//! Whose turn it is among waiting tasks of equal priority.

use crate::workflow::VertexId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Turn {
    /// The task that has waited longest. Those that became ready together go in file order.
    FirstCome,
    /// Tasks are submitted from the end of the file, and the first submitted starts first.
    FromTheEnd,
    /// Tasks are submitted from the end of the file, and the last submitted starts first.
    NewestFirst,
    /// The same, but tasks that end close together are all collected before any starts. The first
    /// one's children are then no longer the newest, and may wait long.
    NewestOfBatch,
    /// Any task, as this seed decides.
    Shuffled(u32),
    /// A task that finds a free slot takes it. Of those that have to wait any is next, as this seed
    /// decides. Slurm's steps race like that.
    Racing(u32),
}

impl Turn {
    /// What a size must hold under if the dispatcher keeps a stack. Which ends coincide is luck.
    pub const STACK: &[Self] = &[Self::NewestFirst, Self::NewestOfBatch];
    /// The same if its order is not known.
    pub const UNKNOWN: &[Self] = &[
        Self::FirstCome,
        Self::FromTheEnd,
        Self::NewestFirst,
        Self::NewestOfBatch,
        Self::Shuffled(0),
    ];

    /// The same with the luck of run `number`.
    pub(crate) fn in_run(self, number: u32) -> Self {
        match self {
            Self::Shuffled(_) => Self::Shuffled(number),
            Self::Racing(_) => Self::Racing(number),
            Self::FirstCome | Self::FromTheEnd | Self::NewestFirst | Self::NewestOfBatch => self,
        }
    }

    pub(crate) fn is_by_luck(self) -> bool {
        matches!(self, Self::Shuffled(_) | Self::Racing(_))
    }

    pub(super) fn submits_from_the_end(self) -> bool {
        matches!(self, Self::FromTheEnd | Self::NewestFirst | Self::NewestOfBatch)
    }

    /// For how long after the end of a task of so many `seconds` other ends are collected with it.
    pub(super) fn batch_seconds(self, seconds: f64) -> Option<f64> {
        /// About the longest that a busy Makeflow takes from one result to the next start.
        const BUSY_SECONDS: f64 = 0.1;
        /// No runtime is known more closely, so ends that are this near may coincide.
        const UNSURE_SHARE: f64 = 0.005;
        (self == Self::NewestOfBatch).then_some(BUSY_SECONDS + UNSURE_SHARE * seconds)
    }

    /// The place in the queue of the task that arrived as number `arrival`. The lowest is first.
    pub(super) fn place_in_queue(self, vertex: VertexId, arrival: u32, waits: bool) -> u32 {
        match self {
            Self::FirstCome | Self::FromTheEnd => arrival,
            Self::NewestFirst | Self::NewestOfBatch => !arrival,
            Self::Racing(_) if !waits => 0,
            // By vertex, so that one seed means much the same order at every size.
            Self::Shuffled(seed) | Self::Racing(seed) => lot(seed, vertex),
        }
    }

    /// The same at a throttle, where Makeflow keeps no line but scans its rules again.
    pub(super) fn place_at_throttle(self, vertex: VertexId, arrival: u32) -> u32 {
        if self.submits_from_the_end() { !vertex } else { arrival }
    }
}

/// A number that looks random, and is always the same for one seed and item.
pub(crate) fn lot(seed: u32, item: u32) -> u32 {
    let mix = |bits: u64| (bits ^ bits >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(mix(u64::from(!seed) << 32 | u64::from(item)))) >> 32) as u32
}
