//! The generators, training and experiments of Huang's dissertation.

pub mod curve;
pub mod export;
pub mod generate;
pub mod reproduce;
pub mod train;
