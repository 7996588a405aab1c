//! What a user asks a batch system for, in the batch system's own terms but free of its ABI.

pub mod array;
pub mod layout;
pub mod slurm;
pub mod step;
