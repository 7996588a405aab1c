//! What an admin does: install, check, watch, stop and remove.

mod package;
mod report;
mod slurm;
