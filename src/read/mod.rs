//! Readers of workflows, batch scripts and run logs. Nothing here runs or changes a user's file.

pub mod dagman;
pub mod log;
pub mod script;
mod submission;

pub use submission::{Format, Obstacle, ObstacleKind, RawGraph, Submission, Target};
