//! Past runs: the logs that tell of them, and the summaries that are kept for each user.

mod compile;
mod digest;
pub mod log;
mod record;
pub mod snapshot;
mod speed;
pub(crate) mod spread;

pub use compile::Compiler;
pub(crate) use digest::share_program;
pub use digest::{Digest, Ending, Summary};
pub(crate) use record::{ARRAY_MARK, Launch};
pub use record::{Allocation, Outcome, Record};
pub(crate) use snapshot::task_key;
pub use snapshot::{KindTimes, QueueWait, Run, Snapshot, Timeout};
pub use speed::Speeds;
