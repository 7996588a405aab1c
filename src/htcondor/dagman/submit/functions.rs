//! The `$FUNCTION(...)` forms of a submit file.

use super::Gap;
use super::expression::evaluate;
use crate::htcondor::dagman::text::{is_one_of, quoted};
use crate::read::command::base_name;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Function {
    Env,
    Int,
    Real,
    Choice,
    Substr,
    /// `$F` with its letters: the parts of a path to keep.
    Path {
        folder: bool,
        last_folder: bool,
        stem: bool,
        extension: bool,
    },
    /// One whose result is random, or is not worked out here.
    Opaque,
}

impl Function {
    /// `None` if HTCondor would leave `$NAME(` as it stands.
    pub(super) fn named(name: &str) -> Option<Self> {
        const OPAQUE: [&str; 6] =
            ["RANDOM_CHOICE", "RANDOM_INTEGER", "EVAL", "STRING", "BASENAME", "DIRNAME"];
        Some(match name {
            "ENV" => Self::Env,
            "INT" => Self::Int,
            "REAL" => Self::Real,
            "CHOICE" => Self::Choice,
            "SUBSTR" => Self::Substr,
            _ if is_one_of(name, &OPAQUE) => Self::Opaque,
            _ => {
                let letters = name.strip_prefix('F')?;
                let has = |letter| letters.contains(letter);
                if letters.contains(|letter| !"pdnx".contains(letter)) || letters.contains("dd") {
                    return Some(Self::Opaque);
                }
                Self::Path {
                    folder: has('p'),
                    last_folder: has('d'),
                    stem: has('n'),
                    extension: has('x'),
                }
            }
        })
    }

    /// The result where the first argument names no macro.
    pub(crate) fn apply_to_literal(self, first: &str, others: &str) -> Result<String, Gap> {
        self.apply(
            if matches!(self, Self::Path { .. } | Self::Substr) { "" } else { first },
            others,
        )
    }

    /// The result for the value of the first argument, and the other arguments as written.
    pub(super) fn apply(self, value: &str, others: &str) -> Result<String, Gap> {
        let result = match self {
            Self::Int => evaluate(value).and_then(|number| formatted(number as i64, others.trim())),
            Self::Real if others.is_empty() => evaluate(value).map(|number| number.to_string()),
            Self::Choice if others.contains(',') => (evaluate(value).filter(|index| *index >= 0.0))
                .and_then(|index| others.split(',').nth(index as usize))
                .map(|choice| choice.trim().to_owned()),
            Self::Substr => substring(value, others).map(str::to_owned),
            Self::Path { folder, last_folder, stem, extension } => {
                let (head, name) = value.split_at(value.len() - base_name(value).len());
                let last = head.trim_end_matches('/').rfind('/').map_or(head, |at| &head[at + 1..]);
                let (base, suffix) = name.split_at(name.rfind('.').unwrap_or(name.len()));
                let parts = [
                    (folder, head),
                    (last_folder && !folder, last),
                    (stem, base),
                    (extension, suffix),
                ];
                let kept = parts.iter().filter(|(wanted, _)| *wanted).map(|(_, part)| *part);
                Some(if kept.clone().count() == 0 { value.to_owned() } else { kept.collect() })
            }
            _ => None,
        };
        result.ok_or_else(|| Gap::Unknown(format!("a function of {}", quoted(value))))
    }
}

/// `%d` and `%0Nd`, which are the formats that number files.
fn formatted(number: i64, format: &str) -> Option<String> {
    let width = match format {
        "" | "%d" => 0,
        _ => format.strip_prefix("%0")?.strip_suffix('d')?.parse::<u8>().ok()?.into(),
    };
    Some(format!("{number:0width$}"))
}

/// `start[,length]`. A negative start counts from the end, and a negative length stops short of it.
fn substring<'a>(value: &'a str, arguments: &str) -> Option<&'a str> {
    let mut numbers = arguments.split(',').map(|number| number.trim().parse::<isize>().ok());
    let position = |number: isize, length: usize| match usize::try_from(number) {
        Ok(from_start) => from_start.min(length),
        Err(_) => length.saturating_add_signed(number),
    };
    let rest = value.get(position(numbers.next()??, value.len())..)?;
    rest.get(..position(numbers.next().unwrap_or(Some(isize::MAX))?, rest.len()))
}
