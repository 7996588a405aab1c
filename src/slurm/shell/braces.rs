//! Brace expansion: `a{x,y}` and `{01..10..2}`.

use super::lex::enclosed_length;
use crate::limits::MAX_EXPANSION_BYTES;

/// The words that `word` stands for, still quoted. `None` if they would pass the limit.
pub(super) fn expand(word: &str) -> Option<Vec<String>> {
    // Half-expanded words count too, so that the work is bounded and not only the result.
    let mut room = 4 * MAX_EXPANSION_BYTES;
    let (mut done, mut pending) = (Vec::new(), vec![word.to_owned()]);
    while let Some(word) = pending.pop() {
        let Some(bounds) = first_group(&word) else {
            done.push(word);
            continue;
        };
        let (before, after) = (&word[..bounds[0]], &word[bounds[bounds.len() - 1] + 1..]);
        let parts = bounds.windows(2).map(|pair| &word[pair[0] + 1..pair[1]]);
        let choices: Box<dyn Iterator<Item = String>> = match bounds[..] {
            [open, close] => Box::new(sequence(&word[open + 1..close])?),
            _ => Box::new(parts.map(str::to_owned)),
        };
        (choices.size_hint().0 <= room / 8).then_some(())?;
        let first = pending.len();
        for choice in choices {
            room = room.checked_sub(before.len() + choice.len() + after.len() + 8)?;
            pending.push([before, &choice, after].concat());
        }
        pending[first..].reverse();
    }
    Some(done)
}

/// The positions of the opening brace, the commas and the closing brace of the leftmost group.
fn first_group(word: &str) -> Option<Vec<usize>> {
    let bytes = word.as_bytes();
    let (mut open, mut first, mut at) = (Vec::<Vec<usize>>::new(), None::<Vec<usize>>, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'{' => open.push(vec![at]),
            b',' => open.last_mut().into_iter().for_each(|group| group.push(at)),
            b'}' => {
                let is_group = |group: &Vec<usize>| {
                    group.len() > 1 || sequence(&word[group[0] + 1..at]).is_some()
                };
                let is_leftmost = |group: &Vec<usize>| first.as_ref().is_none_or(|f| group < f);
                if let Some(mut group) = open.pop().filter(is_leftmost).filter(is_group) {
                    group.push(at);
                    first = Some(group);
                }
            }
            b'"' | b'\'' | b'`' | b'$' | b'\\' => at += enclosed_length(&bytes[at..])? - 1,
            _ => {}
        }
        at += 1;
    }
    first
}

fn sequence(text: &str) -> Option<impl Iterator<Item = String> + use<>> {
    const LONGEST: usize = 64;
    let (from, rest) = Some(text).filter(|text| text.len() <= LONGEST)?.split_once("..")?;
    let (to, step) = rest.split_once("..").unwrap_or((rest, "1"));
    let step = i128::from(step.parse::<i64>().ok()?).abs().max(1);
    let (first, last, letters) = match (from.as_bytes(), to.as_bytes()) {
        (&[a], &[b]) if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
            (a.into(), b.into(), true)
        }
        _ => (i128::from(from.parse::<i64>().ok()?), i128::from(to.parse::<i64>().ok()?), false),
    };
    let is_padded = |end: &str| end.len() > 1 && end.trim_start_matches('-').starts_with('0');
    let width = if is_padded(from) || is_padded(to) { from.len().max(to.len()) } else { 0 };
    Some((0..=(last - first).abs() / step).map(move |position| {
        let value = first + position * step * (last - first).signum();
        if letters { char::from(value as u8).to_string() } else { format!("{value:0width$}") }
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn braces_expand_as_in_bash() {
        for (word, words) in [
            ("a{x,y}{1..2}", "ax1 ax2 ay1 ay2"),
            ("{a,{b,c}d,}e", "ae bde cde e"),
            ("{08..12..2}", "08 10 12"),
            ("{c..a}", "c b a"),
            ("{}{.}{1}{1..$n}", "{}{.}{1}{1..$n}"),
            ("'{a,b}'${c,}", "'{a,b}'${c,}"),
        ] {
            assert_eq!(expand(word).unwrap().join(" "), words);
        }
    }

    #[test]
    fn a_huge_product_is_refused() {
        assert_eq!(expand("{1..999999999999}"), None);
        assert_eq!(expand(&"{a,b}".repeat(64)), None);
    }
}
