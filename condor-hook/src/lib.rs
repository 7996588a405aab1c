//! The library that DAGMan loads.
