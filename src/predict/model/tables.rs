//! What training produces and the model file holds.

use serde::{Deserialize, Serialize};

use super::Heuristic;

/// The heuristics that the size model is trained for (V.6), in the order of their slices.
pub const HEURISTICS: [Heuristic; 4] =
    [Heuristic::Mcp, Heuristic::Dls, Heuristic::Fca, Heuristic::Fcfs];

/// Indexed by heterogeneity, size, CCR and parallelism.
pub type Table = Vec<Vec<Vec<Vec<f64>>>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tables {
    /// The command that makes these tables again.
    pub command: String,
    pub grid: Grid,
    pub choice: Choice,
    pub ladder: Ladder,
    /// Each of [`HEURISTICS`] at each heterogeneity. In the file, each has a line of its own.
    #[serde(skip)]
    pub slices: Vec<Slice>,
}

/// The trained values of each quantity, in ascending order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub sizes: Vec<f64>,
    pub ccrs: Vec<f64>,
    pub parallelisms: Vec<f64>,
    pub regularities: Vec<f64>,
    pub thresholds: Vec<f64>,
    pub heterogeneities: Vec<f64>,
    pub scrs: Vec<f64>,
}

/// The size model for one heuristic at one heterogeneity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    pub heuristic: Heuristic,
    pub heterogeneity: f64,
    /// The fewest DAGs behind any point of the grid.
    pub instances: u32,
    /// Indexed by size and CCR.
    pub cells: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    /// One for each threshold.
    pub planes: Vec<Plane>,
    /// For each parallelism, log2(knee) against log2(SCR) below an SCR of 1 and above it (V.7.2).
    pub scr_slopes: Vec<[f64; 2]>,
}

/// `a`, `b` and `c` in log2(knee) = a·parallelism + b·regularity + c (V.2.4).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plane(pub [f64; 3]);

impl Plane {
    pub fn at(self, parallelism: f64, regularity: f64) -> f64 {
        let [a, b, c] = self.0;
        a * parallelism + b * regularity + c
    }
}

/// The heuristic model, on the grid's sizes, CCRs and parallelisms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub instances: u32,
    pub heterogeneities: Vec<f64>,
    /// For each SCR, MCP's best turn-around less FCA's, in seconds.
    pub leads: Vec<Table>,
}

/// The thresholds between fewer and slower hosts, on a grid of their own (Table VII-2).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ladder {
    pub instances: u32,
    /// The rungs' clock rates, from the fastest.
    pub ghz: Vec<f64>,
    pub heterogeneities: Vec<f64>,
    pub sizes: Vec<f64>,
    pub ccrs: Vec<f64>,
    pub parallelisms: Vec<f64>,
    /// For each step down, the share of the knee that matches the next clock rate at its best.
    pub shares: Vec<Table>,
}

impl Tables {
    /// Whether every index that a query can form exists.
    pub(super) fn check(&self) -> Result<(), String> {
        let Self { grid, choice, ladder, .. } = self;
        let choice_axes = [&choice.heterogeneities, &grid.sizes, &grid.ccrs, &grid.parallelisms];
        let ladder_axes =
            [&ladder.heterogeneities, &ladder.sizes, &ladder.ccrs, &ladder.parallelisms];
        let other_axes = [&grid.thresholds, &grid.heterogeneities, &grid.scrs];
        let ascends = |axis: &Vec<f64>| !axis.is_empty() && axis.is_sorted_by(|a, b| a < b);
        if !choice_axes.into_iter().chain(ladder_axes).chain(other_axes).all(ascends) {
            return Err("an axis is empty or out of order".into());
        }
        if grid.sizes[0] <= 0.0 || grid.scrs[0] <= 0.0 {
            return Err("sizes and SCRs must be positive".into());
        }
        if !each(&choice.leads, &grid.scrs, |table| spans(table, choice_axes)) {
            return Err("the heuristic model does not fit the grid".into());
        }
        let steps = ladder.ghz.is_sorted_by(|a, b| a > b && *b > 0.0)
            && ladder.ghz.len() == ladder.shares.len() + 1
            && !ladder.shares.is_empty();
        if !steps || !ladder.shares.iter().all(|table| spans(table, ladder_axes)) {
            return Err("the ladder does not fit its grid".into());
        }
        self.check_slices()
    }

    fn check_slices(&self) -> Result<(), String> {
        let grid = &self.grid;
        let spreads = |heuristic| grid.heterogeneities.iter().map(move |&h| (heuristic, h));
        let found = self.slices.iter().map(|slice| (slice.heuristic, slice.heterogeneity));
        if !found.eq(HEURISTICS.into_iter().flat_map(spreads)) {
            return Err("it needs one slice for each heuristic and heterogeneity".into());
        }
        let cell_fits = |cell: &Cell| {
            cell.planes.len() == grid.thresholds.len()
                && cell.scr_slopes.len() == grid.parallelisms.len()
        };
        let fits = |slice: &&Slice| {
            each(&slice.cells, &grid.sizes, |row| each(row, &grid.ccrs, cell_fits))
        };
        match self.slices.iter().find(|slice| !fits(slice)) {
            Some(slice) => Err(format!("a slice of {} does not fit the grid", slice.heuristic)),
            None => Ok(()),
        }
    }
}

/// Whether there is an item for each point of `axis`, and each `fits`.
fn each<T>(items: &[T], axis: &[f64], fits: impl Fn(&T) -> bool) -> bool {
    items.len() == axis.len() && items.iter().all(fits)
}

fn spans(table: &Table, [a, b, c, d]: [&Vec<f64>; 4]) -> bool {
    each(table, a, |x| each(x, b, |y| each(y, c, |z| z.len() == d.len())))
}
