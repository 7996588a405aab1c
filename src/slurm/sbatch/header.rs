//! The `#SBATCH` lines at the top of a script.

use crate::Result;
use crate::source::Source;

/// The header as one command line, as sbatch reads it: an option's value may be on the next line.
#[derive(Default)]
pub(super) struct Header {
    pub words: Vec<String>,
    /// The line of each word.
    pub lines: Vec<u32>,
    /// Whether `#SBATCH hetjob` starts a second component. Only the first is read.
    pub is_heterogeneous: bool,
}

impl Header {
    pub(super) fn of(source: &Source) -> Result<Self> {
        let mut header = Self::default();
        let is_comment = |line: &str| line.trim_start().chars().next().is_none_or(|c| c == '#');
        for (number, line) in source.lines().take_while(|(_, line)| is_comment(line)) {
            let Some(text) = line.strip_prefix("#SBATCH") else { continue };
            let unclosed = || source.error(number, "a quote is not closed");
            for word in words(text).ok_or_else(unclosed)? {
                if ["hetjob", "packjob"].iter().any(|mark| word.eq_ignore_ascii_case(mark)) {
                    return Ok(Self { is_heterogeneous: true, ..header });
                }
                header.words.push(word);
                header.lines.push(number);
            }
        }
        Ok(header)
    }
}

/// Splits at white space outside quotes. A `#` outside them starts a comment, even within a word.
fn words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match (quote, letter) {
            (_, '\\') => word.get_or_insert_default().extend(letters.next()),
            (Some(open), _) if open == letter => quote = None,
            (None, '"' | '\'') => (quote, word) = (Some(letter), word.or(Some(String::new()))),
            (None, '#') => break,
            (None, _) if letter.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(letter),
        }
    }
    words.extend(word);
    quote.is_none().then_some(words)
}
