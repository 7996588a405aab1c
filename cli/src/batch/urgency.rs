//! What an update of the waiting jobs' urgency is given, and what it answers.

use dagfit::policy::selection::Urgency;
use dagfit::site::Site;
use dagfit::units::UnixTime;
use serde::Serialize;

/// What the urgency of a job depends on, besides its own stamp.
pub struct Moment<'a> {
    pub policy: &'a Urgency,
    pub site: &'a Site,
    pub now: UnixTime,
}

/// A new `JobPrio` or nice value for some jobs.
#[derive(Debug, Serialize)]
pub struct Change {
    pub jobs: Vec<String>,
    pub before: i32,
    pub after: i32,
    /// What to give `condor_qedit` or `scontrol`.
    #[serde(skip)]
    pub arguments: Vec<String>,
}
