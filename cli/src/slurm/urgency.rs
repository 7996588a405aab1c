//! New nice values for Slurm's pending jobs.

use anyhow::Result;
use dagfit::slurm::urgency::UrgencyNote;

use crate::batch::tool;
use crate::batch::urgency::{Change, Moment};

/// None of these fields is the user's text. Without a width, `squeue` does not cut them.
const FORMAT: &str = "--Format=JobID:|,Nice:|,Partition:|,admin_comment:|";

pub fn changes(moment: &Moment<'_>) -> Result<Vec<Change>> {
    let queue = tool::output_of("squeue", &["--all", "--noheader", "--states=PENDING", FORMAT])?;
    Ok(queue.text().lines().filter_map(|row| change(row, moment)).collect())
}

/// A comment with a line break in it makes no whole row, and so is left alone.
fn change(row: &str, moment: &Moment<'_>) -> Option<Change> {
    let [id, nice, partitions, comment] =
        row.strip_suffix('|')?.splitn(4, '|').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let id: u32 = id.parse().ok()?;
    let (old, old_text) =
        UrgencyNote::find(comment).filter(|(old, _)| nice.parse() == Ok(old.nice))?;
    let partitions: Vec<_> = partitions.split(',').map(String::from).collect();
    let nice = -old.stamp.factors(moment.site, &partitions, moment.now).shift(moment.policy);
    let comment = comment.replace(old_text, &UrgencyNote { nice, ..old }.to_string());
    (nice != old.nice).then(|| Change {
        jobs: vec![id.to_string()],
        before: old.nice,
        after: nice,
        arguments: vec![
            "update".into(),
            format!("JobId={id}"),
            format!("Nice={nice}"),
            format!("AdminComment={comment}"),
        ],
    })
}

#[cfg(test)]
mod tests {
    use dagfit::policy::selection::Urgency;
    use dagfit::site::Site;
    use dagfit::units::UnixTime;

    use super::*;

    fn arguments(row: &str) -> Option<String> {
        let policy = &Urgency { band: 60, ..Urgency::default() };
        let change = change(row, &Moment { policy, site: &Site::default(), now: UnixTime(900) })?;
        Some(change.arguments.join(" "))
    }

    #[test]
    fn only_our_own_word_of_the_comment_changes() {
        assert_eq!(
            arguments("7|-5|a,b|x|y dagfit-urgency=1:50:1000:100:0.000:0/-5 z|").unwrap(),
            "update JobId=7 Nice=-40 AdminComment=x|y dagfit-urgency=1:50:1000:100:0.000:0/-40 z"
        );
    }

    #[test]
    fn a_nice_value_that_the_user_has_set_since_stands() {
        assert_eq!(arguments("7|10|a|dagfit-urgency=1:50:1000:100:0.000:0/-5|"), None);
    }
}
