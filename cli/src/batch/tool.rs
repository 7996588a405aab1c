//! Running the batch systems' own commands.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use dagfit::source::Source;

/// What `program` prints. Errors in that text name the command in place of a file.
pub fn output_of(program: &str, arguments: &[&str]) -> Result<Source> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).env("SLURM_TIME_FORMAT", "%s");
    // A user's own defaults would filter or reshape the listing.
    for (name, _) in std::env::vars_os() {
        if ["SQUEUE_", "SCONTROL_", "SLURM_JSON", "SLURM_YAML"]
            .iter()
            .any(|p| name.to_string_lossy().starts_with(p))
        {
            command.env_remove(name);
        }
    }
    let output = command.output().with_context(|| format!("cannot run {program}"))?;
    let complaint = [&output.stderr, &output.stdout].into_iter().find(|text| !text.is_empty());
    let complaint = complaint.map(|text| String::from_utf8_lossy(text)).unwrap_or_default();
    ensure!(output.status.success(), "{program} failed ({}): {}", output.status, complaint.trim());
    Ok(Source::from_bytes(format!("the output of {program}"), &output.stdout))
}

/// The rest of the first line on which `program` prints `mark`, from the mark on.
pub fn marked_line(program: &str, arguments: &[&str], mark: &str) -> Option<String> {
    let printed = output_of(program, arguments).ok()?;
    let line = printed.text().lines().find_map(|line| line.get(line.find(mark)?..))?;
    Some(line.trim().to_owned())
}
