//! Versioned formats that cross a process.

pub mod profile;
pub mod snapshot;
