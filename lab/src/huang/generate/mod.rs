//! Synthetic workflows and platforms (III.2, IV.2). The same seed gives the same result.

mod montage;
mod random;
mod universe;

use dagfit::units::{Bandwidth, Bytes, Seconds};
pub use montage::Montage;
pub use random::RandomDag;
pub use universe::Universe;

/// The clock rate on which the dissertation states runtimes.
pub const REFERENCE_GHZ: f64 = 1.5;

/// The size of a task's output, such that sending it takes `ccr` times its runtime (IV.2.1).
fn output_size(runtime: Seconds, ccr: f64) -> Bytes {
    Bytes((ccr * runtime.0 * Bandwidth::REFERENCE.0).round() as u64)
}
