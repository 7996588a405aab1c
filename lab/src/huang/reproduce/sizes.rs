//! Tables V-5 and V-7: the size model, and the habit of asking for the width, on fresh DAGs.

use dagfit::predict::model::Query;
use dagfit::workflow::Characteristics;

use super::{MIDPOINT_CCRS, MIDPOINT_SIZES, Miss, SEARCH, Setup};
use crate::huang::curve::{Conditions, Shape, Trial, graph_of};
use crate::huang::train::observe::{CCRS, PARALLELISMS, REGULARITIES, SIZES, THRESHOLDS};
use crate::plot::{Chart, Scale, Series};
use crate::report::{Report, Table, Value, mean};

/// Size difference, degradation and relative cost, in percent.
type Printed = [f64; 3];

/// By DAG size: Table V-5 at the grid's and at midpoint CCRs, then Table V-7 likewise.
#[rustfmt::skip]
const HUANG: [(u32, [[Printed; 2]; 2]); 9] = [
    (100, [[[9.59, 0.18, -6.75], [11.04, 0.16, -3.66]], [[96.17, 0.50, 144.84], [130.70, 0.33, 209.16]]]),
    (300, [[[13.41, 0.34, -11.31], [10.89, 0.19, -6.76]], [[166.68, 0.30, 219.20], [216.75, 0.15, 307.62]]]),
    (500, [[[11.49, 0.22, -5.29], [11.11, 0.13, -0.81]], [[249.00, 0.20, 425.70], [285.22, 0.10, 437.26]]]),
    (750, [[[11.85, 0.29, -5.59], [9.42, 0.14, -0.42]], [[415.19, 0.26, 503.04], [442.17, 0.18, 528.00]]]),
    (1000, [[[9.62, 0.32, -4.32], [10.10, 0.13, 2.34]], [[470.17, 0.45, 562.94], [487.07, 0.36, 586.82]]]),
    (3000, [[[14.97, 1.08, -9.98], [11.95, 0.50, -4.48]], [[636.84, 6.80, 759.76], [657.60, 6.60, 782.24]]]),
    (5000, [[[13.27, 0.77, -4.72], [10.65, 0.34, -0.40]], [[644.47, 22.66, 998.10], [694.20, 22.45, 1007.88]]]),
    (7500, [[[16.71, 1.93, -5.28], [12.69, 0.98, -1.12]], [[493.50, 81.22, 1429.82], [429.03, 73.31, 1212.23]]]),
    (10_000, [[[14.53, 1.82, -2.94], [12.56, 0.86, -6.97]], [[883.53, 130.93, 3360.89], [855.57, 133.21, 3417.52]]]),
];

/// Which quantities lie between the grid's values, whatever the size does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Between {
    Nothing,
    Ccr,
    /// CCR, parallelism and regularity, which the dissertation does not try.
    All,
}

impl Between {
    const EACH: [Self; 3] = [Self::Nothing, Self::Ccr, Self::All];

    fn name(self) -> &'static str {
        ["grid", "midpoint CCR", "midpoint CCR, α, β"][self as usize]
    }
}

/// Who chooses the size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Chooser {
    Model,
    Width,
}

struct Outcome {
    tasks: u32,
    between: Between,
    /// By [`Chooser`]; `None` where one host is best.
    misses: Option<[Miss; 2]>,
}

pub fn sizes(setup: &Setup) -> Report {
    let outcomes = setup.workers.map(&shapes(setup), |(shape, kinds)| judge(setup, *shape, kinds));
    let outcomes: Vec<Outcome> = outcomes.into_iter().flatten().collect();
    Report {
        tables: vec![
            table("Table V-5: the size model", Chooser::Model, &outcomes),
            table("Table V-7: the DAG's width as the size", Chooser::Width, &outcomes),
        ],
        plots: vec![("table-v-5".into(), plot(&outcomes))],
    }
}

fn shapes(setup: &Setup) -> Vec<(Shape, &'static [Between])> {
    let halfway = |values: &[f64]| values.windows(2).map(|w| w[0].midpoint(w[1])).collect();
    let all_sizes = [&SIZES[..], &MIDPOINT_SIZES].concat();
    let on_grid = (all_sizes, PARALLELISMS.to_vec(), REGULARITIES.to_vec(), &Between::EACH[..2]);
    let off_grid = (
        MIDPOINT_SIZES.to_vec(),
        halfway(&PARALLELISMS),
        halfway(&REGULARITIES),
        &Between::EACH[2..],
    );
    let mut shapes = Vec::new();
    for (sizes, parallelisms, regularities, kinds) in [on_grid, off_grid] {
        for parallelism in parallelisms {
            for &regularity in &regularities {
                let sizes = sizes.iter().filter(|&&tasks| tasks <= setup.max_tasks);
                shapes
                    .extend(sizes.map(|&tasks| (Shape { tasks, parallelism, regularity }, kinds)));
            }
        }
    }
    shapes
}

fn judge(setup: &Setup, shape: Shape, kinds: &[Between]) -> Vec<Outcome> {
    let workflows = shape.instances(setup.instances, setup.fresh_seed());
    let graphs: Vec<_> = workflows.iter().map(graph_of).collect();
    let measured = Characteristics::of(&workflows[0]);
    let outcome = |between, ccr| {
        let trial = Trial::new(&graphs, Conditions::reference(ccr));
        let curve = trial.curve(measured.width, SEARCH);
        let predicted = setup.model.size(&Characteristics { ccr, ..measured }, Query::default());
        let misses =
            || [predicted.0, measured.width].map(|hosts| Miss::of(trial.at(hosts), &curve));
        let misses = (curve.knee(THRESHOLDS[0], 1.0).hosts > 1).then(misses);
        Outcome { tasks: shape.tasks, between, misses }
    };
    let ccrs = |between| if between == Between::Nothing { &CCRS[..] } else { &MIDPOINT_CCRS };
    kinds.iter().flat_map(|&kind| ccrs(kind).iter().map(move |&ccr| outcome(kind, ccr))).collect()
}

/// The misses in one row of a table, and how many configurations it has with those left out.
fn row(outcomes: &[Outcome], chooser: Chooser, key: (u32, Between)) -> (Vec<Miss>, usize) {
    let own = outcomes.iter().filter(|outcome| (outcome.tasks, outcome.between) == key);
    (own.clone().filter_map(|o| Some(o.misses?[chooser as usize])).collect(), own.count())
}

fn table(title: &str, chooser: Chooser, outcomes: &[Outcome]) -> Table {
    #[rustfmt::skip]
    let mut table = Table::new(title, [
        "Tasks", "At", "Configurations", "Left out", "Size difference", "Huang", "Degradation",
        "Huang", "Relative cost", "Huang", "Worst degradation",
    ]);
    for between in Between::EACH {
        for (tasks, printed) in HUANG {
            let (misses, all) = row(outcomes, chooser, (tasks, between));
            if all == 0 {
                continue;
            }
            let printed = printed[chooser as usize].get(between as usize);
            let theirs =
                |at: usize| printed.map_or(Value::Missing, |p| Value::Share(p[at] / 100.0));
            let ours = |of: fn(&Miss) -> f64| Value::Share(mean(misses.iter().map(of)));
            table.row([
                Value::count(tasks as usize),
                Value::text(between.name()),
                Value::count(all),
                Value::count(all - misses.len()),
                ours(|miss| miss.size),
                theirs(0),
                ours(|miss| miss.degradation),
                theirs(1),
                ours(|miss| miss.relative_cost),
                theirs(2),
                Value::Share(misses.iter().map(|miss| miss.degradation).fold(0.0, f64::max)),
            ]);
        }
    }
    table
}

fn plot(outcomes: &[Outcome]) -> String {
    let mut series: Vec<Series> = Vec::new();
    for between in [Between::Nothing, Between::Ccr] {
        let ours = HUANG.map(|(tasks, _)| {
            let (misses, _) = row(outcomes, Chooser::Model, (tasks, between));
            (tasks.into(), 100.0 * mean(misses.iter().map(|miss| miss.degradation)))
        });
        let theirs = HUANG.map(|(tasks, printed)| (tasks.into(), printed[0][between as usize][1]));
        let measured = ours.into_iter().filter(|(_, degradation)| !degradation.is_nan());
        series.push((format!("ours, {}", between.name()), measured.collect()));
        series.push((format!("Huang, {}", between.name()), theirs.to_vec()));
    }
    let (title, y) = ("Table V-5: the size model", Scale::Linear("mean degradation (%)"));
    Chart { title, x: Scale::Log("tasks"), y }.lines(&series)
}
