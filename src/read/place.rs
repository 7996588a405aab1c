//! Pointing at places in a file, and at flaws that recur in it.

use crate::Error;
use crate::source::Source;
use crate::units::Seconds;

/// Where something stands in its file. Lines are counted only when a message needs one.
#[derive(Clone, Copy, Debug)]
pub(super) enum Place {
    Offset(usize),
    Line(u32),
    Unknown,
}

impl Place {
    /// The place of `part`, if it is a slice of the source's text.
    pub(super) fn of(part: &str, source: &Source) -> Self {
        let offset = part.as_ptr().addr().wrapping_sub(source.text().as_ptr().addr());
        if offset <= source.text().len() { Self::Offset(offset) } else { Self::Unknown }
    }

    pub(super) fn error(self, source: &Source, cause: impl ToString) -> Error {
        match self {
            Self::Offset(offset) => source.error(source.line_at(offset), cause),
            Self::Line(line) => source.error(line, cause),
            Self::Unknown => Error::in_file(source.path(), cause),
        }
    }
}

/// Missing and negative numbers. Each kind is reported once, with a count.
#[derive(Default)]
pub(super) struct Flaws {
    missing_runtimes: Tally,
    negative_runtimes: Tally,
    negative_sizes: Tally,
}

impl Flaws {
    /// The runtime to use for what a file gives.
    pub(super) fn runtime(&mut self, seconds: Option<f64>, place: Place) -> Option<Seconds> {
        match seconds {
            None => self.missing_runtimes.note(place),
            Some(seconds) if seconds < 0.0 => self.negative_runtimes.note(place),
            Some(_) => {}
        }
        seconds.map(|seconds| Seconds(seconds.max(0.0)))
    }

    /// The bytes to use for what a file gives.
    pub(super) fn size(&mut self, bytes: f64, place: Place) -> u64 {
        if bytes < 0.0 {
            self.negative_sizes.note(place);
        }
        bytes as u64
    }

    pub(super) fn warnings(&self, source: &Source) -> Vec<Error> {
        let warnings = [
            self.missing_runtimes.warning(source, "task", "no runtime"),
            self.negative_runtimes.warning(source, "task", "a negative runtime, taken as 0"),
            self.negative_sizes.warning(source, "file", "a negative size, taken as 0"),
        ];
        warnings.into_iter().flatten().collect()
    }
}

#[derive(Default)]
struct Tally {
    count: usize,
    first: Option<Place>,
}

impl Tally {
    fn note(&mut self, place: Place) {
        self.count += 1;
        self.first.get_or_insert(place);
    }

    fn warning(&self, source: &Source, noun: &str, flaw: &str) -> Option<Error> {
        let cause = match self.count {
            1 => format!("1 {noun} has {flaw}"),
            count => format!("{count} {noun}s have {flaw}; this is the first"),
        };
        self.first.map(|place| place.error(source, cause))
    }
}

/// The finite number that is the value of `what`.
pub(crate) fn number(what: &str, text: &str) -> Result<f64, String> {
    let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| format!("{what} is {text:?}, which is not a number"))
}
