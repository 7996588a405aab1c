-- Version 1. Times are in seconds, and moments in seconds since 1970.

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    -- Set together with each change, and cleared once the snapshot shows it.
    is_stale INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE workflows (
    id INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (owner, name)
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    workflow INTEGER NOT NULL REFERENCES workflows,
    label TEXT NOT NULL,
    UNIQUE (workflow, label)
);

-- An attempt is the same in every log that tells of it, although the logs may label its run
-- differently.
CREATE TABLE attempts (
    workflow INTEGER NOT NULL REFERENCES workflows,
    attempt TEXT NOT NULL,
    task TEXT NOT NULL,
    run INTEGER NOT NULL REFERENCES runs,
    program TEXT NOT NULL,
    -- 0 completed, 1 failed, 2 timed out
    outcome INTEGER NOT NULL,
    seconds REAL NOT NULL,
    ended INTEGER NOT NULL,
    host TEXT,
    mips REAL,
    bytes INTEGER,
    waited REAL,
    -- One name a line; NULL if the log does not tell the graph.
    parents TEXT,
    UNIQUE (workflow, attempt, task)
);
CREATE INDEX attempts_of_run ON attempts (run, ended);

-- Slurm jobs that are not tasks of an array.
CREATE TABLE allocations (
    workflow INTEGER NOT NULL REFERENCES workflows,
    attempt TEXT NOT NULL,
    outcome INTEGER NOT NULL,
    seconds REAL NOT NULL,
    ended INTEGER NOT NULL,
    waited REAL,
    nodes INTEGER,
    time_limit REAL,
    PRIMARY KEY (workflow, attempt)
) WITHOUT ROWID;

-- When each live batch system last answered in full.
CREATE TABLE cursors (
    source TEXT PRIMARY KEY,
    asked INTEGER NOT NULL
) WITHOUT ROWID;
