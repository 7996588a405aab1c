//! Bounds on input. Each is far above any real workflow, and is checked before memory is spent.

/// The largest file read. Five million DAGMan nodes with a `VARS` line each take about 400 MB.
pub(crate) const MAX_FILE_BYTES: u64 = 2 << 30;

/// The most tasks in a workflow, counting those that need no host.
pub(crate) const MAX_TASKS: usize = 10_000_000;

/// The most edges stored. A many-to-many dependency is stored as parents plus children.
pub const MAX_EDGES: usize = 100_000_000;

/// The deepest nesting of includes, splices, sub-workflows, loops or brackets.
pub const MAX_NESTING: usize = 64;

/// The longest text that one value may grow to when its macros or variables are expanded.
pub(crate) const MAX_EXPANSION_BYTES: usize = 1 << 20;
