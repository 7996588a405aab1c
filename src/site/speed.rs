//! One scale of speed from the admin's figures, benchmark results and clock rates.

use super::{NodeClass, Site};

type Measure = fn(&NodeClass) -> Option<f64>;

/// What stands in for a speed that the admin has not given, best first.
const MEASURES: [Measure; 2] = [
    |class| class.mips.filter(|&mips| mips > 0).map(f64::from),
    |class| class.clock_ghz.map(|ghz| ghz.0),
];

impl Site {
    /// The speed of each class, in order. A task that takes 60 s at speed 1 takes 30 s at speed 2.
    ///
    /// A class without `speed` is scaled by Mips or clock rate against a class that has both. If
    /// no class has a speed, the median machine has speed 1, because history was mostly measured
    /// on machines like it. So has a lone class. One that cannot be compared has `None`.
    pub fn speeds(&self) -> Vec<Option<f64>> {
        let mut speeds: Vec<_> = self.classes.iter().map(|c| c.speed.map(|s| s.0)).collect();
        for measure in MEASURES {
            let scale = if speeds.iter().all(Option::is_none) {
                self.median(measure).map(f64::recip)
            } else {
                speeds
                    .iter()
                    .zip(&self.classes)
                    .find_map(|(s, class)| Some((*s)? / measure(class)?))
            };
            for (speed, class) in speeds.iter_mut().zip(&self.classes) {
                *speed = speed.or_else(|| Some(scale? * measure(class)?));
            }
        }
        if let [only] = &mut speeds[..] {
            only.get_or_insert(1.0);
        }
        speeds
    }

    /// The speed of the class named `name`, as [`Site::speeds`] gives it.
    pub(crate) fn speed_of(&self, name: &str) -> Option<f64> {
        self.speeds()[self.classes.iter().position(|class| class.name == name)?]
    }

    fn median(&self, measure: Measure) -> Option<f64> {
        let machines = |class: &NodeClass| u64::from(class.nodes.map_or(1, |nodes| nodes.0.max(1)));
        let mut values: Vec<_> = self
            .classes
            .iter()
            .filter_map(|class| Some((measure(class)?, machines(class))))
            .collect();
        values.sort_by(|a, b| a.0.total_cmp(&b.0));
        let half = values.iter().map(|(_, machines)| machines).sum::<u64>().div_ceil(2);
        let mut passed = 0;
        values.into_iter().find_map(|(value, machines)| {
            passed += machines;
            (passed >= half).then_some(value)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_machine_has_speed_one() {
        let site = Site::from_toml(
            "class = [{ name = 'a', mips = 512, nodes = 1 }, { name = 'b', mips = 1024, nodes = 2 },
                      { name = 'c', mips = 2048, nodes = 9 }, { name = 'silent', nodes = 99 }]",
        );
        assert_eq!(site.speeds(), [Some(0.25), Some(0.5), Some(1.0), None]);
    }

    #[test]
    fn a_given_speed_sets_the_scale_for_what_can_be_compared_with_it() {
        let site = Site::from_toml(
            "class = [{ name = 'a', speed = 3, clock_ghz = 2 }, { name = 'b', clock_ghz = 4 },
                      { name = 'c', mips = 9000 }]",
        );
        assert_eq!(site.speeds(), [Some(3.0), Some(6.0), None]);
    }
}
