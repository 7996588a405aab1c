//! Where earlier runs of a job left their logs.

use std::path::PathBuf;

use super::Job;

/// More runs than this add little to an estimate, and each is a file to read at submission.
const KEPT: usize = 4;

/// The last few files that match a pattern.
pub(crate) fn newest(pattern: &str) -> Vec<PathBuf> {
    const LOOKED_AT: usize = 10_000;
    let matches = glob::glob(pattern).into_iter().flatten().take(LOOKED_AT).flatten();
    let dated = matches.filter_map(|path| {
        Some((path.metadata().ok().filter(|file| file.is_file())?.modified().ok()?, path))
    });
    let mut dated: Vec<_> = dated.collect();
    dated.sort_unstable();
    dated.into_iter().rev().take(KEPT).map(|(_, path)| path).collect()
}

/// The files that earlier jobs wrote to `template`, a name with Slurm's `%` fields.
pub(crate) fn outputs(job: &Job, template: &str) -> Vec<PathBuf> {
    const MAX_FIELDS: usize = 4;
    let escaped = glob::Pattern::escape;
    let name = job.request.job_name.clone().unwrap_or_else(|| job.script_name());
    let mut parts = template.split('%');
    let mut pattern = escaped(parts.next().unwrap_or_default());
    for part in parts.by_ref().take(MAX_FIELDS) {
        let mut letters = part.trim_start_matches(|letter: char| letter.is_ascii_digit()).chars();
        match letters.next() {
            Some('x') => pattern += &escaped(&name),
            Some('j' | 'A') => pattern += "[0-9]*",
            _ if pattern.ends_with('*') => {}
            _ => pattern.push('*'),
        }
        pattern += &escaped(letters.as_str());
    }
    let folder = PathBuf::from(escaped(&job.directory().to_string_lossy()));
    if parts.next().is_some() {
        Vec::new()
    } else {
        newest(&folder.join(pattern).to_string_lossy())
    }
}
