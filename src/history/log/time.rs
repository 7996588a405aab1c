//! Dates and durations as logs write them.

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

pub(crate) fn number(what: &str, text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("{what} is {text:?}, not a number"))
}

/// Seconds since 1970 for `2026-12-25T11:44:54`, with a space for the `T` or with no punctuation,
/// and with or without a fraction and a zone. A time without a zone is taken for UTC, which moves
/// all of a log alike.
pub(crate) fn date(text: &str) -> Option<f64> {
    let mut rest = text.trim();
    let mut field = |digits: usize| {
        rest = rest.strip_prefix(['-', 'T', ' ', ':']).unwrap_or(rest);
        let (field, after) = rest.split_at_checked(digits)?;
        rest = after;
        field.parse::<u16>().ok().map(i64::from)
    };
    let (year, month, day) = (field(4)?, field(2)?, field(2)?);
    let clock = field(2)? * 3600 + field(2)? * 60 + field(2)?;
    let zone = rest.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
    let valid = (1..=12).contains(&month) && (1..=31).contains(&day);
    let seconds = days_since_1970(year, month, day) * 86_400 + clock - zone_seconds(zone)?;
    valid.then_some(seconds as f64)
}

fn zone_seconds(zone: &str) -> Option<i64> {
    let sign = match zone.chars().next() {
        None | Some('Z') => return Some(0),
        Some('+') => 1,
        Some('-') => -1,
        Some(_) => return None,
    };
    let hhmm = i64::from(zone[1..].replace(':', "").parse::<u16>().ok()?);
    Some(sign * (hhmm / 100 * 3600 + hhmm % 100 * 60))
}

/// Counts years from March, so that the leap day is a year's last.
fn days_since_1970(year: i64, month: i64, day: i64) -> i64 {
    const DAYS_BEFORE_1970: i64 = 719_468;
    let (year, month) = if month > 2 { (year, month - 3) } else { (year - 1, month + 9) };
    let leap_days = year / 4 - year / 100 + year / 400;
    year * 365 + leap_days + (153 * month + 2) / 5 + day - 1 - DAYS_BEFORE_1970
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
        assert_eq!(["Unknown", "12-19-20T21:31:53Z", ""].map(date), [None; 3]);
    }
}
