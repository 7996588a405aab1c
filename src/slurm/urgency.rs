//! A job's urgency, as it is kept in `admin_comment`.

use std::fmt;

use crate::policy::selection::Urgency;
use crate::select::urgency::Stamp;
use crate::site::Site;
use crate::units::UnixTime;

/// What precedes a [`Stamp`] in Slurm's `admin_comment`.
const MARK: &str = "dagfit-urgency=";

/// A stamp and the nice value last set from it, as one word of Slurm's `admin_comment`. A job
/// whose nice value differs has been changed by its user, whose choice then stands.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UrgencyNote {
    pub stamp: Stamp,
    /// Without Slurm's `NICE_OFFSET`.
    pub nice: i32,
}

impl UrgencyNote {
    /// `None` if urgency is off.
    pub fn new(
        stamp: Stamp,
        policy: &Urgency,
        site: &Site,
        partitions: &[String],
        now: UnixTime,
    ) -> Option<Self> {
        let default = site.default_partition().map(|found| std::slice::from_ref(&found.name));
        let partitions = default.filter(|_| partitions.is_empty()).unwrap_or(partitions);
        let nice = -stamp.factors(site, partitions, now).shift(policy);
        policy.is_on().then_some(Self { stamp, nice })
    }

    /// The last note in `comment`, and the text that it was read from.
    pub fn find(comment: &str) -> Option<(Self, &str)> {
        let rest = &comment[comment.rfind(MARK)?..];
        let ends = |c: char| !c.is_ascii_digit() && !".-:/".contains(c);
        let value = rest[MARK.len()..].split(ends).next()?;
        let (stamp, nice) = value.split_once('/')?;
        let note = Self { stamp: stamp.parse().ok()?, nice: nice.parse().ok()? };
        Some((note, &rest[..MARK.len() + value.len()]))
    }
}

impl fmt::Display for UrgencyNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{MARK}{}/{}", self.stamp, self.nice)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_note_is_found_among_other_plugins_text() {
        let note = UrgencyNote { stamp: "1:80:5000:1000:0.25:0".parse().unwrap(), nice: -23 };
        let comment = format!("theirs=1 {note};more");
        assert_eq!(
            UrgencyNote::find(&comment),
            Some((note, "dagfit-urgency=1:80:5000:1000:0.250:0/-23"))
        );
        assert_eq!(UrgencyNote::find("dagfit-urgency=2:80:5000:1000:0.250:0/-23"), None);
    }
}
