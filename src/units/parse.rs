//! Reading quantities from text, and from TOML or JSON, where a bare number is in the base unit.

use std::str::FromStr;

use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::{Bandwidth, Bytes, Fraction, Seconds};

/// Text that is not the quantity asked for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not {expected}")]
pub struct UnitError {
    text: String,
    expected: &'static str,
}

trait Quantity: Sized {
    const EXPECTED: &'static str;

    fn from_number(number: f64) -> Option<Self>;
    fn number_in(text: &str) -> Option<f64>;

    fn checked(number: Option<f64>, text: &dyn ToString) -> Result<Self, UnitError> {
        number
            .filter(|number| number.is_finite() && *number >= 0.0)
            .and_then(Self::from_number)
            .ok_or_else(|| UnitError { text: text.to_string(), expected: Self::EXPECTED })
    }
}

impl Quantity for Seconds {
    const EXPECTED: &'static str = "a duration such as 90, 1.5h or 01:30:00";

    fn from_number(number: f64) -> Option<Self> {
        Some(Self(number))
    }

    fn number_in(text: &str) -> Option<f64> {
        if text.contains(':') { clock_seconds(text) } else { summed_seconds(text) }
    }
}

impl Quantity for Bytes {
    const EXPECTED: &'static str = "a size such as 512MB or 4GiB";

    fn from_number(number: f64) -> Option<Self> {
        Some(Self(number.round() as u64))
    }

    fn number_in(text: &str) -> Option<f64> {
        let (number, unit) = split_number(text)?;
        Some(number * multiplier(unit.strip_suffix(['B', 'b']).unwrap_or(unit))?)
    }
}

impl Quantity for Bandwidth {
    const EXPECTED: &'static str = "a bandwidth above zero such as 125MB/s or 10Gbit/s";

    fn from_number(number: f64) -> Option<Self> {
        (number > 0.0).then_some(Self(number))
    }

    fn number_in(text: &str) -> Option<f64> {
        let (number, unit) = split_number(text)?;
        let unit = unit.strip_suffix("/s").or_else(|| unit.strip_suffix("ps")).unwrap_or(unit);
        match unit.strip_suffix("bit").or_else(|| unit.strip_suffix('b')) {
            Some(prefix) => Some(number * multiplier(prefix)? / 8.0),
            None => Some(number * multiplier(unit.strip_suffix('B').unwrap_or(unit))?),
        }
    }
}

impl Quantity for Fraction {
    const EXPECTED: &'static str = "a percentage such as 2% (a bare number must be 0 to 1)";

    fn from_number(number: f64) -> Option<Self> {
        Some(Self(number))
    }

    fn number_in(text: &str) -> Option<f64> {
        match split_number(text)? {
            (percent, "%") => Some(percent / 100.0),
            // A bare 2 far more likely means 2% than 200%, so it is refused.
            (share, "") if share <= 1.0 => Some(share),
            _ => None,
        }
    }
}

/// Splits the leading number from what follows it.
fn split_number(text: &str) -> Option<(f64, &str)> {
    if let Ok(number) = text.parse() {
        return Some((number, ""));
    }
    let end = text.find(|c: char| !c.is_ascii_digit() && c != '.')?;
    Some((text[..end].parse().ok()?, text[end..].trim_start()))
}

fn multiplier(prefix: &str) -> Option<f64> {
    let (letter, base) = match prefix.strip_suffix('i') {
        Some(letter) => (letter, 1024f64),
        None => (prefix, 1000f64),
    };
    let power =
        ["", "k", "m", "g", "t", "p"].iter().position(|p| letter.eq_ignore_ascii_case(p))?;
    Some(base.powi(power as i32))
}

/// `[DAYS-]HOURS:MINUTES:SECONDS`. Two fields are refused: Slurm reads them as minutes and
/// seconds, and a spreadsheet as hours and minutes.
fn clock_seconds(text: &str) -> Option<f64> {
    let is_within_sixty = |field: &str| field.parse().is_ok_and(|number: f64| number < 60.0);
    let is_clock = text.matches(':').count() == 2 && text.split(':').skip(1).all(is_within_sixty);
    Some(Seconds::from_clock(text).filter(|_| is_clock)?.0)
}

/// A bare number, or numbers with units, as in `1h30m`.
fn summed_seconds(text: &str) -> Option<f64> {
    if let Ok(seconds) = text.parse() {
        return Some(seconds);
    }
    let (mut total, mut rest) = (0.0, text);
    loop {
        let (number, tail) = split_number(rest)?;
        let end = tail.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(tail.len());
        total += number
            * match tail[..end].to_ascii_lowercase().as_str() {
                "ms" => 0.001,
                "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
                "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
                "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
                "d" | "day" | "days" => 86_400.0,
                _ => return None,
            };
        rest = tail[end..].trim_start();
        if rest.is_empty() {
            return Some(total);
        }
    }
}

struct NumberOrText<Q>(std::marker::PhantomData<Q>);

impl<Q: Quantity> Visitor<'_> for NumberOrText<Q> {
    type Value = Q;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(Q::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Q, E> {
        Q::checked(Q::number_in(text.trim()), &text).map_err(E::custom)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Q, E> {
        Q::checked(Some(number), &number).map_err(E::custom)
    }

    // Whole numbers are typed by people, so they get the same scrutiny as text.
    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Q, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Q, E> {
        self.visit_str(&number.to_string())
    }
}

macro_rules! readable {
    ($($name:ident),*) => {$(
        impl FromStr for $name {
            type Err = UnitError;

            fn from_str(text: &str) -> Result<Self, UnitError> {
                Self::checked(Self::number_in(text.trim()), &text)
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                if deserializer.is_human_readable() {
                    return deserializer.deserialize_any(NumberOrText(std::marker::PhantomData));
                }
                let Self(number) = Self(Deserialize::deserialize(deserializer)?);
                Self::checked(Some(number as f64), &number).map_err(de::Error::custom)
            }
        }
    )*};
}

readable!(Seconds, Bytes, Bandwidth, Fraction);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_ninety_minutes_agrees() {
        for text in ["5400", "1.5h", "1h30m", "1 h 30 min", "01:30:00", "0-01:30:00", "5.4e3"] {
            assert_eq!(text.parse(), Ok(Seconds(5400.0)), "{text}");
        }
    }

    #[test]
    fn ambiguous_or_impossible_durations_are_refused() {
        for text in ["", "01:30", "-5", "nan", "inf", "1h30", "h", "1:75:00", "5 parsecs"] {
            assert!(text.parse::<Seconds>().is_err(), "{text}");
        }
    }

    #[test]
    fn bits_and_bytes_differ_by_case() {
        assert_eq!("125MB/s".parse(), Ok(Bandwidth(125e6)));
        assert_eq!("1Gbit/s".parse(), Ok(Bandwidth(125e6)));
        assert_eq!("1 Gbps".parse(), Ok(Bandwidth(125e6)));
        assert!("0MB/s".parse::<Bandwidth>().is_err());
        assert_eq!("4GiB".parse(), Ok(Bytes(4 << 30)));
    }

    #[test]
    fn a_bare_two_is_not_two_hundred_percent() {
        assert_eq!("2%".parse(), Ok(Fraction(0.02)));
        assert_eq!("0.02".parse(), Ok(Fraction(0.02)));
        assert!("2".parse::<Fraction>().is_err());
    }
}
