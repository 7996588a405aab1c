//! Choosing machines: discovery, brokers, molding and urgency, on live daemons and in the command.

mod commands;
mod htcondor;
mod slurm;

use std::process::Command;

use dagfit_tests::artefacts::stdout_of;
use serde_json::Value;

fn json_of(command: &mut Command) -> Value {
    serde_json::from_str(&stdout_of(command.arg("--json"))).expect("the output is one JSON object")
}
