//! What one of `dagfit doctor`'s checks found.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// dagfit works, but does less than it could.
    Note,
    /// dagfit does not work as the policy says, or a daemon is at risk.
    Problem,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub level: Level,
    pub what: String,
    pub fix: Option<String>,
}

pub fn ok(what: impl ToString) -> Finding {
    Finding { level: Level::Ok, what: what.to_string(), fix: None }
}

pub fn note(what: impl ToString, fix: impl ToString) -> Finding {
    Finding { level: Level::Note, what: what.to_string(), fix: Some(fix.to_string()) }
}

pub fn problem(what: impl ToString, fix: impl ToString) -> Finding {
    Finding { level: Level::Problem, ..note(what, fix) }
}
