//! The tables, in Markdown.

use crate::run::Run;
use crate::shape::Shape;

pub fn header() {
    let columns = "Machines | Workflow | Nodes | Any order | Peak | Makespan | Slowdown | Spread";
    println!("| {columns} | Node-seconds | Predicted | Error |\n|{}", "---|".repeat(11));
}

/// Prints a row for each shape, and returns its node-seconds. `rounds` and the result are for
/// dagfit off and on.
pub fn rows(
    machines: &str,
    shapes: &[&Shape],
    rounds: &[Vec<Vec<Run>>; 2],
    cautious: &[u32],
) -> Vec<[f64; 2]> {
    let (mut nodes, mut costs) = ([0; 2], Vec::new());
    for (index, shape) in shapes.iter().enumerate() {
        let mut spread = 1f64;
        let [off, on] = rounds.each_ref().map(|rounds| {
            let mut runs: Vec<_> = rounds.iter().map(|round| round[index]).collect();
            runs.sort_by(|a, b| a.makespan.total_cmp(&b.makespan));
            spread = spread.max(runs[runs.len() - 1].makespan / runs[0].makespan);
            runs[runs.len() / 2]
        });
        let cost = [off, on].map(|run| f64::from(run.nodes) * run.makespan);
        nodes = [nodes[0] + off.nodes, nodes[1] + on.nodes];
        costs.push(cost);
        let cells = [
            format!("{} → {}", off.nodes, on.nodes),
            cautious[index].to_string(),
            format!("{} → {}", off.peak, on.peak),
            format!("{:.1} → {:.1}", off.makespan, on.makespan),
            percent(on.makespan / off.makespan),
            format!("{:.1}%", (spread - 1.0) * 100.0),
            format!("{:.0} → {:.0}", cost[0], cost[1]),
            format!("{:.1}", on.predicted),
            percent(on.predicted / on.makespan),
        ];
        println!("| {machines} | {shape} | {} |", cells.join(" | "));
    }
    let nodes = format!("{} → {} | {}", nodes[0], nodes[1], cautious.iter().sum::<u32>());
    println!("| {machines} | sum | {nodes} | | | | | {} | | |", sum(&costs));
    println!("| {machines} | geometric mean | | | | | | | {} | | |", geometric_mean(&costs));
    costs
}

pub fn saving(costs: &[[f64; 2]]) -> String {
    format!("{}, and {} in the geometric mean", sum(costs), geometric_mean(costs))
}

fn sum(costs: &[[f64; 2]]) -> String {
    let [off, on] = [0, 1].map(|arm| costs.iter().map(|cost| cost[arm]).sum::<f64>());
    format!("{off:.0} → {on:.0} ({})", percent(on / off))
}

fn geometric_mean(costs: &[[f64; 2]]) -> String {
    let logs: f64 = costs.iter().map(|[off, on]| (on / off).ln()).sum();
    percent((logs / costs.len() as f64).exp())
}

fn percent(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}
