//! From observed curves to the model's tables.

use dagfit::predict::model::Heuristic;
use dagfit::predict::model::tables::{Cell, Choice, Grid, Ladder, Plane, Slice, Table, Tables};

use super::observe::{
    CCRS, EXTREME_HETEROGENEITIES, HETEROGENEITIES, LADDER_CCRS, LADDER_GHZ, LADDER_PARALLELISMS,
    MIDDLE_REGULARITY, Observation, PARALLELISMS, REGULARITIES, SCRS, Settings, THRESHOLDS, slices,
};
use crate::huang::curve::{Conditions, Curve, Shape};

/// `observations` holds every shape of `settings`.
pub(super) fn tables(settings: &Settings, observations: &[Observation]) -> Tables {
    let slice = |(heuristic, heterogeneity)| {
        let row = |&tasks: &u32| {
            let of_size: Vec<_> = observations.iter().filter(|o| o.shape.tasks == tasks).collect();
            let conditions =
                |ccr| Conditions { heuristic, heterogeneity, ..Conditions::reference(ccr) };
            CCRS.map(|ccr| cell(&of_size, conditions(ccr))).to_vec()
        };
        let instances = settings.slice_instances(heuristic, heterogeneity);
        Slice {
            heuristic,
            heterogeneity,
            instances,
            cells: settings.sizes.iter().map(row).collect(),
        }
    };
    Tables {
        command: settings.command(),
        grid: Grid {
            sizes: settings.sizes.iter().copied().map(f64::from).collect(),
            ccrs: CCRS.to_vec(),
            parallelisms: PARALLELISMS.to_vec(),
            regularities: REGULARITIES.to_vec(),
            thresholds: THRESHOLDS.to_vec(),
            heterogeneities: HETEROGENEITIES.to_vec(),
            scrs: SCRS.to_vec(),
        },
        choice: choice(settings, observations),
        ladder: ladder(settings, observations),
        slices: slices().map(slice).collect(),
    }
}

/// Three decimals keep the file short, and change a knee by less than 0.1%.
fn rounded(value: f64) -> f64 {
    // Adding zero turns a negative zero into a plain one.
    (value * 1e3).round() / 1e3 + 0.0
}

fn log_knee(curve: &Curve, threshold: f64, scr: f64) -> f64 {
    f64::from(curve.knee(threshold, scr).hosts).log2()
}

fn cell(observations: &[&Observation], conditions: Conditions) -> Cell {
    // As in V.3.2.2, DAGs that are best on one host are left out, unless too few would remain.
    let mut parallel = observations.to_vec();
    parallel.retain(|o| o.curve(conditions).knee(THRESHOLDS[0], 1.0).hosts > 1);
    let fitted = if parallel.len() > 2 * REGULARITIES.len() { &parallel } else { observations };
    let plane = |threshold| {
        let sample = |o: &&Observation| {
            let log_knee = log_knee(o.curve(conditions), threshold, 1.0);
            [o.measured.parallelism, o.measured.regularity, log_knee]
        };
        Plane(least_squares(&fitted.iter().map(sample).collect::<Vec<_>>()).0.map(rounded))
    };
    let slopes = |parallelism| {
        let row = observations.iter().filter(|o| o.shape.parallelism == parallelism);
        let curves: Vec<_> = row.map(|o| o.curve(conditions)).collect();
        [false, true].map(|faster| rounded(scr_slope(&curves, faster)))
    };
    Cell { planes: THRESHOLDS.map(plane).to_vec(), scr_slopes: PARALLELISMS.map(slopes).to_vec() }
}

/// The plane nearest to `[x, y, z]` samples. Where x or y does not vary, its slope is zero.
pub fn least_squares(samples: &[[f64; 3]]) -> Plane {
    let count = samples.len() as f64;
    let means = [0, 1, 2].map(|i| samples.iter().map(|s| s[i]).sum::<f64>() / count);
    let moment = |i: usize, j: usize| {
        samples.iter().map(|s| (s[i] - means[i]) * (s[j] - means[j])).sum::<f64>()
    };
    const RIDGE: f64 = 1e-9;
    let (xx, yy, xy) = (moment(0, 0) + RIDGE, moment(1, 1) + RIDGE, moment(0, 1));
    let (xz, yz, determinant) = (moment(0, 2), moment(1, 2), xx * yy - xy * xy);
    let (a, b) = ((xz * yy - yz * xy) / determinant, (yz * xx - xz * xy) / determinant);
    Plane([a, b, means[2] - a * means[0] - b * means[1]])
}

/// The line through no change at an SCR of 1, fitted over all thresholds on one side of it.
fn scr_slope(curves: &[&Curve], faster: bool) -> f64 {
    let (mut xz, mut xx) = (0.0, 0.0);
    for scr in SCRS.into_iter().filter(|&scr| (scr > 1.0) == faster) {
        for (curve, threshold) in curves.iter().flat_map(|c| THRESHOLDS.map(|t| (c, t))) {
            xz += scr.log2() * (log_knee(curve, threshold, scr) - log_knee(curve, threshold, 1.0));
            xx += scr.log2().powi(2);
        }
    }
    xz / xx
}

/// `value` for MCP at the middle regularity, over both extreme heterogeneities and these axes.
fn table(
    observations: &[Observation],
    (sizes, ccrs, parallelisms): (&[u32], &[f64], &[f64]),
    value: impl Fn(&Observation, Conditions) -> f64,
) -> Table {
    let row = |heterogeneity, tasks, ccr| {
        let entry = |&parallelism: &f64| {
            let shape = Shape { tasks, parallelism, regularity: MIDDLE_REGULARITY };
            let found = observations.iter().find(|observation| observation.shape == shape);
            let conditions = Conditions { heterogeneity, ..Conditions::reference(ccr) };
            rounded(value(found.expect("every shape is observed"), conditions))
        };
        parallelisms.iter().map(entry).collect()
    };
    let by_ccr = |spread, tasks| ccrs.iter().map(|&ccr| row(spread, tasks, ccr)).collect();
    let by_size = |spread| sizes.iter().map(|&tasks| by_ccr(spread, tasks)).collect();
    EXTREME_HETEROGENEITIES.map(by_size).to_vec()
}

fn choice(settings: &Settings, observations: &[Observation]) -> Choice {
    let leads = |scr| {
        table(observations, (&settings.sizes, &CCRS, &PARALLELISMS), |observed, mcp| {
            let fca = Conditions { heuristic: Heuristic::Fca, ..mcp };
            observed.curve(mcp).best_turn_around(scr) - observed.curve(fca).best_turn_around(scr)
        })
    };
    Choice {
        instances: settings.instances,
        heterogeneities: EXTREME_HETEROGENEITIES.to_vec(),
        leads: SCRS.map(leads).to_vec(),
    }
}

fn ladder(settings: &Settings, observations: &[Observation]) -> Ladder {
    let sizes = settings.ladder_sizes();
    let step = |rates: &[f64]| {
        table(observations, (&sizes, &LADDER_CCRS, &LADDER_PARALLELISMS), |observed, conditions| {
            let [fast, slow] =
                [0, 1].map(|i| observed.curve(Conditions { ghz: rates[i], ..conditions }));
            let knee = fast.knee(THRESHOLDS[0], 1.0);
            let matching = fast.first_within(slow.best_turn_around(1.0), 1.0).unwrap_or(knee);
            (f64::from(matching.hosts) / f64::from(knee.hosts)).min(1.0)
        })
    };
    Ladder {
        instances: settings.instances,
        ghz: LADDER_GHZ.to_vec(),
        heterogeneities: EXTREME_HETEROGENEITIES.to_vec(),
        sizes: sizes.iter().copied().map(f64::from).collect(),
        ccrs: LADDER_CCRS.to_vec(),
        parallelisms: LADDER_PARALLELISMS.to_vec(),
        shares: LADDER_GHZ.windows(2).map(step).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::huang::curve::Point;

    #[test]
    fn a_slope_is_zero_along_an_axis_that_does_not_vary() {
        let plane = least_squares(&[[0.0, 1.0, 3.0], [1.0, 1.0, 5.0], [2.0, 1.0, 7.0]]);
        assert_eq!(plane.0.map(rounded), [2.0, 0.0, 3.0]);
    }

    #[test]
    fn a_knee_set_by_scheduling_time_grows_as_the_root_of_the_scr() {
        let point =
            |hosts| Point { hosts, makespan: 1e6 / f64::from(hosts), scheduling: f64::from(hosts) };
        let curve = Curve((1..5000).map(point).collect());
        assert!([false, true].iter().all(|&side| (scr_slope(&[&curve], side) - 0.5).abs() < 0.01));
    }
}
