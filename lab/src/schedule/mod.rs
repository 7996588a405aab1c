//! The papers' schedulers, which plan each task's host and start beforehand.

pub mod heuristic;
pub mod linked;
