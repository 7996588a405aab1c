//! The generators, training and experiments of Huang's dissertation.
