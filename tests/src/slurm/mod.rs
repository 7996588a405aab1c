//! A live Slurm cluster on loopback.
