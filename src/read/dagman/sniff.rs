//! Telling DAG files and submit files from other text.

use crate::source::Source;

/// Whether the file starts as a DAG file does.
pub fn is_dag(source: &Source) -> bool {
    let lines = source.text().lines().filter_map(|line| line.split_whitespace().next());
    let declares =
        |word: &str| ["JOB", "SUBDAG", "SPLICE"].iter().any(|k| k.eq_ignore_ascii_case(word));
    lines.filter(|word| !word.starts_with('#')).take(20).any(declares)
}

/// Whether the file has a `queue` statement.
pub fn is_submit_file(source: &Source) -> bool {
    let mut words = source.text().lines().filter_map(|line| line.split_whitespace().next());
    words.any(|word| word.eq_ignore_ascii_case("queue"))
}
