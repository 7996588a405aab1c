//! Versioned formats that cross a process.

pub mod audit;
pub mod profile;
pub mod snapshot;
