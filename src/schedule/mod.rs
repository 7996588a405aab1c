//! Heuristics that plan a schedule, and the simulator of the dispatchers that run one.

pub mod dispatch;
pub mod heuristic;
pub mod linked;
