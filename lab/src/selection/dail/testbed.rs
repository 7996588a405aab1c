//! The slides' testbed. They give the machines; the networks and the loads are assumed.

use dagfit::select::search::{Grid, Machines, Path};
use dagfit::units::{Bandwidth, Bytes, Seconds};
use rand::Rng;

pub const UCSD: usize = 0;
pub const UTK: usize = 1;
const UIUC: usize = 2;

/// The site, count, clock rate in MHz and memory in MiB of the circus, torc, opus and major machines.
const MACHINES: [(usize, u32, f64, u64); 5] = [
    (UCSD, 2, 450.0, 256),
    (UCSD, 4, 400.0, 256),
    (UTK, 8, 550.0, 512),
    (UIUC, 4, 450.0, 256),
    (UIUC, 6, 266.0, 128),
];

/// Assumed: the clock rate that has speed 1 for the built-in models.
const REFERENCE_MHZ: f64 = 20_000.0;

/// The slides' 100 Mbit/s Ethernet, with an assumed latency.
const LOCAL: Path = Path { bandwidth: Bandwidth(12.5e6), latency: Seconds(0.2e-3) };

/// Assumed: 5 Mbit/s and 30 ms.
const WIDE: Path = Path { bandwidth: Bandwidth(0.625e6), latency: Seconds(30e-3) };

/// Assumed: other users' work takes 20% to 75% of this share of the machines.
const BUSY_SHARE: f64 = 0.3;

/// Assumed: a forecast is off by up to this share.
const FORECAST_ERROR: f64 = 0.1;

/// The machines at the first `sites` sites as their data sheets have them, one process on each.
pub fn nominal(sites: usize) -> Grid {
    let kinds = MACHINES.into_iter().filter(|&(site, ..)| site < sites);
    let each = |(site, count, mhz, mebibytes): (usize, u32, f64, u64)| {
        let memory = Some(Bytes::from_mebibytes(mebibytes));
        vec![
            Machines { count: 1, cores: 1, speed: mhz / REFERENCE_MHZ, memory, site };
            count as usize
        ]
    };
    let from = |from| (0..sites).map(|to| Some(if from == to { LOCAL } else { WIDE })).collect();
    Grid { machines: kinds.flat_map(each).collect(), paths: (0..sites).map(from).collect() }
}

/// `grid` with others at work on some machines, and 50% to 100% of each link free.
pub fn loaded(grid: &Grid, random: &mut impl Rng) -> Grid {
    let mut grid = grid.clone();
    for machine in &mut grid.machines {
        if random.random_bool(BUSY_SHARE) {
            machine.speed *= random.random_range(0.25..0.8);
        }
    }
    scale_links(&mut grid, || random.random_range(0.5..1.0));
    grid
}

/// What a monitor such as the Network Weather Service would say of `grid`.
pub fn forecast(grid: &Grid, random: &mut impl Rng) -> Grid {
    let mut grid = grid.clone();
    let mut error = || 1.0 + random.random_range(-FORECAST_ERROR..FORECAST_ERROR);
    grid.machines.iter_mut().for_each(|machine| machine.speed *= error());
    scale_links(&mut grid, error);
    grid
}

fn scale_links(grid: &mut Grid, mut factor: impl FnMut() -> f64) {
    for from in 0..grid.paths.len() {
        for to in 0..=from {
            let scaled =
                |path: Path| Path { bandwidth: Bandwidth(path.bandwidth.0 * factor()), ..path };
            let path = grid.paths[from][to].map(scaled);
            (grid.paths[from][to], grid.paths[to][from]) = (path, path);
        }
    }
}
