//! The experiments of the three companion papers.

pub mod al_ofeishat;
mod connected;
pub mod dail;
pub mod qb_muf;

pub use connected::ConnectedDag;

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}
