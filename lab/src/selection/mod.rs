//! The experiments of the three companion papers.

mod al_ofeishat;
mod connected;
mod dail;
mod qb_muf;
mod reports;

pub use connected::ConnectedDag;
pub use reports::{Setup, al_ofeishat, dail, qb_muf};
