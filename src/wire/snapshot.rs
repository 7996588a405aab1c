//! What the plugins know of one user's history.
