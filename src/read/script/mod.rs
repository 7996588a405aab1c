//! Slurm batch scripts, and the task runners in them.
