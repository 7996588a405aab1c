//! Asking a running batch system for the jobs that have ended.

use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use dagfit::read::log::{CONDOR_ATTRIBUTES, sacct};
use dagfit::site::UnixTime;

/// Each question reaches this far before the last one, for jobs that were recorded late.
const OVERLAP_SECONDS: u64 = 86_400;

/// How far back the first question to slurmdbd reaches, whose database may span years.
const FIRST_SACCT_SECONDS: u64 = 30 * 86_400;

/// Where a batch system keeps its finished jobs.
pub enum Answer {
    Command(Command),
    File(PathBuf),
}

pub fn htcondor(last_asked: Option<UnixTime>) -> Answer {
    let since = last_asked.map_or(0, |asked| asked.0.saturating_sub(OVERLAP_SECONDS));
    let mut command = Command::new("condor_history");
    command.args(["-long", "-attributes", &CONDOR_ATTRIBUTES.join(",")]);
    command.args(["-constraint", &format!("EnteredCurrentStatus >= {since}")]);
    Answer::Command(command)
}

/// The accounting database if there is one, or else the jobcomp file.
pub fn slurm(last_asked: Option<UnixTime>, now: UnixTime) -> anyhow::Result<Answer> {
    let mut scontrol = Command::new("scontrol");
    let output = scontrol.args(["show", "config"]).stderr(Stdio::inherit()).output();
    let output = output.context("cannot run scontrol")?;
    ensure!(output.status.success(), "scontrol show config: {}", output.status);
    let config = String::from_utf8_lossy(&output.stdout);
    let value = |key: &str| {
        let mut settings = config.lines().filter_map(|line| line.split_once('='));
        settings.find(|(name, _)| name.trim() == key).map_or("", |(_, value)| value.trim())
    };
    if value("AccountingStorageType").ends_with("/slurmdbd") {
        let since = |asked: UnixTime| now.0.saturating_sub(asked.0) + OVERLAP_SECONDS;
        Ok(Answer::Command(sacct_command(last_asked.map_or(FIRST_SACCT_SECONDS, since))))
    } else if value("JobCompType").ends_with("/filetxt") {
        Ok(Answer::File(value("JobCompLoc").into()))
    } else {
        bail!("Slurm keeps no record of finished jobs; set JobCompType=jobcomp/filetxt")
    }
}

fn sacct_command(seconds_back: u64) -> Command {
    // A job's name may hold a line break and a whole row, but not a delimiter nobody can guess.
    let delimiter = format!("<{:016x}>", RandomState::new().hash_one(()));
    let mut command = Command::new("sacct");
    command.args(["--allusers", "--allocations", "--parsable2", "--endtime=now"]);
    command.arg(format!("--starttime=now-{}minutes", seconds_back.div_ceil(60)));
    command.args([format!("--format={}", sacct::COLUMNS), format!("--delimiter={delimiter}")]);
    command.env("SLURM_TIME_FORMAT", "%s");
    command
}
