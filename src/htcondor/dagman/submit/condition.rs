//! `if`, `elif`, `else` and `endif`.
//!
//! A condition that cannot be decided here need not make the whole file unknown: its branches
//! are followed as *doubtful*, and only the macros that they set are lost.

use super::expression::{compare, evaluate};
use super::{Gap, Macros};
use crate::htcondor::dagman::text::{after, first_word, is_one_of};

/// The releases that the readers speak for. A test of the version is decided if they agree.
const OLDEST_VERSION: [u32; 3] = [23, 0, 0];

/// Whether statements are run. Of nested branches, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Branch {
    Taken,
    Doubtful,
    Skipped,
}

#[derive(Default)]
pub(super) struct Conditionals {
    /// For each open `if`: its current branch, and the most that a later branch can be.
    open: Vec<(Branch, Branch)>,
}

impl Conditionals {
    pub(super) fn branch(&self) -> Branch {
        self.open.last().map_or(Branch::Taken, |&(current, _)| current)
    }

    pub(super) fn begin(&mut self) {
        self.open.push((Branch::Skipped, self.branch()));
    }

    /// Moves on to the next branch of the innermost `if`; `None` stands for `else`.
    pub(super) fn next(
        &mut self,
        condition: Option<&str>,
        macros: &mut Macros,
    ) -> Result<(), &'static str> {
        let (current, later) = self.open.last_mut().ok_or("there is no `if` before this line")?;
        let holds = match condition {
            Some(condition) if *later != Branch::Skipped => holds(condition, macros),
            _ => Some(true),
        };
        (*current, *later) = match holds {
            Some(true) => (*later, Branch::Skipped),
            Some(false) => (Branch::Skipped, *later),
            None => (Branch::Doubtful, Branch::Doubtful),
        };
        Ok(())
    }

    pub(super) fn end(&mut self) -> Result<(), &'static str> {
        self.open.pop().map(drop).ok_or("there is no `if` before this line")
    }

    pub(crate) fn is_open(&self) -> bool {
        !self.open.is_empty()
    }
}

fn holds(condition: &str, macros: &mut Macros) -> Option<bool> {
    let expanded = macros.expand(condition).ok()?.to_owned();
    let (negated, test) = match expanded.strip_prefix('!') {
        Some(test) => (true, test.trim_ascii_start()),
        None => (false, &*expanded),
    };
    let (word, name) = first_word(test);
    let truth = if word.eq_ignore_ascii_case("defined") {
        is_defined(name, macros).ok()?
    } else if let Some(comparison) = after("version", test) {
        version_holds(comparison.trim_ascii_start())?
    } else {
        boolean(test)?
    };
    Some(truth != negated)
}

fn is_defined(name: &str, macros: &mut Macros) -> Result<bool, Gap> {
    let is_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_./".contains(&byte);
    // After `defined $(x)` has been expanded, text that can be no macro's name is a value.
    if !name.is_empty() && (!name.bytes().all(is_name) || boolean(name).is_some()) {
        return Ok(true);
    }
    macros.find(name).map_or(Ok(false), |key| Ok(macros.written(key)?.is_some()))
}

fn version_holds(comparison: &str) -> Option<bool> {
    let (operator, version) = comparison.split_at(comparison.find(|c| !"<>=!".contains(c))?);
    let version: Result<Vec<u32>, _> = version.trim().split('.').map(str::parse).collect();
    let version = version.ok().filter(|version| version.len() <= OLDEST_VERSION.len())?;
    match OLDEST_VERSION[..version.len()].cmp(&version) {
        newer if newer.is_gt() => compare(newer, operator),
        same if same.is_eq() && [">=", "<"].contains(&operator) => compare(same, operator),
        _ => None,
    }
}

/// HTCondor's spellings of true and false. Nothing at all is false.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    if is_one_of(text, &["yes", "t"]) {
        Some(true)
    } else if is_one_of(text, &["no", "f", ""]) {
        Some(false)
    } else {
        evaluate(text).map(|number| number != 0.0)
    }
}
