//! Sends log records and panics to Slurm's logger.

use std::ffi::CString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use log::{Level, LevelFilter, Log, Metadata, Record};

/// How loudly a plugin speaks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    /// In slurmctld's log, at each record's own level.
    Daemon,
    /// On a user's terminal, and so only under `sbatch -vv`.
    Client,
}

impl Log for Voice {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        let write = match (self, record.level()) {
            (Self::Daemon, Level::Error | Level::Warn) => crate::slurm_error,
            (Self::Daemon, Level::Info) => crate::slurm_info,
            _ => crate::slurm_debug,
        };
        // A user's text must not be able to forge a line of the log.
        let line = record.args().to_string().replace(char::is_control, " ");
        let line = CString::new(line).unwrap_or_default();
        // SAFETY: the format takes one string, and `line` is one.
        unsafe { write(c"dagfit: %s".as_ptr(), line.as_ptr()) }
    }

    fn flush(&self) {}
}

/// Runs the body of an entry point. A panic is logged, and goes no further.
pub fn guarded<T>(voice: &'static Voice, body: impl FnOnce() -> T) -> Option<T> {
    static SET_UP: Once = Once::new();
    SET_UP.call_once(|| {
        // Each plugin has its own copy of std and of log, so these touch nobody else's.
        _ = log::set_logger(voice);
        log::set_max_level(LevelFilter::Debug);
        panic::set_hook(Box::new(|panic| log::error!("{panic}")));
    });
    panic::catch_unwind(AssertUnwindSafe(body)).ok()
}
