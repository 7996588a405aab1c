//! What the SPANK plugin tells slurmctld about a job.
