//! Random DAGs with given characteristics (III.1.1, IV.2.2).

use dagfit::limits::MAX_EDGES;
use dagfit::units::Seconds;
use dagfit::workflow::{BuildError, Builder, Vertex, VertexId, Workflow};
use rand::seq::{SliceRandom, index};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::output_size;

/// The characteristics to aim for. Whole numbers of levels, tasks and parents limit how close a
/// small DAG comes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RandomDag {
    pub tasks: u32,
    pub ccr: f64,
    pub parallelism: f64,
    pub density: f64,
    pub regularity: f64,
    /// Runtimes are uniform between half of this and one and a half times this.
    pub mean_runtime: Seconds,
    /// The most parents of a task, which overrides the density below wide levels.
    pub most_parents: u32,
}

impl Default for RandomDag {
    /// The defaults of Table IV-3.
    fn default() -> Self {
        Self {
            tasks: 4469,
            ccr: 1.0,
            parallelism: 0.5,
            density: 0.5,
            regularity: 0.5,
            mean_runtime: Seconds(40.0),
            most_parents: u32::MAX,
        }
    }
}

impl RandomDag {
    /// Tasks `task_0`, `task_1`, ... level by level, each with parents in the level before.
    pub fn generate(&self, seed: u64) -> Result<Workflow, BuildError> {
        let mut rng = Pcg64Mcg::seed_from_u64(seed);
        let mut builder = Builder::new();
        builder.expect(self.tasks.into())?;
        let sizes = self.level_sizes(&mut rng);
        let neighbours = || sizes.iter().copied().zip(sizes.iter().copied().skip(1));
        let edges = neighbours().map(|(above, size)| self.mean_parents(above) * f64::from(size));
        if edges.sum::<f64>() > MAX_EDGES as f64 {
            return Err(BuildError::TooManyEdges);
        }

        let runtimes = self.runtimes(&mut rng);
        for (number, &runtime) in runtimes.iter().enumerate() {
            builder.add(&format!("task_{number}"), Vertex::lasting(runtime))?;
        }
        let mut first_above: VertexId = 0;
        for (above, size) in neighbours() {
            let first = first_above + above;
            for child in first..first + size {
                // Rounding at random keeps the mean.
                let count = (self.mean_parents(above) + rng.random::<f64>()) as u32;
                for drawn in index::sample(&mut rng, above as usize, count.min(above) as usize) {
                    let parent = first_above + drawn as VertexId;
                    let bytes = output_size(runtimes[parent as usize], self.ccr);
                    builder.transfer(parent, child, bytes)?;
                }
            }
            first_above = first;
        }
        builder.build()
    }

    /// The whole number of levels whose parallelism is nearest to the one asked for.
    pub fn levels(&self) -> u32 {
        let exact = f64::from(self.tasks).powf(1.0 - self.parallelism);
        let (below, above) = (exact.floor(), exact.ceil());
        (if exact * exact < below * above { below } else { above } as u32).min(self.tasks).max(1)
    }

    /// The size of the widest level, which departs from the mean as far as the regularity says.
    pub fn width(&self) -> u32 {
        let mean = f64::from(self.tasks) / f64::from(self.levels());
        let widest = (mean * (2.0 - self.regularity)).round().max(mean.ceil()) as u32;
        widest.min(self.tasks + 1 - self.levels())
    }

    fn mean_parents(&self, above: u32) -> f64 {
        (self.density * f64::from(above)).min(self.most_parents.into()).max(1.0)
    }

    /// One level is the widest. The others are drawn evenly, then nudged until the total is right.
    fn level_sizes(&self, rng: &mut impl Rng) -> Vec<u32> {
        let (others, widest) = (self.levels() - 1, self.width());
        let rest = self.tasks - widest;
        let mean = f64::from(self.tasks) / f64::from(self.levels());
        let narrowest = ((mean * self.regularity).round() as u32).min(rest / others.max(1)).max(1);
        let highest = widest.min(2 * mean.ceil() as u32);
        let mut sizes: Vec<u32> =
            (0..others).map(|_| rng.random_range(narrowest..=highest)).collect();

        let mut excess = sizes.iter().map(|&size| i64::from(size)).sum::<i64>() - i64::from(rest);
        let (step, limit) = if excess > 0 { (-1, narrowest) } else { (1, widest) };
        let mut movable: Vec<usize> = (0..sizes.len()).collect();
        while excess != 0 {
            let drawn = rng.random_range(..movable.len());
            let size = &mut sizes[movable[drawn]];
            if *size == limit {
                movable.swap_remove(drawn);
            } else {
                *size = size.saturating_add_signed(step);
                excess += i64::from(step);
            }
        }
        sizes.push(widest);
        sizes.shuffle(rng);
        sizes
    }

    /// Scaled to the mean, and rounded to microseconds so that files stay short.
    fn runtimes(&self, rng: &mut impl Rng) -> Vec<Seconds> {
        let drawn: Vec<f64> = (0..self.tasks).map(|_| rng.random_range(0.5..1.5)).collect();
        let scale = self.mean_runtime.0 * f64::from(self.tasks) / drawn.iter().sum::<f64>();
        drawn.iter().map(|share| Seconds((share * scale * 1e6).round() / 1e6)).collect()
    }
}

#[cfg(test)]
mod tests {
    use dagfit::workflow::Characteristics;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48,
            rng_seed: RngSeed::Fixed(2007),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_dag_measures_back_as_asked(
            tasks in 400..800u32,
            (ccr, parallelism) in (0.01..10.0, 0.45..0.7),
            (density, regularity) in (0.25..=1.0, 0.3..=1.0),
            (mean, seed) in (1.0..100.0, any::<u64>()),
        ) {
            let mean_runtime = Seconds(mean);
            let asked = RandomDag {
                tasks, ccr, parallelism, density, regularity, mean_runtime, ..RandomDag::default()
            };
            let measured = Characteristics::of(&asked.generate(seed).unwrap());
            prop_assert_eq!(measured.tasks, u64::from(tasks));
            prop_assert!((measured.ccr / ccr - 1.0).abs() < 1e-6);
            prop_assert!((measured.parallelism - parallelism).abs() < 0.015);
            prop_assert!((measured.density - density).abs() < 0.01);
            prop_assert!((measured.regularity - regularity).abs() < 0.07);
            prop_assert!((measured.mean_runtime.unwrap().0 - mean).abs() < 1e-6);
        }
    }

    #[test]
    fn every_corner_gives_the_planned_tasks_levels_and_width() {
        for tasks in [1, 2, 3, 7, 50] {
            for parallelism in [0.0, 0.1, 0.5, 0.9, 1.0] {
                for regularity in [-50.0, -1.0, 0.0, 0.5, 1.0] {
                    let asked = RandomDag { tasks, parallelism, regularity, ..Default::default() };
                    let measured = Characteristics::of(&asked.generate(1).unwrap());
                    let shape = (measured.tasks as u32, measured.levels, measured.width);
                    assert_eq!(shape, (tasks, asked.levels(), asked.width()), "{asked:?}");
                }
            }
        }
    }

    #[test]
    fn too_many_edges_are_refused_before_they_are_made() {
        let asked = RandomDag { tasks: 1_000_000, parallelism: 0.9, ..RandomDag::default() };
        assert_eq!(asked.generate(1).unwrap_err(), BuildError::TooManyEdges);
    }
}
