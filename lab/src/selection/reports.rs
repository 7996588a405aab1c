//! The three papers' comparisons as tables, with their figures beside ours.

use std::num::NonZeroU32;

use super::al_ofeishat::{
    CONNECTIVITIES, ONE_LINK, PROCESSORS, PUBLISHED_MEANS, Speedups, speedups,
};
use super::dail::{SCENARIOS, STRATEGIES, against_exhaustive};
use super::qb_muf::{Discipline, JOBS, Outcome};
use crate::parallel::Workers;
use crate::plot::{Chart, Scale};
use crate::report::{Report, Table, Value};
use crate::schedule::linked::{Network, Topology};

#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub seed: u64,
    /// What the number of random trials is multiplied by.
    pub instances: u32,
    pub workers: Workers<'a>,
}

pub fn dail(Setup { seed, instances, workers }: Setup<'_>) -> Report {
    let columns =
        ["application", "sites", "strategy", "mean", "deviation", "most", "published mean"];
    let mut strategies = Table::new(
        "Dail: degradation from the best strategy, in percent (loads and links assumed)",
        columns,
    );
    let spreads = workers.map(&SCENARIOS, |scenario| scenario.run(25 * instances, seed));
    for (scenario, spreads) in SCENARIOS.iter().zip(spreads) {
        for ((name, spread), published) in STRATEGIES.iter().zip(spreads).zip(scenario.published) {
            let labels = [
                Value::text(scenario.application),
                Value::count(scenario.sites),
                Value::text(name),
            ];
            let figures = [spread.mean, spread.deviation, spread.most, published];
            strategies
                .row(labels.into_iter().chain(figures.map(|figure| Value::Number(figure, 1))));
        }
    }
    let columns =
        ["machines", "all groups", "groups tried", "finds the best", "mean loss", "worst loss"];
    let mut search = Table::new("Dail: the search against an exhaustive one", columns);
    for found in
        workers.map(&[6, 9, 12], |&machines| against_exhaustive(machines, 60 * instances, seed))
    {
        search.row([
            Value::count(found.machines),
            Value::count((1 << found.machines) - 1),
            Value::Number(found.groups_tried, 0),
            Value::Share(found.degradation.best),
            Value::Share(found.degradation.mean / 100.0),
            Value::Share(found.degradation.most / 100.0),
        ]);
    }
    Report { tables: vec![strategies, search], ..Report::default() }
}

pub fn al_ofeishat(setup: Setup<'_>) -> Report {
    let cells: Vec<_> = CONNECTIVITIES.iter().flat_map(|&c| PROCESSORS.map(|p| (p, c))).collect();
    let measure = |&(processors, connectivity): &_| {
        speedups(ONE_LINK, processors, connectivity, 5 * setup.instances, setup.seed)
    };
    let found = setup.workers.map(&cells, measure);
    let rows: Vec<_> = found.chunks(PROCESSORS.len()).collect();
    let table = |title: &str, first: &str| {
        let columns =
            [first.to_owned()].into_iter().chain(PROCESSORS.map(|count| count.to_string()));
        Table::new(format!("Al-Ofeishat, {title}, by the number of processors"), columns)
    };
    let row = |label: String, figures: Vec<f64>| {
        [Value::Text(label)]
            .into_iter()
            .chain(figures.into_iter().map(|figure| Value::Number(figure, 2)))
    };
    let mut first = table("Table 1: HEFT's speed-up with one link a host", "connectivity");
    let mut second =
        table("Table 2: the proposed scheduler's speed-up with one link a host", "connectivity");
    for (connectivity, cells) in CONNECTIVITIES.iter().zip(&rows) {
        first.row(row(format!("{connectivity}%"), cells.iter().map(|cell| cell.heft).collect()));
        second
            .row(row(format!("{connectivity}%"), cells.iter().map(|cell| cell.proposed).collect()));
    }
    let column =
        |at: usize| Speedups::mean(&rows.iter().map(|cells| cells[at]).collect::<Vec<_>>());
    let means: Vec<_> = (0..PROCESSORS.len()).map(column).collect();
    let ours = |pick: fn(&Speedups) -> f64| means.iter().map(pick).collect::<Vec<_>>();
    let lines = [
        ("HEFT", ours(|mean| mean.heft)),
        ("HEFT, published", PUBLISHED_MEANS[0].into()),
        ("proposed", ours(|mean| mean.proposed)),
        ("proposed, published", PUBLISHED_MEANS[1].into()),
        ("HEFT without contention", ours(|mean| mean.heft_planned)),
    ];
    let mut third = table("Table 3: the mean speed-up", "scheduler");
    lines.iter().for_each(|(name, figures)| third.row(row((*name).into(), figures.clone())));
    let series = lines.map(|(name, figures)| {
        (name.into(), PROCESSORS.map(f64::from).into_iter().zip(figures).collect())
    });
    let chart = Chart {
        title: "Mean speed-up",
        x: Scale::Linear("processors"),
        y: Scale::Linear("speed-up"),
    };
    let plots = vec![("al-ofeishat-speed-up".into(), chart.lines(&series))];
    Report { tables: vec![first, second, third, networks(setup)], plots }
}

/// The paper's conclusions on links, duplex and the star, at the middle of its tables.
fn networks(Setup { seed, instances, workers }: Setup<'_>) -> Table {
    let networks = [
        ("one link", ONE_LINK),
        ("one duplex link", Network { duplex: true, ..ONE_LINK }),
        ("three links", Network { links: NonZeroU32::new(3), ..ONE_LINK }),
        ("unlimited links", Network::default()),
        ("one link, star", Network { topology: Topology::Star, ..ONE_LINK }),
    ];
    let title =
        "Al-Ofeishat: the speed-up on other networks, with 60 processors and 70% connectivity";
    let mut table = Table::new(title, ["network", "HEFT", "proposed"]);
    let found =
        workers.map(&networks, |&(_, network)| speedups(network, 60, 70, 5 * instances, seed));
    for ((name, _), found) in networks.iter().zip(found) {
        table.row([
            Value::text(name),
            Value::Number(found.heft, 2),
            Value::Number(found.proposed, 2),
        ]);
    }
    table
}

pub fn qb_muf(Setup { seed, instances, workers }: Setup<'_>) -> Report {
    const TIMES: [f64; 4] = [4000.0, 8000.0, 16_000.0, 24_000.0];
    let outcomes = workers.map(&Discipline::ALL, |&order| Outcome::of(order, 10 * instances, seed));
    let by_time = TIMES.map(|time| format!("by {time} s"));
    let columns =
        by_time.iter().map(String::as_str).chain(["in all", "within deadline", "mean wait (s)"]);
    let title = format!(
        "Lozano and Rivera: successes among {JOBS} jobs (machines, sizes and deadlines assumed)"
    );
    let mut table = Table::new(title, ["order"].into_iter().chain(columns));
    let mut series = Vec::new();
    for (order, outcome) in Discipline::ALL.into_iter().zip(outcomes) {
        let successes =
            TIMES.into_iter().chain([f64::INFINITY]).map(|time| outcome.successes_by(time));
        let counts = successes.chain([outcome.in_time()]).map(|count| Value::Number(count, 1));
        let wait = Value::Number(outcome.mean_wait(), 0);
        table.row([Value::text(order.name())].into_iter().chain(counts).chain([wait]));
        let times = (0..=26).map(|step| f64::from(step) * 1000.0);
        series.push((
            order.name().into(),
            times.map(|time| (time, outcome.successes_by(time))).collect(),
        ));
    }
    let chart = Chart {
        title: "Successes over time",
        x: Scale::Linear("seconds"),
        y: Scale::Linear("jobs"),
    };
    Report { tables: vec![table], plots: vec![("qb-muf-successes".into(), chart.lines(&series))] }
}
