//! Reading the store, a row at a time.

use dagfit::history::{
    Compiler, Digest, Ending, Outcome, QueueWait, Record, Snapshot, Speeds, Summary,
};
use dagfit::site::Site;
use dagfit::units::{Bytes, Nodes, Seconds, UnixTime};
use rusqlite::{OptionalExtension, Result, Row, params};

use super::{OUTCOMES, Store};

/// Queue waits are taken from the jobs that ended this shortly before the last one.
const QUEUE_WAIT_SECONDS: u32 = 30 * 86_400;

/// Labels are mostly job ids, which order the runs of a log that has no dates.
const RUNS: &str = "
    SELECT runs.id, name, (SELECT max(ended) FROM attempts WHERE run = runs.id) AS last
    FROM workflows JOIN runs ON workflow = workflows.id
    WHERE owner = ? AND last IS NOT NULL
    ORDER BY last DESC, length(label) DESC, label DESC, name";

/// In the order of submission, as far as job ids and starting times tell it.
const ATTEMPTS: &str = "
    SELECT task, attempt, program, outcome, seconds, ended, host, mips, bytes, waited, parents
    FROM attempts WHERE run = ? ORDER BY CAST(attempt AS INTEGER), rowid";

/// The last job of each name that did not fail, if it timed out.
const TIMEOUTS: &str = "
    SELECT name, seconds FROM workflows JOIN allocations ON workflow = id
    WHERE owner = ? AND outcome = 2 AND attempt = (
        SELECT attempt FROM allocations WHERE workflow = id AND outcome != 1
        ORDER BY ended DESC, CAST(attempt AS INTEGER) DESC LIMIT 1)
    ORDER BY ended DESC";

const QUEUE_WAITS: &str = "
    FROM allocations WHERE nodes BETWEEN ?1 AND ?2 AND waited IS NOT NULL AND ended >= ?3";

/// The job that was running, in a folder above the workflow, from the run's start to its end.
const TIME_LIMIT: &str = "
    SELECT time_limit FROM workflows JOIN allocations ON workflow = id
    WHERE owner = ?1 AND ended - seconds <= ?3 + 2 AND ended + 2 >= ?4
        AND instr(?2 || '/', rtrim(name, replace(name, '/', ''))) = 1
    ORDER BY seconds LIMIT 1";

pub struct StoredRun {
    id: i64,
    pub workflow: String,
}

impl Store {
    /// Each user, and whether their snapshot lacks something.
    pub fn users(&self) -> Result<Vec<(String, bool)>> {
        let mut statement = self.connection.prepare("SELECT name, is_stale FROM users")?;
        statement.query_map([], |row| row.try_into())?.collect()
    }

    pub fn cursor(&self, source: &str) -> Result<Option<UnixTime>> {
        let query = "SELECT asked FROM cursors WHERE source = ?";
        self.connection.query_row(query, [source], |row| row.get(0).map(UnixTime)).optional()
    }

    /// Visits a user's runs, newest first.
    pub fn runs(&self, owner: &str, mut visit: impl FnMut(StoredRun) -> Result<()>) -> Result<()> {
        let mut statement = self.connection.prepare_cached(RUNS)?;
        let run = |row: &Row| Ok(StoredRun { id: row.get(0)?, workflow: row.get(1)? });
        statement.query_map([owner], run)?.try_for_each(|run| visit(run?))
    }

    pub fn records(&self, run: &StoredRun, mut visit: impl FnMut(Record)) -> Result<()> {
        let mut statement = self.connection.prepare_cached(ATTEMPTS)?;
        let mut records = statement.query_map([run.id], |row| record(run, row))?;
        records.try_for_each(|record| record.map(&mut visit))
    }

    /// Where the site does not say which Mips is speed 1, it is that of the user's usual machine.
    pub fn speeds(&self, owner: &str, site: &Site) -> Result<Speeds> {
        let query =
            "SELECT avg(mips) FROM workflows JOIN attempts ON workflow = id WHERE owner = ?";
        Ok(Speeds::new(site, self.connection.query_row(query, [owner], |row| row.get(0))?))
    }

    fn summary(&self, run: &StoredRun, speeds: &Speeds) -> Result<Summary> {
        let mut digest = Digest::default();
        self.records(run, |record| digest.push(&record, speeds.of(&record)))?;
        Ok(digest.finish())
    }

    /// A user's snapshot, without the queue waits that all users share.
    pub fn snapshot(&self, owner: &str, site: &Site) -> Result<Snapshot> {
        let (mut compiler, speeds) = (Compiler::default(), self.speeds(owner, site)?);
        let mut timeouts = self.connection.prepare_cached(TIMEOUTS)?;
        for timeout in timeouts.query_map([owner], |row| <(String, f64)>::try_from(row))? {
            let (workflow, seconds) = timeout?;
            compiler.note(&workflow, Ending::TimedOut(Seconds(seconds)));
        }
        self.runs(owner, |run| {
            if compiler.wants(&run.workflow) {
                compiler.add(self.summary(&run, &speeds)?);
            }
            Ok(())
        })?;
        Ok(compiler.finish())
    }

    pub fn queue_waits(&self) -> Result<Vec<QueueWait>> {
        let bounds = "SELECT max(nodes), max(ended) - ? FROM allocations WHERE waited IS NOT NULL";
        let (largest, since): (Option<u32>, Option<i64>) =
            self.connection.query_row(bounds, [QUEUE_WAIT_SECONDS], |row| row.try_into())?;
        let sizes = (0..u32::BITS).map(|power| 1 << power);
        let sizes = sizes.take_while(|nodes| largest.is_some_and(|largest| nodes / 2 < largest));
        sizes.filter_map(|nodes| self.queue_wait(nodes, since).transpose()).collect()
    }

    fn queue_wait(&self, nodes: u32, since: Option<i64>) -> Result<Option<QueueWait>> {
        let (count, least) = (format!("SELECT count(*) {QUEUE_WAITS}"), nodes / 2 + 1);
        let jobs: u64 =
            self.connection.query_row(&count, (least, nodes, since), |row| row.get(0))?;
        let median = format!("SELECT waited {QUEUE_WAITS} ORDER BY waited LIMIT 1 OFFSET ?4");
        let wait =
            |row: &Row| Ok(QueueWait { nodes: Nodes(nodes), median: Seconds(row.get(0)?), jobs });
        self.connection.query_row(&median, (least, nodes, since, jobs / 2), wait).optional()
    }

    /// The time limit of the Slurm job in which a workflow ran during `span`.
    pub fn time_limit(
        &self,
        owner: &str,
        workflow: &str,
        span: [UnixTime; 2],
    ) -> Result<Option<Seconds>> {
        let values = params![owner, workflow, span[0].0, span[1].0];
        let limit = self.connection.query_row(TIME_LIMIT, values, |row| row.get(0)).optional()?;
        Ok(Option::flatten(limit).map(Seconds))
    }
}

fn record(run: &StoredRun, row: &Row) -> Result<Record> {
    let parents: Option<String> = row.get(10)?;
    Ok(Record {
        workflow: run.workflow.clone(),
        task: row.get(0)?,
        attempt: row.get(1)?,
        program: row.get(2)?,
        outcome: OUTCOMES.get(row.get::<_, usize>(3)?).copied().unwrap_or(Outcome::Failed),
        seconds: Seconds(row.get(4)?),
        ended: UnixTime(row.get(5)?),
        host: row.get(6)?,
        mips: row.get(7)?,
        bytes: row.get::<_, Option<u64>>(8)?.map(Bytes),
        waited: row.get::<_, Option<f64>>(9)?.map(Seconds),
        parents: parents.map(|names| names.lines().map(str::to_owned).collect()),
        ..Record::default()
    })
}
