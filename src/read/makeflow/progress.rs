//! Which rules Makeflow will skip. It goes by its log, not by the age of files as make does.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::rules::Rules;
use crate::Result;
use crate::source::Source;
use crate::workflow::VertexId;

const RULE_WAITING: &str = "0";
const RULE_COMPLETE: &str = "2";
const FILE_EXISTS: &str = "2";
const FILE_NO_LONGER_NEEDED: &str = "3";

/// The last word of the log on each rule and file.
struct Log {
    started: Vec<bool>,
    complete: Vec<bool>,
    /// For each file that should exist, the second in which it was made.
    made_at: Vec<Option<i64>>,
}

/// For each rule, whether it is done. `edges` is sorted.
pub(crate) fn finished_rules(
    rules: &Rules,
    edges: &[(VertexId, VertexId)],
    log: &Path,
    directory: &Path,
    is_discarded: &mut dyn FnMut(&Path) -> bool,
) -> Result<Vec<bool>> {
    if !log.exists() || is_discarded(log) {
        return Ok(vec![false; rules.list.len()]);
    }
    let log = Log::read(&Source::open(log)?, rules)?;
    let mut stale = log.stale_rules(rules, directory, is_discarded);
    let Log { mut started, mut complete, .. } = log;
    while let Some(rule) = stale.pop() {
        if std::mem::take(&mut started[rule as usize]) {
            complete[rule as usize] = false;
            let from_rule = &edges[edges.partition_point(|edge| edge.0 < rule)..];
            stale.extend(from_rule.iter().take_while(|edge| edge.0 == rule).map(|edge| edge.1));
        }
    }
    Ok(complete)
}

impl Log {
    fn read(source: &Source, rules: &Rules) -> Result<Self> {
        let mut log = Self {
            started: vec![false; rules.list.len()],
            complete: vec![false; rules.list.len()],
            made_at: vec![None; rules.files.len()],
        };
        for (number, line) in source.lines() {
            match line.split_whitespace().take(5).collect::<Vec<_>>()[..] {
                ["#", "FILE", microseconds, name, state] => {
                    let Some(file) = rules.files.find(name) else { continue };
                    log.made_at[file as usize] = match state {
                        FILE_EXISTS => microseconds.parse().ok().map(|time: i64| time / 1_000_000),
                        FILE_NO_LONGER_NEEDED => continue,
                        _ => None,
                    };
                }
                [] => {}
                [first, ..] if first.starts_with('#') => {}
                [_, rule, state, _, ..] => {
                    let known = rule.parse().ok().filter(|&rule: &usize| rule < rules.list.len());
                    let cause = || format!("the workflow has no rule {rule}; is this an old log?");
                    let rule = known.ok_or_else(|| source.error(number, cause()))?;
                    log.started[rule] = state != RULE_WAITING;
                    log.complete[rule] = state == RULE_COMPLETE;
                }
                _ => return Err(source.error(number, "not a line of a Makeflow log")),
            }
        }
        Ok(log)
    }

    /// The rules that were cut short, whose output is gone, or whose input has been edited.
    fn stale_rules(
        &self,
        rules: &Rules,
        directory: &Path,
        is_discarded: &mut dyn FnMut(&Path) -> bool,
    ) -> Vec<VertexId> {
        let ids = 0..rules.list.len() as VertexId;
        let mut stale: Vec<_> = ids.filter(|&rule| !self.complete[rule as usize]).collect();
        let mut edited = vec![false; rules.files.len()];
        for (file, (&maker, &made_at)) in rules.makers.iter().zip(&self.made_at).enumerate() {
            let (Some(maker), Some(made_at)) = (maker, made_at) else { continue };
            let path = directory.join(rules.files.get(file as u32));
            match path.metadata().ok().filter(|_| !is_discarded(&path)) {
                Some(found) => edited[file] = !found.is_dir() && found.mtime() > made_at,
                None => stale.push(maker),
            }
        }
        let readers = rules.inputs.iter().filter(|(file, _)| edited[*file as usize]);
        stale.extend(readers.map(|&(_, rule)| rule));
        stale
    }
}
