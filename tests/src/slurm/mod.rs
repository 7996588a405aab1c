//! A live Slurm cluster on loopback.
//!
//! It has the nodes `slow1..`, `mid1..` and `fast1..`, each with two CPUs, 4,000 MB and its class
//! as a feature, in the default partition `main`. Slurm prefers them in that order.

mod cluster;
mod farm;
mod job;
pub mod referee;
mod user;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use cluster::{Cluster, ClusterBuilder};
pub use job::Job;
pub use user::User;

/// Long enough for a loaded machine. A test that passes never waits this long.
const PATIENCE: Duration = Duration::from_secs(300);

/// Where downloaded tools are kept.
pub fn testbed() -> PathBuf {
    std::env::var_os("DAGFIT_TESTBED").unwrap_or("/var/cache/dagfit-testbed".into()).into()
}

/// Polls until `probe` has an answer.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}
