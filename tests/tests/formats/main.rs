//! The readers of workflow formats, against known answers and the real tools.

mod cases;
mod corpus;
mod makeflow;
mod spec;
