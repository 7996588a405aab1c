//! Telling DAG files and submit files from other text. Their names say little: generators call
//! DAG files `.submit`, and pegasus-mpi-cluster calls its own format `.dag`.

use super::dag::{Keyword, Role, Words, is_comment};
use super::text::{Lines, first_word, is_one_of};
use crate::source::Source;

/// How many lines that are no DAG command may come before the first that surely is one.
const STRANGE_LINES: usize = 8;

/// Whether the file starts as a DAG file does, but for a few lines at most.
pub fn is_dag(source: &Source) -> bool {
    has_dag_commands(source, STRANGE_LINES)
}

/// Whether the file starts with nothing but DAG commands, so that no other format need be tried.
pub fn is_surely_dag(source: &Source) -> bool {
    let first = Lines::new(source.text()).find(|line| !is_comment(line));
    // `job a b: c` is a Makeflow rule.
    first.is_some_and(|line| !line.contains(':')) && has_dag_commands(source, 0)
}

fn has_dag_commands(source: &Source, most_strange: usize) -> bool {
    let (mut strange, mut has_work, mut is_continued) = (0, false, false);
    for line in Lines::new(source.text()).filter(|line| !is_comment(line)) {
        if std::mem::replace(&mut is_continued, line.ends_with('\\')) {
            continue;
        }
        let (word, rest) = first_word(line);
        let keyword = Keyword::of(word).filter(|_| !rest.starts_with(['=', ':', '-', '(']));
        let mut words = Words(rest);
        let is_sure = match keyword {
            Some(Keyword::Node(Role::Subdag)) => words.accept("EXTERNAL"),
            Some(Keyword::Node(Role::Job | Role::Final) | Keyword::Splice) => {
                words.nth(1).is_some()
            }
            Some(Keyword::Parent | Keyword::Weak) => words.any(|word| is_one_of(word, &["CHILD"])),
            Some(Keyword::Description) => true,
            _ => false,
        };
        if is_sure {
            return strange == 0 || !source.text().starts_with("#!");
        }
        has_work |= matches!(keyword, Some(Keyword::Node(_) | Keyword::Include | Keyword::Parent));
        strange += usize::from(keyword.is_none());
        if strange > most_strange {
            return false;
        }
    }
    strange == 0 && (has_work || has_extension(source, &["dag"]))
}

/// Whether the file starts with a submit command and has a `queue` statement, or is named as a
/// submit file is and has an `executable`.
pub fn is_submit_file(source: &Source) -> bool {
    let mut lines = Lines::new(source.text()).filter(|line| !is_comment(line)).peekable();
    let starts_well = lines.peek().is_some_and(|line| {
        assigned_name(line).is_some()
            || is_one_of(
                first_word(line).0.trim_end_matches(':'),
                &["include", "if", "use", "queue"],
            )
    });
    let is_named = has_extension(source, &["sub", "submit"]);
    let is_batch_script = || source.text().starts_with("#!/") && source.text().contains("#SBATCH");
    starts_well
        && lines.any(|line| match assigned_name(line) {
            Some(name) => is_named && name.eq_ignore_ascii_case("executable"),
            None => {
                let (word, rest) = first_word(line);
                word.eq_ignore_ascii_case("queue") && !rest.starts_with(':')
            }
        })
        && !is_batch_script()
}

fn assigned_name(line: &str) -> Option<&str> {
    let name = line.split_once('=')?.0.trim_end_matches('@').trim_ascii_end();
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_.+".contains(&byte);
    (!name.is_empty() && name.bytes().all(in_name)).then_some(name)
}

fn has_extension(source: &Source, choices: &[&str]) -> bool {
    source.path().extension().is_some_and(|found| is_one_of(&found.to_string_lossy(), choices))
}
