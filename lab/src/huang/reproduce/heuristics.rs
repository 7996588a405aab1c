//! Table VI-4 and Figure VI-5: the heuristic model and the size model together.

use dagfit::predict::model::tables::HEURISTICS;
use dagfit::predict::model::{Heuristic, Query};
use dagfit::workflow::Characteristics;

use super::{MIDPOINT_CCRS, MIDPOINT_SIZES, SEARCH, Setup};
use crate::huang::curve::{Conditions, Shape, Trial, graph_of};
use crate::huang::train::observe::{
    EXTREME_HETEROGENEITIES, MIDDLE_REGULARITY, PARALLELISMS, THRESHOLDS,
};
use crate::plot::{Chart, Scale};
use crate::report::{Report, Table, Value, mean};

/// The heterogeneity of the dissertation's surface.
const HETEROGENEITY: f64 = 0.3;

/// Table VI-4: parallelism, CCR, and the size at which FCA overtakes MCP.
#[rustfmt::skip]
const HUANG: [(f64, f64, usize); 16] = [
    (0.5, 0.01, 4172), (0.6, 0.01, 3140), (0.7, 0.01, 2300), (0.7, 0.1, 4055),
    (0.8, 0.01, 1389), (0.8, 0.1, 2052), (0.8, 0.3, 3157), (0.8, 0.5, 3964), (0.8, 0.8, 4626),
    (0.8, 1.0, 4890), (0.9, 0.01, 1156), (0.9, 0.1, 1333), (0.9, 0.3, 1700), (0.9, 0.5, 2006),
    (0.9, 0.8, 2606), (0.9, 1.0, 2864),
];

/// How far above the surface the DAGs are, in percent of its size.
const OFFSETS: [i32; 6] = [-20, -10, -1, 1, 10, 20];

#[derive(Clone, Copy, Debug)]
struct Case {
    /// The row of the table.
    group: usize,
    tasks: u32,
    parallelism: f64,
    ccr: f64,
    heterogeneity: f64,
}

/// Degradations from the best turn-around of any heuristic at any size.
#[derive(Clone, Copy, Debug)]
struct Loss {
    chose_fca: bool,
    /// Of the chosen heuristic at its best size.
    heuristic: f64,
    /// Of the chosen heuristic at the predicted size.
    both: f64,
}

pub fn heuristics(setup: &Setup) -> Report {
    let crossovers = HUANG.map(|(parallelism, ccr, _)| {
        let dag = Characteristics { parallelism, ccr, ..Characteristics::default() };
        setup.model.crossover(&dag, HETEROGENEITY)
    });
    let title = "Table VI-4: the DAG size above which FCA beats MCP, at heterogeneity 0.3";
    let mut surface = Table::new(title, ["α", "CCR", "Ours", "Huang"]);
    for ((parallelism, ccr, theirs), ours) in HUANG.into_iter().zip(crossovers) {
        let ours = ours.map_or(Value::Missing, |tasks| Value::Number(tasks, 0));
        surface.row([
            Value::Number(parallelism, 1),
            Value::Number(ccr, 2),
            ours,
            Value::count(theirs),
        ]);
    }

    let (near, near_groups) = compare(setup, near_surface(&crossovers));
    let (midpoints, _) = compare(setup, at_midpoints());
    Report {
        tables: vec![surface, near, midpoints],
        plots: vec![("figure-vi-5".into(), plot(&near_groups))],
    }
}

/// A table's title, the names of its rows, and the cases in them.
struct Suite(&'static str, Vec<String>, Vec<Case>);

fn near_surface(crossovers: &[Option<f64>]) -> Suite {
    let mut cases = Vec::new();
    for ((parallelism, ccr, _), crossover) in HUANG.into_iter().zip(crossovers) {
        let Some(crossover) = crossover else { continue };
        cases.extend(OFFSETS.into_iter().enumerate().map(|(group, offset)| {
            let tasks = (crossover * (1.0 + f64::from(offset) / 100.0)).round() as u32;
            Case { group, tasks, parallelism, ccr, heterogeneity: HETEROGENEITY }
        }));
    }
    let names = OFFSETS.map(|offset| format!("{offset:+}%")).to_vec();
    Suite(
        "Figure VI-5: degradation near our surface (Huang: under 4% with both models)",
        names,
        cases,
    )
}

fn at_midpoints() -> Suite {
    let (mut names, mut cases) = (Vec::new(), Vec::new());
    for heterogeneity in EXTREME_HETEROGENEITIES {
        for tasks in MIDPOINT_SIZES {
            let group = names.len();
            names.push(format!("{tasks} tasks, heterogeneity {heterogeneity}"));
            for ccr in MIDPOINT_CCRS {
                let case = |parallelism| Case { group, tasks, parallelism, ccr, heterogeneity };
                cases.extend(PARALLELISMS.map(case));
            }
        }
    }
    Suite("Both models at midpoint sizes and CCRs", names, cases)
}

fn compare(
    setup: &Setup,
    Suite(title, names, mut cases): Suite,
) -> (Table, Vec<(String, Vec<Loss>)>) {
    cases.retain(|case| case.tasks <= setup.max_tasks);
    let losses = setup.workers.map(&cases, |case| (case.group, judge(setup, case)));
    let columns = [
        "DAGs",
        "Configurations",
        "Left out",
        "FCA chosen",
        "Heuristic model",
        "Both models",
        "Worst",
    ];
    let (mut table, mut groups) = (Table::new(title, columns), Vec::new());
    let rows = names.into_iter().enumerate().map(|(group, name)| (Some(group), name));
    for (group, name) in rows.chain([(None, "all".into())]) {
        let own = losses.iter().filter(|(other, _)| group.is_none_or(|group| group == *other));
        let (all, kept) = (own.clone().count(), own.filter_map(|case| case.1).collect::<Vec<_>>());
        if kept.is_empty() {
            continue;
        }
        table.row([
            Value::text(&name),
            Value::count(all),
            Value::count(all - kept.len()),
            Value::count(kept.iter().filter(|loss| loss.chose_fca).count()),
            Value::Share(mean(kept.iter().map(|loss| loss.heuristic))),
            Value::Share(mean(kept.iter().map(|loss| loss.both))),
            Value::Share(kept.iter().map(|loss| loss.both).fold(0.0, f64::max)),
        ]);
        groups.push((name, kept));
    }
    (table, groups)
}

/// `None` where one host is best.
fn judge(setup: &Setup, case: &Case) -> Option<Loss> {
    let Case { tasks, parallelism, ccr, heterogeneity, .. } = *case;
    let shape = Shape { tasks, parallelism, regularity: MIDDLE_REGULARITY };
    let workflows = shape.instances(setup.instances, setup.fresh_seed());
    let graphs: Vec<_> = workflows.iter().map(graph_of).collect();
    let dag = Characteristics { ccr, ..Characteristics::of(&workflows[0]) };
    let trial = |heuristic| {
        Trial::new(&graphs, Conditions { heuristic, heterogeneity, ..Conditions::reference(ccr) })
    };

    let heuristic = setup.model.heuristic(&dag, heterogeneity, 1.0);
    let hosts = setup.model.size(&dag, Query { heuristic, heterogeneity, ..Query::default() });
    let predicted = trial(heuristic).at(hosts.0).turn_around(1.0);
    let (mut best, mut own_best, mut best_knee) = (predicted, predicted, hosts.0);
    for other in HEURISTICS {
        let curve = trial(other).curve(dag.width, SEARCH);
        let seconds = curve.best_turn_around(1.0);
        if other == heuristic {
            own_best = own_best.min(seconds);
        }
        if seconds < best {
            (best, best_knee) = (seconds, curve.knee(THRESHOLDS[0], 1.0).hosts);
        }
    }
    let chose_fca = heuristic == Heuristic::Fca;
    let loss = Loss { chose_fca, heuristic: own_best / best - 1.0, both: predicted / best - 1.0 };
    (best_knee > 1).then_some(loss)
}

fn plot(groups: &[(String, Vec<Loss>)]) -> String {
    let percent = |of: fn(&Loss) -> f64| {
        groups.iter().map(|(_, losses)| 100.0 * mean(losses.iter().map(of))).collect()
    };
    let parts = [
        ("heuristic model".into(), percent(|loss| loss.heuristic)),
        ("size model".into(), percent(|loss| loss.both - loss.heuristic)),
    ];
    let names: Vec<String> = groups.iter().map(|(name, _)| name.clone()).collect();
    Chart {
        title: "Figure VI-5: both models near the MCP/FCA surface",
        x: Scale::Linear("DAG size against the surface"),
        y: Scale::Linear("mean degradation (%)"),
    }
    .bars(&names, &parts)
}
