//! Generators, training, replay and the papers' experiments. Never linked into a plugin.

pub mod gantt;
pub mod huang;
pub mod parallel;
pub mod plot;
pub mod replay;
pub mod report;
pub mod selection;
