//! Dail, Casanova and Berman: the three strategies on their testbed, and the search against an
//! exhaustive one.

mod testbed;

use dagfit::policy::selection::DeclaredModel;
use dagfit::select::search::{
    Grid, Member, PerformanceModel, Schedule, Strips, TimeBalancer, search,
};
use rand::SeedableRng;
use rand::seq::index;
use rand_pcg::Pcg64;

use crate::report::mean;

/// The problem sizes for one site and for three.
const ONE_SITE: [u64; 6] = [600, 1200, 2400, 4800, 7200, 9600];
const THREE_SITES: [u64; 6] = [600, 4800, 9600, 14_400, 16_800, 19_200];

pub const STRATEGIES: [&str; 3] = ["user", "static", "dynamic"];

/// One column group of the slides' table.
#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub application: &'static str,
    pub sites: usize,
    /// The mean degradation from best of each strategy, in percent, as the slides give it.
    pub published: [f64; 3],
}

pub const SCENARIOS: [Scenario; 4] = [
    Scenario { application: "life", sites: 1, published: [240.0, 37.3, 5.1] },
    Scenario { application: "life", sites: 3, published: [381.9, 30.8, 3.8] },
    Scenario { application: "jacobi", sites: 1, published: [210.3, 17.2, 5.7] },
    Scenario { application: "jacobi", sites: 3, published: [410.3, 61.3, 12.7] },
];

/// Percentages by which something was slower than the best.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub mean: f64,
    pub deviation: f64,
    pub most: f64,
    /// The share of the trials in which it was the best.
    pub best: f64,
}

impl Spread {
    fn of(values: &[f64]) -> Self {
        let average = mean(values.iter().copied());
        Self {
            mean: average,
            deviation: mean(values.iter().map(|value| (value - average).powi(2))).sqrt(),
            most: values.iter().copied().fold(0.0, f64::max),
            best: mean(values.iter().map(|&value| f64::from(value < 1e-9))),
        }
    }
}

fn strips(application: &str, size: u64) -> Strips {
    let model = DeclaredModel::built_in().into_iter().find(|model| model.name == application);
    Strips::new(&model.expect("the scenarios name built-in models"), size)
}

fn degradation(time: f64, best: f64) -> f64 {
    (time - best) / best * 100.0
}

impl Scenario {
    /// Each strategy's degradation from the best of the three, over `trials` loads for each size.
    /// A schedule's time is the model's, on the loaded testbed that no strategy sees exactly.
    pub fn run(&self, trials: u32, seed: u64) -> [Spread; 3] {
        let (nominal, mut random) = (testbed::nominal(self.sites), Pcg64::seed_from_u64(seed));
        let mut degradations = [const { Vec::new() }; 3];
        for size in if self.sites == 1 { ONE_SITE } else { THREE_SITES } {
            let model = strips(self.application, size);
            let searched = |grid: &Grid| search(grid, &TimeBalancer(model), &model);
            let (user, fixed) = (users_choice(&nominal, &model), searched(&nominal));
            for _ in 0..trials {
                let truth = testbed::loaded(&nominal, &mut random);
                let dynamic = searched(&testbed::forecast(&truth, &mut random));
                let times = [&user, &fixed, &dynamic].map(|schedule| {
                    let Schedule { group, mapping, .. } =
                        schedule.as_ref().expect("the testbed holds every size");
                    model.predict(&truth, group, mapping).expect("a load takes no memory").0
                });
                let best = times.into_iter().fold(f64::INFINITY, f64::min);
                for (all, time) in degradations.iter_mut().zip(times) {
                    all.push(degradation(time, best));
                }
            }
        }
        degradations.map(|values| Spread::of(&values))
    }
}

/// As in the slides' case study, the user takes half the testbed, from UCSD and then UTK, and gives
/// each machine as many rows. If those do not fit, more machines follow, or those with most memory.
fn users_choice(grid: &Grid, model: &Strips) -> Option<Schedule<Vec<u64>>> {
    let all = grid.machines.len();
    let in_order = (all / 2..=all).map(|size| (0..size).collect::<Vec<_>>());
    let with_most_memory =
        (0..all).filter(|&kind| grid.machines[kind].site == testbed::UTK).collect();
    in_order.chain([with_most_memory]).find_map(|kinds: Vec<usize>| {
        let machines = kinds.len() as u64;
        let rows = |place| model.rows / machines + u64::from(place < model.rows % machines);
        let mapping: Vec<_> = (0..machines).map(rows).collect();
        let group: Vec<_> = kinds.into_iter().map(|kind| Member { kind, count: 1 }).collect();
        Some(Schedule { time: model.predict(grid, &group, &mapping)?, group, mapping })
    })
}

/// The search against all 2^p − 1 groups.
#[derive(Clone, Copy, Debug)]
pub struct AgainstExhaustive {
    pub machines: usize,
    /// The mean number of distinct groups that the search tried.
    pub groups_tried: f64,
    pub degradation: Spread,
}

/// On `trials` pools of so many machines, drawn from the loaded three-site testbed.
pub fn against_exhaustive(machines: usize, trials: u32, seed: u64) -> AgainstExhaustive {
    let (nominal, mut random) = (testbed::nominal(3), Pcg64::seed_from_u64(seed));
    let (mut degradations, mut tried) = (Vec::new(), Vec::new());
    let problems =
        ["life", "jacobi"].into_iter().flat_map(|name| ONE_SITE.map(|size| strips(name, size)));
    for model in problems.collect::<Vec<_>>().into_iter().cycle().take(trials as usize) {
        let mut grid = testbed::loaded(&nominal, &mut random);
        let mut drawn = index::sample(&mut random, grid.machines.len(), machines).into_vec();
        drawn.sort_unstable();
        grid.machines = drawn.into_iter().map(|kind| grid.machines[kind]).collect();

        let time_of = |set: u32| {
            let group = (0..machines)
                .filter(|kind| set >> kind & 1 == 1)
                .map(|kind| Member { kind, count: 1 });
            Some(Schedule::generate(&grid, group.collect(), &TimeBalancer(model), &model)?.time.0)
        };
        let Some(best) = (1..1 << machines).filter_map(time_of).reduce(f64::min) else { continue };
        let found =
            search(&grid, &TimeBalancer(model), &model).expect("the whole pool is a candidate");
        degradations.push(degradation(found.time.0, best));
        tried.push(grid.candidates(1..=u32::MAX).len() as f64);
    }
    AgainstExhaustive {
        machines,
        groups_tried: mean(tried),
        degradation: Spread::of(&degradations),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn better_information_gives_better_schedules_in_every_scenario() {
        for scenario in SCENARIOS {
            let [user, fixed, dynamic] = scenario.run(2, 1).map(|spread| spread.mean);
            assert!(dynamic < fixed && dynamic < user, "{scenario:?}: {user} {fixed} {dynamic}");
        }
    }

    #[test]
    fn the_search_tries_few_groups_and_ends_near_the_best() {
        let found = against_exhaustive(8, 12, 1);
        assert!(
            found.groups_tried < 100.0 && (0.0..5.0).contains(&found.degradation.mean),
            "{found:?}"
        );
    }
}
