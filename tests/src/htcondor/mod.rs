//! A live HTCondor pool on loopback.
