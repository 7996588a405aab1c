//! Which machines, and how soon: the three companion papers.
//!
//! - [`broker`]: each partition bids a time and a cost, and one is picked (Al-Ofeishat).
//! - [`search`]: the best group of machines for a performance model (Dail, Casanova and Berman).
//! - [`urgency`]: how far a waiting job moves in the queue (Lozano and Rivera).

pub mod broker;
mod job;
pub mod search;
pub mod urgency;

pub use job::Job;
