//! Quantities that must not be mixed up, and the ways people write them.

mod parse;
mod time;

use std::fmt;
use std::ops::Div;

use derive_more::{Add, Display, Mul, Sub};
pub(crate) use parse::UnitError;
use serde::{Deserialize, Serialize};
pub use time::UnixTime;

macro_rules! count {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Display, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub u32);
    };
}

count! {
    /// Places where one task can run: HTCondor slots, Slurm tasks, or the papers' hosts.
    Slots
}
count! {
    /// Processor cores.
    Cores
}
count! {
    /// Whole machines.
    Nodes
}

/// A duration. Written `90`, `1.5h`, `1h30m`, `01:30:00` or `2-12:00:00`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Add, Sub, Mul)]
#[serde(transparent)]
pub struct Seconds(pub f64);

/// An amount of data. Written `512`, `4GB` (powers of ten) or `4GiB` (powers of two).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(transparent)]
pub struct Bytes(pub u64);

/// Bytes per second. Written `125MB/s` or `10Gbit/s`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
pub struct Bandwidth(pub f64);

/// A share of something, where 1.0 is the whole. Written `2%` or `0.02`.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
#[serde(transparent)]
pub struct Fraction(pub f64);

impl Seconds {
    /// No time at all.
    pub const ZERO: Self = Self(0.0);
}

impl Bytes {
    /// The "megabytes" of both batch systems, which are powers of two.
    pub const fn from_mebibytes(mebibytes: u64) -> Self {
        Self(mebibytes.saturating_mul(1 << 20))
    }

    /// The size in the batch systems' "megabytes", rounded up.
    pub const fn mebibytes(self) -> u64 {
        self.0.div_ceil(1 << 20)
    }
}

impl Bandwidth {
    /// The 10 Gbit/s by which Huang turns file sizes into seconds (III.1.1).
    pub const REFERENCE: Self = Self(1.25e9);
}

impl Div<Bandwidth> for Bytes {
    type Output = Seconds;
    fn div(self, bandwidth: Bandwidth) -> Seconds {
        Seconds(self.0 as f64 / bandwidth.0)
    }
}

/// A value with at most so many decimal places, and no trailing zeros.
struct Trimmed(f64, usize);

impl fmt::Display for Trimmed {
    /// In whole numbers, which print many times faster. slurmctld words a reason for every job.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const EXACT_UP_TO: f64 = 1e15;
        let Self(value, mut places) = *self;
        let scaled = (value.abs() * 10f64.powi(places as i32)).round_ties_even();
        if !(0.0..EXACT_UP_TO).contains(&scaled) {
            return write!(f, "{value:.0}");
        }
        let mut digits = scaled as u64;
        while places > 0 && digits.is_multiple_of(10) {
            (digits, places) = (digits / 10, places - 1);
        }
        let plus = if f.sign_plus() { "+" } else { "" };
        let sign = if value < 0.0 && digits > 0 { "-" } else { plus };
        let unit = 10u64.pow(places as u32);
        match places {
            0 => write!(f, "{sign}{digits}"),
            _ => write!(f, "{sign}{}.{:0places$}", digits / unit, digits % unit),
        }
    }
}

/// Writes `text` in the width that was asked for, if any was.
fn pad(f: &mut fmt::Formatter<'_>, text: fmt::Arguments<'_>) -> fmt::Result {
    if f.width().is_some() { f.pad(&text.to_string()) } else { f.write_fmt(text) }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = self.0.round() as u64;
        let minutes = (self.0 / 60.0).round() as u64;
        match whole {
            0..60 => {
                pad(f, format_args!("{}s", Trimmed(self.0, if self.0 < 10.0 { 2 } else { 1 })))
            }
            60..3600 => pad(f, format_args!("{}m{:02}s", whole / 60, whole % 60)),
            _ => pad(f, format_args!("{}h{:02}m", minutes / 60, minutes % 60)),
        }
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
        let power = (self.0.max(1).ilog2() as usize / 10).min(UNITS.len() - 1);
        let scaled = self.0 as f64 / (1u64 << (10 * power)) as f64;
        pad(f, format_args!("{}{}", Trimmed(scaled, 1), UNITS[power]))
    }
}

impl fmt::Display for Bandwidth {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        pad(f, format_args!("{}MB/s", Trimmed(self.0 / 1e6, 3)))
    }
}

impl fmt::Display for Fraction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = Trimmed(self.0 * 100.0, 2);
        match f.sign_plus() {
            true => pad(f, format_args!("{percent:+}%")),
            false => pad(f, format_args!("{percent}%")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_print_in_their_two_largest_units() {
        let printed = [0.25, 42.0, 59.7, 3599.0, 7170.0].map(|s| Seconds(s).to_string());
        assert_eq!(printed, ["0.25s", "42s", "1m00s", "59m59s", "2h00m"]);
    }

    #[test]
    fn fractions_and_sizes_drop_trailing_zeros() {
        assert_eq!(Fraction(0.02).to_string(), "2%");
        assert_eq!(Fraction(0.001).to_string(), "0.1%");
        assert_eq!(format!("{:>7}", Fraction(-0.1205)), "-12.05%");
        assert_eq!(format!("{:>3}", Fraction(-1e-9)), " 0%");
        assert_eq!(Fraction(f64::INFINITY).to_string(), "inf%");
        assert_eq!(Fraction(1.0).to_string(), "100%");
        let changes = [-0.02, -1e-9, 0.0, 0.02].map(|change| format!("{:+}", Fraction(change)));
        assert_eq!(changes, ["-2%", "+0%", "+0%", "+2%"]);
        assert_eq!(Bytes::from_mebibytes(1536).to_string(), "1.5GiB");
    }
}
