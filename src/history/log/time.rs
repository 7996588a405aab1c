//! Dates and durations as logs write them.

use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

pub(crate) use crate::read::number;
use crate::units::{Seconds, UnixTime};

/// No task runs for ten years. A longer time is a clock's fault or a forgery.
const MAX_SECONDS: f64 = 10.0 * 365.0 * 86_400.0;

/// The start of the year 10000, beyond which no date is believed.
const MAX_UNIX_TIME: f64 = 253_402_300_800.0;

pub(crate) fn duration(seconds: f64) -> Result<Seconds, String> {
    let possible = (0.0..=MAX_SECONDS).contains(&seconds);
    possible.then_some(Seconds(seconds)).ok_or_else(|| format!("{seconds} is no task's duration"))
}

/// A duration from a clock that counts whole seconds, where 0 stands for less than one.
pub(crate) fn whole_duration(seconds: f64) -> Result<Seconds, String> {
    duration(seconds).map(|seconds| Seconds(seconds.0.max(0.5)))
}

pub(crate) fn unix(seconds: f64) -> UnixTime {
    UnixTime(seconds.clamp(0.0, MAX_UNIX_TIME) as u64)
}

/// Seconds since 1970 for an ISO 8601 date and time, such as `2026-12-25 11:44:54`. A time without
/// a zone is taken for UTC, which moves all of a log alike.
pub(crate) fn date(text: &str) -> Option<f64> {
    let pieces = Pieces::parse(text.trim()).ok()?;
    let shown = pieces.date().to_datetime(pieces.time()?);
    let moment = pieces.to_numeric_offset().unwrap_or(Offset::UTC).to_timestamp(shown).ok()?;
    Some(moment.as_second() as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_one_moment_agrees() {
        for text in [
            "2024-02-29T12:00:00",
            "2024-02-29 12:00:00",
            "20240229T120000+0000",
            "2024-02-29T04:00:00.174-08:00",
            "2024-02-29T12:00:00Z",
        ] {
            assert_eq!(date(text), Some(1_709_208_000.0), "{text}");
        }
        assert_eq!(
            ["Unknown", "12-19-20T21:31:53Z", "2024-02-29", "1709120000", ""].map(date),
            [None; 5]
        );
    }
}
