//! The logs of past runs.
