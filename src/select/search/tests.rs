use proptest::prelude::*;

use super::*;
use crate::policy::selection::Exchange;

const LOCAL: Option<Path> = Some(Path { bandwidth: Bandwidth(1e9), latency: Seconds(1.0) });
const FAR: Option<Path> = Some(Path { bandwidth: Bandwidth(1e9), latency: Seconds(100.0) });

fn machines(count: u32, speed: f64, memory: Option<u64>, site: usize) -> Machines {
    Machines { count, cores: 1, speed, memory: memory.map(Bytes), site }
}

fn grid(machines: Vec<Machines>) -> Grid {
    Grid { machines, paths: vec![vec![LOCAL, FAR], vec![FAR, LOCAL]] }
}

/// A row takes a second, and ten bytes of memory hold one.
fn strips(rows: u64, exchange: Exchange) -> Strips {
    let (iterations, seconds_per_row, bytes_per_row, message_bytes) = (1.0, 1.0, 8.0, 0.0);
    Strips { rows, iterations, seconds_per_row, bytes_per_row, exchange, message_bytes }
}

fn everything(grid: &Grid) -> Vec<Member> {
    grid.machines.iter().enumerate().map(|(kind, m)| Member { kind, count: m.count }).collect()
}

fn best(grid: &Grid, strips: Strips) -> Option<(Vec<(usize, u32)>, f64)> {
    let found = search(grid, &TimeBalancer(strips), &strips)?;
    Some((found.group.iter().map(|member| (member.kind, member.count)).collect(), found.time.0))
}

#[test]
fn rows_follow_speed_until_memory_runs_out() {
    let mapper = TimeBalancer(strips(400, Exchange::None));
    let roomy = grid(vec![machines(1, 1.0, None, 0), machines(1, 3.0, None, 0)]);
    assert_eq!(mapper.map(&roomy, &everything(&roomy)), Some(vec![100, 300]));
    let tight = grid(vec![machines(1, 1.0, None, 0), machines(1, 3.0, Some(1500), 0)]);
    assert_eq!(mapper.map(&tight, &everything(&tight)), Some(vec![250, 150]));
    let small = grid(vec![machines(2, 1.0, Some(1500), 0)]);
    assert_eq!(mapper.map(&small, &everything(&small)), None);
}

#[test]
fn the_group_stops_growing_where_exchanges_cost_more_than_they_save() {
    // 100 / p + (p − 1) is least at p = 10.
    let grid = grid(vec![machines(50, 1.0, None, 0)]);
    assert_eq!(best(&grid, strips(100, Exchange::All)), Some((vec![(0, 10)], 19.0)));
}

#[test]
fn a_distant_site_is_used_only_when_the_problem_needs_it() {
    let grid = grid(vec![machines(2, 1.0, Some(1000), 0), machines(2, 2.0, Some(1000), 1)]);
    assert_eq!(best(&grid, strips(100, Exchange::Neighbours)), Some((vec![(1, 2)], 26.0)));
    assert_eq!(best(&grid, strips(390, Exchange::Neighbours)).unwrap().0, [(0, 2), (1, 2)]);
    assert_eq!(best(&grid, strips(401, Exchange::Neighbours)), None);
}

#[test]
fn the_memory_metric_finds_a_group_that_the_fastest_machines_miss() {
    let grid = grid(vec![machines(9, 1.1, Some(20), 0), machines(1, 1.0, Some(1000), 0)]);
    let chatty = Strips { seconds_per_row: 0.01, ..strips(100, Exchange::All) };
    assert_eq!(best(&grid, chatty), Some((vec![(1, 1)], 1.0)));
}

#[test]
fn a_huge_pool_gives_few_candidates_and_keeps_to_the_sizes_allowed() {
    let groups = grid(vec![machines(1_000_000, 1.0, None, 0)]).candidates(5..=900_000);
    let sizes: Vec<_> = groups.iter().map(|group| group[0].count).collect();
    assert!(sizes.len() < 1000);
    assert_eq!((sizes[0], sizes[sizes.len() - 1]), (5, 900_000));
}

proptest! {
    #![proptest_config(crate::testing::seeded(200))]

    #[test]
    fn no_division_of_the_rows_beats_the_balanced_one(
        kinds in [(1..4u32, 1..9u8, 10..200u64), (1..4u32, 1..9u8, 10..200u64), (1..4u32, 1..9u8, 10..200u64)],
        rows in 3..40u64,
    ) {
        let kind = |(count, speed, memory): (u32, u8, u64)| machines(count, speed.into(), Some(memory), 0);
        let (grid, strips) = (grid(kinds.map(kind).into()), strips(rows, Exchange::Neighbours));
        let group = everything(&grid);
        let divisions = (0..=rows).flat_map(|a| (0..=rows - a).map(move |b| vec![a, b, rows - a - b]));
        let best = divisions
            .filter(|rows| rows.iter().zip(&group).all(|(&rows, member)| rows >= member.count.into()))
            .filter_map(|rows| Some(strips.predict(&grid, &group, &rows)?.0))
            .reduce(f64::min);
        let found = Schedule::generate(&grid, group, &TimeBalancer(strips), &strips);
        prop_assert_eq!(found.is_some(), best.is_some());
        if let Some((found, best)) = found.zip(best) {
            prop_assert_eq!(found.mapping.iter().sum::<u64>(), rows);
            prop_assert!((found.time.0 - best).abs() < 1e-9);
        }
    }
}

#[test]
fn a_workflow_gets_the_fast_machines_that_it_can_keep_busy() {
    use crate::simulate::{Order, Setup};
    use crate::units::{Nodes, Slots};
    let seconds = [10.0, 40.0, 40.0, 40.0];
    let workflow = &crate::testing::workflow(&seconds, &[(0, 1), (0, 2), (0, 3)]);
    let (order, setup) = (&Order::first_come(workflow), &|Nodes(count)| Setup::ideal(Slots(count)));
    let farm = Simulated { workflow, seconds: &seconds, order, setup };
    let grid = grid(vec![machines(8, 1.0, None, 0), machines(8, 2.0, None, 0)]);
    let found = search(&grid, &farm, &farm).unwrap();
    assert_eq!((found.group, found.time), (vec![Member { kind: 1, count: 3 }], Seconds(25.0)));
}
