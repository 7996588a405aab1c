//! The experiments of the three companion papers.
