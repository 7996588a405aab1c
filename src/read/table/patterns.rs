//! Matching many names against many glob patterns, without trying each against each.
//!
//! A pattern is filed under its rarest piece of plain text, and is tried only on names that have
//! that piece.

use std::collections::BTreeSet;

use foldhash::HashMap;
use glob::Pattern;

use crate::limits::MAX_NESTING;
use crate::workflow::Names;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Anchor {
    Start,
    End,
    Inside,
}

type Piece<'a> = (Anchor, &'a str);

struct Filed {
    row: u32,
    pattern: Pattern,
    plain_letters: usize,
}

#[derive(Default)]
pub(super) struct Patterns<'a> {
    /// By [`Anchor`], then by piece.
    filed: [HashMap<&'a str, Vec<Filed>>; 3],
    piece_lengths: BTreeSet<(Anchor, usize)>,
}

impl<'a> Patterns<'a> {
    /// Files each of `rows` that has a wildcard and that `may_be_pattern` allows.
    pub(super) fn new(rows: &'a Names, may_be_pattern: impl Fn(&str) -> bool) -> Self {
        let texts = (0..rows.len() as u32).map(|row| (row, rows.get(row)));
        let found: Vec<_> = texts
            .filter(|(_, text)| text.contains(['*', '?', '[']) && may_be_pattern(text))
            .filter_map(|(row, text)| Some((row, compiled(text)?, pieces(text))))
            .collect();
        let mut uses: HashMap<Piece, usize> = HashMap::default();
        for piece in found.iter().flat_map(|(_, _, pieces)| pieces) {
            *uses.entry(*piece).or_default() += 1;
        }
        let mut patterns = Self::default();
        for (row, pattern, pieces) in found {
            let plain_letters = pieces.iter().map(|(_, text)| text.len()).sum();
            let rarest = pieces.into_iter().min_by_key(|piece| (uses[piece], piece.0));
            let (anchor, text) = rarest.unwrap_or((Anchor::Start, ""));
            let filed = Filed { row, pattern, plain_letters };
            patterns.filed[anchor as usize].entry(text).or_default().push(filed);
            patterns.piece_lengths.insert((anchor, text.len()));
        }
        patterns
    }

    /// Gives `found` the row of each pattern that matches, and how many letters it spells out.
    pub(crate) fn each_match(&self, name: &str, found: &mut impl FnMut(u32, usize)) {
        for &(anchor, length) in &self.piece_lengths {
            let Some(last) = name.len().checked_sub(length) else { continue };
            let starts = match anchor {
                Anchor::Start => 0..=0,
                Anchor::End => last..=last,
                Anchor::Inside => 0..=last,
            };
            let pieces = starts.filter_map(|start| name.get(start..start + length));
            let candidates = pieces.filter_map(|piece| self.filed[anchor as usize].get(piece));
            for filed in candidates.flatten().filter(|filed| filed.pattern.matches(name)) {
                found(filed.row, filed.plain_letters);
            }
        }
    }
}

/// The matcher recurses once for each star, so their number is bounded.
fn compiled(text: &str) -> Option<Pattern> {
    let mut letters: Vec<char> = text.chars().collect();
    letters.dedup_by(|a, b| (*a, *b) == ('*', '*'));
    let stars = letters.iter().filter(|&&letter| letter == '*').count();
    Pattern::new(&String::from_iter(letters)).ok().filter(|_| stars <= MAX_NESTING)
}

/// The runs of plain text in a valid pattern.
fn pieces(pattern: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut rest, mut anchor) = (Vec::new(), pattern, Anchor::Start);
    while let Some(at) = rest.find(['*', '?', '[']) {
        pieces.push((anchor, &rest[..at]));
        let wildcard = &rest[at..];
        // A class's first member may be `]`.
        let first_member = if wildcard.starts_with("[!") { 2 } else { 1 };
        let class_end = || wildcard.match_indices(']').find(|&(end, _)| end > first_member);
        let end = wildcard.starts_with('[').then(class_end).flatten().map_or(0, |(end, _)| end);
        (rest, anchor) = (&wildcard[end + 1..], Anchor::Inside);
    }
    pieces.push((Anchor::End, rest));
    pieces.retain(|(_, text)| !text.is_empty());
    pieces
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(300))]

        #[test]
        fn the_index_finds_what_trying_every_pattern_finds(
            texts in prop::collection::vec(r"([abé]|\*|\?|\[!?[ab\]]\]){1,4}", 1..20),
            name in r"[abé\]]{1,4}",
        ) {
            let mut rows = Names::default();
            texts.iter().for_each(|text| _ = rows.intern(text));
            let mut found = BTreeSet::new();
            Patterns::new(&rows, |_| true).each_match(&name, &mut |row, _| _ = found.insert(row));
            let expected = (0..rows.len() as u32).filter(|&row| {
                let text = rows.get(row);
                text.contains(['*', '?', '[']) && compiled(text).unwrap().matches(&name)
            });
            prop_assert_eq!(found, expected.collect::<BTreeSet<_>>());
        }
    }
}
