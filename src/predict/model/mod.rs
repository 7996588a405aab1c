//! Huang's regression models.
