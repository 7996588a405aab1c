//! The list schedulers of the papers.
