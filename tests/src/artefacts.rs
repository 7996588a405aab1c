//! The command and the libraries under test. `cargo build --workspace` must have run first.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use dagfit::audit::Record;

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("tests/ lies in the repository")
}

/// A file that Cargo built with the same profile as the running test.
pub fn built(name: &str) -> PathBuf {
    let test = std::env::current_exe().expect("the test knows its own path");
    let profile = test.ancestors().nth(2).expect("tests run from target/PROFILE/deps");
    let path = profile.join(name);
    assert!(path.exists(), "{} is missing: run `cargo build --workspace`", path.display());
    path
}

/// The `dagfit` command, cut off from any batch system that this machine may have.
pub fn dagfit() -> Command {
    let mut command = Command::new(built("dagfit"));
    command.env("SLURM_CONF", "/dev/null").env("CONDOR_CONFIG", "/dev/null");
    command.env_remove("DAGFIT_POLICY");
    command
}

/// Runs a command that must succeed, and returns what it printed.
#[track_caller]
pub fn stdout_of(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().expect("the command starts");
    let stdout = String::from_utf8_lossy(&stdout).into_owned();
    assert!(
        status.success(),
        "{command:?}: {status}\n{stdout}{}",
        String::from_utf8_lossy(&stderr)
    );
    stdout
}

/// What `dagfit ARGUMENTS --json` answers.
#[track_caller]
pub fn json(arguments: &[&dyn AsRef<OsStr>]) -> serde_json::Value {
    let printed = stdout_of(dagfit().args(arguments).arg("--json"));
    serde_json::from_str(&printed).expect("--json prints one object")
}

/// The records in an audit file, without a last one that is still being written.
pub fn records_in(audit: &str) -> Vec<Record> {
    let whole = audit.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| Record::parse(line).unwrap()).collect()
}
