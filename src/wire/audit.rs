//! The audit record: one line of JSON for every decision, skips included.
//!
//! Each process appends to `AUDIT_DIR/UID.jsonl`, named for its own user id, so the file's owner
//! says who vouches for its lines. slurmctld writes for all Slurm jobs. DAGMan writes as the user.

use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::decide::Decision;
use crate::site::UnixTime;
use crate::stored::Versioned;

const VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum System {
    Htcondor,
    Slurm,
}

impl std::fmt::Display for System {
    /// The name that JSON gives it.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub version: u32,
    /// Also stamped on the job, since a Slurm job has no number yet when it is decided.
    pub id: String,
    pub time: UnixTime,
    pub system: System,
    pub user: String,
    /// The batch system's number for the job, where it has one already.
    pub job: Option<String>,
    /// The job's name, or the DAG file.
    pub name: String,
    pub directory: String,
    /// Whether the decision's changes were really made.
    pub applied: bool,
    pub decision: Decision,
}

impl Record {
    /// A record of `decision` with a new id. The caller fills in what it knows of the job.
    pub fn new(system: System, user: String, decision: Decision) -> Self {
        let time = UnixTime::now();
        let noise = RandomState::new().hash_one((std::process::id(), std::time::Instant::now()));
        Self {
            version: VERSION,
            id: format!("{noise:016x}"),
            time,
            system,
            user,
            job: None,
            name: String::new(),
            directory: String::new(),
            applied: decision.applies(),
            decision,
        }
    }

    /// Reads one line of an audit file.
    pub fn parse(line: &str) -> Result<Self, String> {
        let probe: Versioned = serde_json::from_str(line).map_err(|error| error.to_string())?;
        probe.expect("audit record", VERSION)?;
        serde_json::from_str(line).map_err(|error| error.to_string())
    }

    /// Appends the record in one write. The caller logs a failure and lets the job go on.
    pub fn append(&self, folder: &Path) -> io::Result<()> {
        let uid = nix::unistd::geteuid().as_raw();
        let mut file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .mode(0o600)
            .custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK)
            .open(folder.join(format!("{uid}.jsonl")))?;
        // Every user can create files in the folder, so the name alone proves nothing.
        let found = file.metadata()?;
        if !found.is_file() || found.uid() != uid || found.nlink() != 1 {
            return Err(io::Error::other("the audit file is not a plain file of this user's"));
        }
        let mut line = Vec::with_capacity(1024);
        // A full disk can cut a line, which must not take the next one with it.
        let mut last = [b'\n'];
        if found.len() > 0 && file.read_at(&mut last, found.len() - 1)? == 1 && last != [b'\n'] {
            line.push(b'\n');
        }
        serde_json::to_writer(&mut line, self)?;
        line.push(b'\n');
        file.write_all(&line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::Cause;

    fn record() -> Record {
        Record::new(System::Slurm, "a\nb".into(), Decision::failed(Cause::Fault, "\"why\""))
    }

    fn own_file(folder: &Path) -> std::path::PathBuf {
        folder.join(format!("{}.jsonl", nix::unistd::geteuid()))
    }

    #[test]
    fn a_record_survives_a_cut_line_before_it() {
        let (folder, record) = (tempfile::tempdir().unwrap(), record());
        std::fs::write(own_file(folder.path()), "{\"version\":1,\"id").unwrap();
        record.append(folder.path()).unwrap();
        let text = std::fs::read_to_string(own_file(folder.path())).unwrap();
        let read: Vec<_> = text.lines().map(|line| Record::parse(line).ok()).collect();
        assert_eq!(read, [None, Some(record)]);
    }

    #[test]
    fn a_planted_link_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let victim = folder.path().join("victim");
        std::os::unix::fs::symlink(&victim, own_file(folder.path())).unwrap();
        assert!(record().append(folder.path()).is_err());
        assert!(!victim.exists());
    }

    #[test]
    fn a_newer_record_is_refused_by_its_version() {
        assert!(Record::parse("{\"version\":2}").unwrap_err().contains("version 2"));
    }
}
