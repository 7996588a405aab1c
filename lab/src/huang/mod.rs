//! The generators, training and experiments of Huang's dissertation.

pub mod export;
pub mod generate;
