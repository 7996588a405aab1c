//! `dagfit schedule`, `generate`, `train` and `reproduce`, as a user meets them.

mod generate;
mod reproduce;
mod schedule;
mod train;

use std::process::Command;

/// The exit code and the message of a command that must fail.
#[track_caller]
fn failure(command: &mut Command) -> (i32, String) {
    let output = command.output().expect("the command starts");
    assert!(!output.status.success(), "{command:?} succeeded");
    (output.status.code().expect("it exits"), String::from_utf8_lossy(&output.stderr).into_owned())
}
