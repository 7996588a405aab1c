//! Turning a profile and a request into the fields that slurmctld rewrites.
