//! Linear interpolation between the points of a grid (V.2.4).

/// The trained values of one quantity: at least one, in ascending order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis<'a>(pub &'a [f64]);

/// Two neighbouring positions on an axis, each with its weight.
pub(super) type Stops = [(usize, f64); 2];

impl Axis<'_> {
    /// The nearest value within the axis. NaN counts as the lowest.
    pub(super) fn clamp(self, value: f64) -> f64 {
        value.max(self.0[0]).min(self.0[self.0.len() - 1])
    }

    pub(super) fn around(self, value: f64) -> Stops {
        self.around_or_beyond(self.clamp(value))
    }

    /// As [`Self::around`], but above the axis the weights extend its last segment.
    pub(crate) fn around_or_beyond(self, value: f64) -> Stops {
        if self.0.len() == 1 {
            return [(0, 1.0), (0, 0.0)];
        }
        let high = self.0.partition_point(|&point| point < value).clamp(1, self.0.len() - 1);
        let weight = ((value - self.0[high - 1]) / (self.0[high] - self.0[high - 1])).max(0.0);
        [(high - 1, 1.0 - weight), (high, weight)]
    }
}

/// The weighted sum of `value` over the corners of a box.
pub(super) fn blend<const N: usize>(stops: [Stops; N], value: impl Fn([usize; N]) -> f64) -> f64 {
    let corner = |bits: usize| {
        let picked: [_; N] = std::array::from_fn(|axis| stops[axis][bits >> axis & 1]);
        picked.iter().map(|(_, weight)| weight).product::<f64>() * value(picked.map(|(at, _)| at))
    };
    (0..1 << N).map(corner).sum()
}
