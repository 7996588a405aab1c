//! Table V-9: the size model on Montage, whose regularity lies far outside the grid.

use dagfit::predict::model::Query;
use dagfit::units::Fraction;
use dagfit::workflow::Characteristics;

use super::{Miss, SEARCH, Setup};
use crate::huang::curve::{Conditions, Point, Scan, Trial, graph_of};
use crate::huang::generate::Montage;
use crate::huang::train::observe::THRESHOLDS;
use crate::plot::{Chart, Scale, Series};
use crate::report::{Report, Table, Value};

const CCR: f64 = 0.01;

/// Degradation and relative cost in percent, at each threshold and then at the width.
#[rustfmt::skip]
const HUANG: [(Montage, [[f64; 2]; 7]); 2] = [
    (Montage::SMALL, [
        [0.08, 11.20], [0.04, 7.52], [0.01, 0.62], [0.89, -13.38], [0.75, -30.80], [4.18, -48.22],
        [0.00, 89.08],
    ]),
    (Montage::LARGE, [
        [0.00, 0.00], [0.00, -2.40], [0.00, -4.03], [1.35, -21.21], [1.81, -30.41], [4.67, -50.98],
        [6.53, 195.9],
    ]),
];

pub fn montage(setup: &Setup) -> Report {
    let columns = ["Tasks", "Size from", "Hosts", "Degradation", "Huang", "Relative cost", "Huang"];
    let mut table = Table::new("Table V-9: the size model on Montage", columns);
    let mut series: Vec<Series> = Vec::new();
    let mut predictions = Vec::new();
    let place = |point: &Point| (f64::from(point.hosts), point.turn_around(1.0));
    for (montage, printed) in HUANG {
        let workflow = montage.generate(Some(1.0));
        let dag = Characteristics { ccr: CCR, ..Characteristics::of(&workflow) };
        let graphs = [graph_of(&workflow)];
        let trial = Trial::new(&graphs, Conditions::reference(CCR));
        let curve = trial.curve(dag.width, Scan { step: 0.03, ..SEARCH });

        let predicted = THRESHOLDS.map(Fraction).map(|threshold| {
            let hosts = setup.model.size(&dag, Query { threshold, ..Query::default() });
            (format!("model at {threshold}"), trial.at(hosts.0))
        });
        predictions.extend(predicted.iter().map(|(_, point)| place(point)));
        let choices = predicted.into_iter().chain([("width".into(), trial.at(dag.width))]);
        for ((source, point), [degradation, cost]) in choices.zip(printed) {
            let miss = Miss::of(point, &curve);
            let shares = [miss.degradation, degradation / 100.0, miss.relative_cost, cost / 100.0];
            let (tasks, hosts) = (dag.tasks as usize, point.hosts as usize);
            let labels = [Value::count(tasks), Value::Text(source), Value::count(hosts)];
            table.row(labels.into_iter().chain(shares.map(Value::Share)));
        }
        series.push((format!("{} tasks", dag.tasks), curve.0.iter().map(place).collect()));
    }
    series.push(("the model's sizes".into(), predictions));
    let (title, y) = ("Table V-9: MCP on Montage", Scale::Linear("turn-around (s)"));
    let plot = Chart { title, x: Scale::Log("hosts"), y }.points(&series);
    Report { tables: vec![table], plots: vec![("table-v-9".into(), plot)] }
}
