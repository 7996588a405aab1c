//! Asking a running batch system for the jobs that have ended.

use std::hash::{BuildHasher, RandomState};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, bail, ensure};
use dagfit::history::Record;
use dagfit::htcondor::log::HISTORY_ATTRIBUTES;
use dagfit::slurm::accounting::sacct;
use dagfit::units::UnixTime;
use jiff::Timestamp;
use jiff::tz::TimeZone;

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
    command.args(["-long", "-attributes", &HISTORY_ATTRIBUTES.join(",")]);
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

/// The jobs that have ended since then. Lines that cannot be read are passed over.
pub fn slurm_jobs(since: UnixTime) -> anyhow::Result<Vec<Record>> {
    let log = match slurm(Some(since), UnixTime::now())? {
        Answer::File(path) if !path.exists() => return Ok(Vec::new()),
        Answer::File(path) => dagfit::formats::open_log(&path)?,
        Answer::Command(mut sacct) => {
            let output = sacct.stderr(Stdio::inherit()).output().context("cannot run sacct")?;
            ensure!(output.status.success(), "sacct: {}", output.status);
            dagfit::formats::log(Path::new("sacct"), std::io::Cursor::new(output.stdout))?
        }
    };
    let zone = TimeZone::system();
    let corrected = log.flatten().map(|mut job| {
        correct_zone(&mut job, &zone);
        job
    });
    Ok(corrected.filter(|job| job.ended >= since).collect())
}

/// A time that a log gave without a zone was read as UTC, and is really in `zone`.
pub fn correct_zone(record: &mut Record, zone: &TimeZone) {
    let in_zone = |time: UnixTime| {
        let shown =
            TimeZone::UTC.to_datetime(Timestamp::from_second(time.0.try_into().ok()?).ok()?);
        Some(UnixTime(zone.to_timestamp(shown).ok()?.as_second().try_into().ok()?))
    };
    if record.is_local_time {
        record.ended = in_zone(record.ended).unwrap_or(record.ended);
    }
}

fn sacct_command(seconds_back: u64) -> Command {
    // A job's name may hold a line break and a whole row, but not a delimiter nobody can guess.
    let delimiter = format!("<{:016x}>", RandomState::new().hash_one(()));
    let mut command = Command::new("sacct");
    command.args(["--allusers", "--allocations", "--parsable2", "--endtime=now"]);
    // Otherwise a job that was resized or requeued shows only its last part.
    command.arg("--duplicates");
    command.arg(format!("--starttime=now-{}minutes", seconds_back.div_ceil(60)));
    command.args([format!("--format={}", sacct::COLUMNS), format!("--delimiter={delimiter}")]);
    command.env("SLURM_TIME_FORMAT", "%s");
    command
}
