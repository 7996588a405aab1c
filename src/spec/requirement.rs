//! A need of the application's that any of the languages can state.

use std::fmt;
use std::str::FromStr;

/// `Arch=X86_64` or `Disk>=2000`.
///
/// Names and values are held to letters that mean nothing in any of the languages.
#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub(super) attribute: String,
    pub(super) bound: Bound,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Bound {
    Is(String),
    AtLeast(f64),
}

impl Requirement {
    /// The comparison in the syntax that ClassAds and vgDL share.
    pub(super) fn expression(&self, scope: &str) -> String {
        match &self.bound {
            Bound::Is(text) => format!("{scope}{} == \"{text}\"", self.attribute),
            Bound::AtLeast(number) => format!("{scope}{} >= {number}", self.attribute),
        }
    }
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (left, value) = text.split_once('=').ok_or("write NAME=VALUE or NAME>=NUMBER")?;
        let (attribute, value) = (left.strip_suffix('>').unwrap_or(left).trim(), value.trim());
        let is_made_of = |text: &str, signs: &str| {
            !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || signs.contains(c))
        };
        if !is_made_of(attribute, "_") || !attribute.starts_with(char::is_alphabetic) {
            return Err(format!("{attribute:?} is not a name of letters, digits and `_`"));
        }
        let bound = if left.ends_with('>') {
            let number = value.parse().ok().filter(|number: &f64| number.abs() < 1e18);
            Bound::AtLeast(number.ok_or_else(|| format!("{value:?} is not a number"))?)
        } else if is_made_of(value, "_.-") {
            Bound::Is(value.into())
        } else {
            return Err(format!("{value:?} is not a word of letters, digits, `_`, `.` and `-`"));
        };
        Ok(Self { attribute: attribute.into(), bound })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.bound {
            Bound::Is(text) => write!(f, "{}={text}", self.attribute),
            Bound::AtLeast(number) => write!(f, "{}>={number}", self.attribute),
        }
    }
}
