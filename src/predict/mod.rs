//! How long a workflow takes at each size: the models propose and a simulation verifies.

pub mod model;
