//! dagfit predicts how many machines a workflow should ask for.

// The stages are public for this workspace's command and plugins. They are hidden because only
// the items re-exported below keep their shape from one release to the next.
#[doc(hidden)]
pub mod decide;
#[doc(hidden)]
pub mod estimate;
#[doc(hidden)]
pub mod limits;
#[doc(hidden)]
pub mod plan;
#[doc(hidden)]
pub mod policy;
#[doc(hidden)]
pub mod predict;
#[doc(hidden)]
pub mod read;
#[doc(hidden)]
pub mod request;
#[doc(hidden)]
pub mod sandbox;
#[doc(hidden)]
pub mod schedule;
#[doc(hidden)]
pub mod select;
#[doc(hidden)]
pub mod site;
#[doc(hidden)]
pub mod source;
#[doc(hidden)]
pub mod spec;
#[doc(hidden)]
pub mod stored;
#[doc(hidden)]
pub mod units;
#[doc(hidden)]
pub mod wire;
#[doc(hidden)]
pub mod workflow;

mod error;
mod ffi;
#[cfg(test)]
mod testing;

pub use decide::{Action, Decision};
pub use error::{Error, Result};
pub use plan::Planner;
pub use policy::Policy;
pub use units::{Seconds, Slots};
