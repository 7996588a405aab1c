//! Adding to the store.

use dagfit::history::{Allocation, Record};
use dagfit::units::UnixTime;
use rusqlite::{OptionalExtension, Params, Result, params};

use super::{OUTCOMES, Store};

/// HTCondor's history knows more than DAGMan's log does, and completes what that gave.
const ADD_ATTEMPT: &str = "
    INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET program = excluded.program, mips = excluded.mips, parents = excluded.parents
    WHERE program = '' AND excluded.program != ''";

impl Store {
    /// Adds a record to `owner`'s history, and tells whether it said anything new.
    pub fn add(&self, owner: &str, record: &Record) -> Result<bool> {
        let workflow = self.id(
            "SELECT id FROM workflows WHERE owner = ? AND name = ?",
            "INSERT INTO workflows (owner, name) VALUES (?, ?)",
            params![owner, record.workflow],
        )?;
        let is_new = match record.allocation {
            Some(allocation) => self.add_allocation(workflow, record, allocation)?,
            None => self.add_attempt(workflow, record)?,
        };
        if is_new {
            let mark = "INSERT INTO users VALUES (?, 1)
                        ON CONFLICT DO UPDATE SET is_stale = 1 WHERE NOT is_stale";
            self.change(mark, [owner])?;
        }
        Ok(is_new)
    }

    fn add_attempt(&self, workflow: i64, record: &Record) -> Result<bool> {
        let run = self.id(
            "SELECT id FROM runs WHERE workflow = ? AND label = ?",
            "INSERT INTO runs (workflow, label) VALUES (?, ?)",
            params![workflow, record.run],
        )?;
        let values = params![
            workflow,
            record.attempt,
            record.task,
            run,
            record.program,
            outcome(record),
            record.seconds.0,
            record.ended.0,
            record.host,
            record.mips,
            record.bytes.and_then(|bytes| i64::try_from(bytes.0).ok()),
            record.waited.map(|waited| waited.0),
            record.parents.as_ref().map(|parents| parents.join("\n")),
        ];
        self.change(ADD_ATTEMPT, values)
    }

    fn add_allocation(&self, workflow: i64, record: &Record, held: Allocation) -> Result<bool> {
        let values = params![
            workflow,
            record.attempt,
            outcome(record),
            record.seconds.0,
            record.ended.0,
            record.waited.map(|waited| waited.0),
            held.nodes.map(|nodes| nodes.0),
            held.time_limit.map(|limit| limit.0),
        ];
        self.change("INSERT OR IGNORE INTO allocations VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)
    }

    pub fn mark_published(&self, owner: &str) -> Result<()> {
        self.change("UPDATE users SET is_stale = 0 WHERE name = ? AND is_stale", [owner]).map(drop)
    }

    pub fn set_cursor(&self, source: &str, asked: UnixTime) -> Result<()> {
        self.change("INSERT OR REPLACE INTO cursors VALUES (?, ?)", (source, asked.0)).map(drop)
    }

    fn change(&self, statement: &str, values: impl Params) -> Result<bool> {
        Ok(self.connection.prepare_cached(statement)?.execute(values)? > 0)
    }

    fn id(&self, find: &str, insert: &str, key: impl Params + Copy) -> Result<i64> {
        match self.connection.prepare_cached(find)?.query_row(key, |row| row.get(0)).optional()? {
            Some(id) => Ok(id),
            None => self.connection.prepare_cached(insert)?.insert(key),
        }
    }
}

fn outcome(record: &Record) -> Option<usize> {
    OUTCOMES.iter().position(|&outcome| outcome == record.outcome)
}
