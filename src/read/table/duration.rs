//! Durations with decimal points or decimal commas.

use std::borrow::Cow;

use crate::units::{Seconds, UnitError};

const MARKS: [char; 2] = ['.', ','];

/// What spreadsheets put between thousands in French and other locales.
const GROUP_SPACES: [char; 2] = ['\u{A0}', '\u{202F}'];

/// How one table writes its numbers. `1,234` alone could be about 1 or about 1,000, so it is read
/// only where the other rows show what a comma means.
pub(super) struct Notation {
    delimiter: u8,
    /// The seconds in a bare number.
    unit: f64,
    has_decimal_points: bool,
    has_decimal_commas: bool,
    /// Whether a number such as `1,200.5` shows that thousands are marked.
    has_groups: bool,
}

/// What the points and commas in a value's first number mean.
enum Marks {
    /// There are none, or they only group thousands.
    Whole,
    Decimal(char),
    Ambiguous(char),
}

impl Notation {
    pub(super) fn new(delimiter: u8, unit: f64) -> Self {
        Self {
            delimiter,
            unit,
            has_decimal_points: false,
            has_decimal_commas: false,
            has_groups: false,
        }
    }

    pub(super) fn observe(&mut self, text: &str) {
        self.has_groups |= MARKS.iter().all(|&mark| split_number(text).0.contains(mark));
        match marks(text) {
            Marks::Decimal('.') => self.has_decimal_points = true,
            Marks::Decimal(_) => self.has_decimal_commas = true,
            _ => {}
        }
    }

    fn decimal_mark(&self) -> Option<char> {
        match (self.has_decimal_points, self.has_decimal_commas) {
            (true, false) => Some('.'),
            (false, true) => Some(','),
            // Semicolons are what spreadsheets write where the decimal mark is a comma.
            (false, false) if self.delimiter != b';' => Some('.'),
            _ => None,
        }
    }

    pub(super) fn seconds(&self, text: &str) -> Result<Seconds, String> {
        let text = &*text.replace(GROUP_SPACES, "");
        let plain = match marks(text) {
            Marks::Whole => with_decimal_point(text, None),
            Marks::Decimal(mark) => with_decimal_point(text, Some(mark)),
            Marks::Ambiguous(mark) if self.decimal_mark() == Some(mark) => {
                with_decimal_point(text, Some(mark))
            }
            Marks::Ambiguous(_) if self.has_groups && self.decimal_mark().is_some() => {
                with_decimal_point(text, None)
            }
            Marks::Ambiguous(_) => {
                let whole = text.replacen(MARKS, "", 1);
                let advice = format!("write {whole}, or a fourth decimal");
                return Err(format!("{text:?} may have decimals or thousands; {advice}"));
            }
        };
        if text.matches(':').count() == 1 {
            return Err(format!("{text:?} may be in hours or minutes; write HH:MM:SS"));
        }
        let seconds: Seconds = plain.parse().map_err(|error: UnitError| error.to_string())?;
        let scaled = if plain.parse::<f64>().is_ok() { seconds * self.unit } else { seconds };
        if scaled.0.is_finite() { Ok(scaled) } else { Err(format!("{text:?} is too long")) }
    }
}

/// The first number of a value, and what follows it.
fn split_number(text: &str) -> (&str, &str) {
    let end = text.find(|letter: char| !letter.is_ascii_digit() && !MARKS.contains(&letter));
    text.split_at(end.unwrap_or(text.len()))
}

fn marks(text: &str) -> Marks {
    let (number, rest) = split_number(text);
    let Some(at) = number.rfind(MARKS) else { return Marks::Whole };
    let mark = char::from(number.as_bytes()[at]);
    if number[..at].contains(mark) {
        Marks::Whole
    } else if !number[..at].contains(MARKS) && is_grouped(number) && !rest.starts_with(['e', 'E']) {
        Marks::Ambiguous(mark)
    } else {
        Marks::Decimal(mark)
    }
}

/// Whether the marks stand where those of thousands would.
fn is_grouped(number: &str) -> bool {
    let mut groups = number.split(MARKS);
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3)
}

/// Drops the marks of thousands. Marks in other places stay, so that the value is refused.
fn with_decimal_point(text: &str, decimal_mark: Option<char>) -> Cow<'_, str> {
    if !text.contains(MARKS) {
        return text.into();
    }
    let (number, _) = split_number(text);
    let whole = decimal_mark.and_then(|mark| number.rsplit_once(mark)).map_or(number, |(w, _)| w);
    let digits = if is_grouped(whole) { whole.replace(MARKS, "") } else { whole.to_owned() };
    (digits + &text[whole.len()..].replace(',', ".")).into()
}
