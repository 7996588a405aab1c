//! The plugins that Slurm loads.
