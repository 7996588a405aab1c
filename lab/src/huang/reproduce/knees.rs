//! Table V-2 and Figures V-3 and V-4: the knees of one cell of the grid, and their plane.

use dagfit::predict::model::tables::Plane;
use dagfit::workflow::Levels;

use super::Setup;
use crate::huang::curve::{Conditions, Curve, Shape, Trial, graph_of};
use crate::huang::train::fit::least_squares;
use crate::huang::train::observe::{FINE, PARALLELISMS, REGULARITIES, THRESHOLDS};
use crate::plot::{Chart, Scale, Series};
use crate::report::{Report, Table, Value, mean};

const TASKS: u32 = 5000;
const CCR: f64 = 0.01;

/// By parallelism and regularity.
type Knees = [[u32; 6]; 7];

const HUANG: Knees = [
    [34, 32, 22, 18, 14, 14],
    [52, 36, 28, 24, 22, 20],
    [80, 62, 58, 50, 56, 42],
    [136, 140, 128, 112, 94, 128],
    [328, 312, 280, 248, 212, 196],
    [464, 456, 448, 448, 448, 432],
    [496, 496, 440, 440, 432, 392],
];

pub fn knees(setup: &Setup) -> Report {
    let tasks = TASKS.min(setup.max_tasks);
    let row = |parallelism| REGULARITIES.map(|regularity| Shape { tasks, parallelism, regularity });
    let curves = setup.workers.map(PARALLELISMS.map(row).as_flattened(), |shape| {
        let workflows = shape.instances(setup.instances, setup.fresh_seed());
        let graphs: Vec<_> = workflows.iter().map(graph_of).collect();
        Trial::new(&graphs, Conditions::reference(CCR))
            .curve(Levels::of(&workflows[0]).width(), FINE)
    });
    let curves: Vec<&[Curve]> = curves.chunks(REGULARITIES.len()).collect();
    let ours: Knees = std::array::from_fn(|row| {
        std::array::from_fn(|column| curves[row][column].knee(THRESHOLDS[0], 1.0).hosts)
    });
    Report {
        tables: vec![side_by_side(tasks, &ours), planes(&ours)],
        plots: vec![
            ("figure-v-3".into(), turn_arounds(tasks, curves[4])),
            ("table-v-2".into(), growth(&ours)),
        ],
    }
}

fn side_by_side(tasks: u32, ours: &Knees) -> Table {
    let title =
        format!("Table V-2: knees at {tasks} tasks and CCR {CCR}, ours (Huang's at {TASKS})");
    let columns = REGULARITIES.map(|regularity| format!("β {regularity}"));
    let mut table = Table::new(title, ["α".to_owned()].into_iter().chain(columns));
    for ((parallelism, ours), theirs) in PARALLELISMS.iter().zip(ours).zip(HUANG) {
        let pairs = ours.iter().zip(theirs).map(|(a, b)| Value::text(format!("{a} ({b})")));
        table.row([Value::Number(*parallelism, 1)].into_iter().chain(pairs));
    }
    table
}

/// The least-squares plane, and its mean error as a share of the knee.
fn fit(knees: &Knees) -> (Plane, f64) {
    let mut samples = Vec::new();
    for (alpha, row) in PARALLELISMS.into_iter().zip(knees) {
        let sample = |(beta, &knee): (f64, &u32)| [alpha, beta, f64::from(knee).log2()];
        samples.extend(REGULARITIES.into_iter().zip(row).map(sample));
    }
    let plane = least_squares(&samples);
    (plane, mean(samples.iter().map(|&[x, y, z]| ((plane.at(x, y) - z).exp2() - 1.0).abs())))
}

fn planes(ours: &Knees) -> Table {
    let title = "The plane log2(knee) = aα + bβ + c through each table";
    let mut table = Table::new(title, ["Knees", "a", "b", "c", "Mean error"]);
    for (whose, knees) in [("ours", ours), ("Huang's", &HUANG)] {
        let (plane, error) = fit(knees);
        let [a, b, c] = plane.0.map(|coefficient| Value::Number(coefficient, 3));
        table.row([Value::text(whose), a, b, c, Value::Share(error)]);
    }
    table
}

fn turn_arounds(tasks: u32, by_regularity: &[Curve]) -> String {
    let series = |(regularity, curve): (f64, &Curve)| {
        let points = curve.0.iter().map(|point| (point.hosts.into(), point.turn_around(1.0)));
        (format!("regularity {regularity}"), points.collect())
    };
    let title = &format!("MCP on {tasks} tasks, CCR {CCR}, parallelism {}", PARALLELISMS[4]);
    let series: Vec<Series> = REGULARITIES.into_iter().zip(by_regularity).map(series).collect();
    Chart { title, x: Scale::Log("hosts"), y: Scale::Linear("turn-around (s)") }.lines(&series)
}

fn growth(ours: &Knees) -> String {
    let mut series = Vec::new();
    for (whose, knees) in [("ours", ours), ("Huang", &HUANG)] {
        for column in [0, REGULARITIES.len() - 1] {
            let points = PARALLELISMS.into_iter().zip(knees.map(|row| row[column].into()));
            series
                .push((format!("{whose}, regularity {}", REGULARITIES[column]), points.collect()));
        }
    }
    let title = "Table V-2: the knee against parallelism";
    Chart { title, x: Scale::Linear("parallelism"), y: Scale::Log("knee (hosts)") }.lines(&series)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fit_agrees_with_an_independent_one_of_the_printed_table() {
        let (plane, error) = fit(&HUANG);
        assert_eq!(plane.0.map(|value| format!("{value:.3}")), ["8.349", "-0.679", "2.100"]);
        assert_eq!(format!("{error:.3}"), "0.218");
    }
}
