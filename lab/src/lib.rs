//! Generators, training, replay and the papers' experiments. Never linked into a plugin.

pub mod huang;
pub mod parallel;
pub mod replay;
pub mod selection;
