//! An unprivileged user of a pool.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Dag, Pool};
use crate::artefacts::stdout_of;

/// An account with a home of mode 0700, in which its commands run. Acting as one needs root.
pub struct User<'a> {
    pool: &'a Pool,
    name: &'static str,
    uid: u32,
    gid: u32,
    home: PathBuf,
    policy: Option<PathBuf>,
}

impl<'a> User<'a> {
    pub(super) fn new(pool: &'a Pool, name: &'static str) -> Self {
        let id = |flag| stdout_of(Command::new("id").args([flag, name])).trim().parse().unwrap();
        let (uid, gid) = (id("-u"), id("-g"));
        let home = tempfile::Builder::new().prefix("home-").tempdir_in(pool.path(""));
        let home = home.unwrap().keep();
        fs::set_permissions(&home, Permissions::from_mode(0o700)).unwrap();
        chown(&home, Some(uid), Some(gid)).expect("the live tests run as root");
        Self { pool, name, uid, gid, home, policy: None }
    }

    /// Has the hook read this policy for this user's DAGs, so that tests can share a pool.
    #[must_use]
    pub fn under_policy(self, policy: &str) -> Self {
        let name = format!("{}.toml", self.home.file_name().unwrap().display());
        self.pool.write_policy(&name, policy);
        Self { policy: Some(self.pool.path(&name)), ..self }
    }

    pub fn pool(&self) -> &'a Pool {
        self.pool
    }

    pub fn name(&self) -> &str {
        self.name
    }

    pub fn home(&self) -> &Path {
        &self.home
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.join(name)
    }

    /// The policy that applies to this user's DAGs.
    pub fn policy(&self) -> PathBuf {
        self.policy.clone().unwrap_or_else(|| self.pool.path("dagfit.toml"))
    }

    /// Writes an executable file in the home.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::write(&path, contents).unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o700)).unwrap();
        chown(&path, Some(self.uid), Some(self.gid)).unwrap();
    }

    /// The text of a file in the home; empty if there is none.
    pub fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.pool.command(program);
        command.uid(self.uid).gid(self.gid).current_dir(&self.home);
        command.env("HOME", &self.home).env("USER", self.name);
        command.envs(self.policy.iter().map(|policy| ("_CONDOR_DAGFIT_POLICY", policy)));
        command
    }

    pub fn dagfit(&self) -> Command {
        self.command(self.pool.path("bin/dagfit"))
    }

    /// Runs `condor_submit FILE`, which must succeed, and returns the cluster.
    #[track_caller]
    pub fn submit(&self, file: &str) -> i64 {
        let printed = stdout_of(self.command("condor_submit").args(["-terse", file]));
        printed.split('.').next().unwrap().trim().parse().expect("-terse starts with the cluster")
    }

    /// Runs `condor_submit_dag ARGUMENTS`, the last of which is the DAG's file.
    #[track_caller]
    pub fn submit_dag(&self, arguments: &[&str]) -> Dag<'_> {
        let file = arguments.last().expect("a DAG is named");
        self.start_dag(file, self.command("condor_submit_dag").args(arguments))
    }

    /// Runs any command that submits the DAG in `file`.
    #[track_caller]
    pub fn start_dag(&self, file: &str, submit: &mut Command) -> Dag<'_> {
        stdout_of(submit);
        let log = self.read(&format!("{file}.dagman.log"));
        let (_, latest) = log.rsplit_once("000 (").expect("DAGMan's job was submitted");
        self.dag(file, latest.split('.').next().unwrap().parse().unwrap())
    }

    /// A DAG that is already in the queue, such as a sub-DAG.
    pub fn dag(&self, file: &str, id: i64) -> Dag<'_> {
        Dag { user: self, file: file.into(), id }
    }
}
