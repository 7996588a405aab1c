//! Applications that give each machine a strip of rows, and alternate computing and exchanging.

use super::{Grid, Machines, Mapper, Member, PerformanceModel};
use crate::policy::selection::{DeclaredModel, Exchange};
use crate::units::Seconds;

/// The share of a machine's memory that rows may fill. The rest is for the program and buffers.
const USABLE_MEMORY: f64 = 0.8;

/// The compute-and-exchange model, for one problem. Jacobi and Game of Life are two cases of it.
///
/// Its mapping is the rows of each member, which that member's machines share evenly.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strips {
    pub rows: u64,
    pub iterations: f64,
    /// For one iteration, on one core of speed 1.
    pub seconds_per_row: f64,
    pub bytes_per_row: f64,
    pub exchange: Exchange,
    /// What a neighbour is sent, or what each row adds to the vector that all are sent.
    pub message_bytes: f64,
}

/// Divides the rows so that all machines end an iteration together, as far as memory allows.
///
/// The paper solves a linear program. The same optimum follows from a bisection on the iteration
/// time, since each machine's rows depend on that alone, and it keeps the rows whole.
#[derive(Clone, Copy, Debug)]
pub struct TimeBalancer(pub Strips);

impl Strips {
    /// `model` for a problem of `size` cells along each dimension.
    pub fn new(model: &DeclaredModel, size: u64) -> Self {
        let cells_per_row = (size as f64).powi(i32::from(model.dimensions) - 1);
        let cells_sent = if model.exchange == Exchange::Neighbours { cells_per_row } else { 1.0 };
        Self {
            rows: size,
            iterations: model.iterations.0,
            seconds_per_row: model.seconds_per_cell.0 * cells_per_row,
            bytes_per_row: model.bytes_per_cell.0 as f64 * cells_per_row,
            exchange: model.exchange,
            message_bytes: model.message_bytes_per_cell.0 as f64 * cells_sent,
        }
    }

    /// The most rows that one of `machines` holds.
    pub(crate) fn capacity(&self, machines: &Machines) -> u64 {
        let rows = machines.memory.map(|m| m.0 as f64 * USABLE_MEMORY / self.bytes_per_row);
        rows.map_or(self.rows, |rows| self.rows.min(rows as u64))
    }

    /// The seconds that the worst placed machine of each member exchanges for in one iteration.
    fn exchange_seconds(&self, grid: &Grid, group: &[Member]) -> Option<Vec<f64>> {
        match self.exchange {
            Exchange::None => Some(vec![0.0; group.len()]),
            Exchange::Neighbours => {
                (0..group.len()).map(|at| self.with_neighbours(grid, group, at)).collect()
            }
            Exchange::All => Some(vec![self.with_all(grid, group)?; group.len()]),
        }
    }

    fn with_neighbours(&self, grid: &Grid, group: &[Member], at: usize) -> Option<f64> {
        let member = group[at];
        let to = |other: Option<&Member>| match other {
            Some(&other) => Some(grid.path(member, other)?.seconds_for(self.message_bytes)),
            None => Some(0.0),
        };
        let (before, after) = (to(group[..at].last())?, to(group.get(at + 1))?);
        if member.count == 1 {
            return Some(before + after);
        }
        let within = to(Some(&member))?;
        Some(within + before.max(after).max(if member.count > 2 { within } else { 0.0 }))
    }

    /// Each machine sends its part to each other in turn, and nobody goes on until all have.
    fn with_all(&self, grid: &Grid, group: &[Member]) -> Option<f64> {
        let machines: f64 = group.iter().map(|member| f64::from(member.count)).sum();
        let part = self.message_bytes * self.rows as f64 / machines;
        let sending = |from: Member| {
            let to_each = group.iter().map(|&to| match to.count - u32::from(to == from) {
                0 => Some(0.0),
                others => Some(f64::from(others) * grid.path(from, to)?.seconds_for(part)),
            });
            to_each.sum::<Option<f64>>()
        };
        group.iter().try_fold(0.0, |longest: f64, &from| Some(longest.max(sending(from)?)))
    }
}

impl PerformanceModel<Vec<u64>> for Strips {
    fn predict(&self, grid: &Grid, group: &[Member], rows: &Vec<u64>) -> Option<Seconds> {
        let exchange = self.exchange_seconds(grid, group)?;
        let mut iteration: f64 = 0.0;
        for ((member, rows), exchange) in group.iter().zip(rows).zip(exchange) {
            let (machines, most) =
                (&grid.machines[member.kind], rows.div_ceil(member.count.into()));
            if most > self.capacity(machines) {
                return None;
            }
            iteration =
                iteration.max(most as f64 * self.seconds_per_row / machines.power() + exchange);
        }
        Some(Seconds(iteration * self.iterations))
    }
}

/// One member's terms in the balance.
struct Lane {
    machines: u64,
    /// A row for each core, so that no process is left without one.
    least_rows: u64,
    most_rows: u64,
    seconds_per_row: f64,
    exchange_seconds: f64,
}

impl Lane {
    /// The rows that the member completes in `seconds`, or its minimum.
    fn rows_within(&self, seconds: f64) -> u64 {
        let each = ((seconds - self.exchange_seconds) / self.seconds_per_row) as u64;
        each.clamp(self.least_rows, self.most_rows).saturating_mul(self.machines)
    }
}

impl Mapper for TimeBalancer {
    type Mapping = Vec<u64>;

    fn map(&self, grid: &Grid, group: &[Member]) -> Option<Vec<u64>> {
        let Self(strips) = self;
        let lane = |(member, exchange_seconds): (&Member, f64)| {
            let machines = &grid.machines[member.kind];
            let (least_rows, most_rows) = (machines.cores.into(), strips.capacity(machines));
            let seconds_per_row = strips.seconds_per_row / machines.power();
            let machines = member.count.into();
            let lane = Lane { machines, least_rows, most_rows, seconds_per_row, exchange_seconds };
            (least_rows <= most_rows).then_some(lane)
        };
        let exchange = strips.exchange_seconds(grid, group)?;
        let lanes: Vec<_> = group.iter().zip(exchange).map(lane).collect::<Option<_>>()?;
        let total =
            |seconds| lanes.iter().map(|l| l.rows_within(seconds)).fold(0, u64::saturating_add);

        let full = |lane: &Lane| {
            (lane.most_rows as f64 + 1.0) * lane.seconds_per_row + lane.exchange_seconds
        };
        let (mut short, mut enough) = (0.0, lanes.iter().map(full).fold(0.0, f64::max));
        if total(short) > strips.rows || total(enough) < strips.rows {
            return None;
        }
        for _ in 0..f64::MANTISSA_DIGITS {
            let middle = f64::midpoint(short, enough);
            *(if total(middle) < strips.rows { &mut short } else { &mut enough }) = middle;
        }
        let mut missing = strips.rows - total(short);
        let share = |lane: &Lane| {
            let extra = missing.min(lane.rows_within(enough) - lane.rows_within(short));
            missing -= extra;
            lane.rows_within(short) + extra
        };
        Some(lanes.iter().map(share).collect())
    }
}
