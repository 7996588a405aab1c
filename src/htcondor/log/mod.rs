//! What HTCondor records of finished jobs: its history, and a DAG's log of events.

mod events;
mod history;

pub use history::ATTRIBUTES as HISTORY_ATTRIBUTES;

use crate::history::log::LogFormat;

pub(crate) const FORMATS: [LogFormat; 2] = [
    LogFormat {
        // `condor_history` prints nothing when no job has ended.
        opens: |first, head| first.is_empty() || history::opens(first, head),
        parser: |_| Box::new(history::History::default()),
    },
    LogFormat {
        opens: |first, _| events::opens(first),
        parser: |name| Box::new(events::NodesLog::new(name)),
    },
];
