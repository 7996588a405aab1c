//! The constant part of the ClassAd language: numbers, arithmetic, comparisons and logic.

use crate::htcondor::dagman::text::after;
use crate::limits::MAX_NESTING;

#[derive(Clone, Copy)]
struct Number {
    value: f64,
    /// Whole numbers divide without a remainder.
    is_whole: bool,
}

impl From<bool> for Number {
    fn from(truth: bool) -> Self {
        Self { value: f64::from(u8::from(truth)), is_whole: true }
    }
}

/// With how tightly each binds. A spelling comes before those that it starts with.
const BINARY: [(&str, u8); 13] = [
    ("||", 1),
    ("&&", 2),
    ("==", 3),
    ("!=", 3),
    ("<=", 4),
    (">=", 4),
    ("<", 4),
    (">", 4),
    ("+", 5),
    ("-", 5),
    ("*", 6),
    ("/", 6),
    ("%", 6),
];

/// What waits for its right-hand side.
#[derive(Clone, Copy)]
enum Pending {
    Bracket,
    Unary(u8),
    Binary(Number, &'static str, u8),
}

/// The value of a constant expression, with true as 1. `None` for anything else.
pub(crate) fn evaluate(text: &str) -> Option<f64> {
    let mut rest = text.trim_ascii();
    if let Ok(whole) = rest.parse::<u32>() {
        return Some(whole.into());
    }
    let mut pending = Vec::new();
    loop {
        while let Some(sign @ (b'(' | b'-' | b'+' | b'!')) = rest.bytes().next() {
            if pending.len() > 4 * MAX_NESTING {
                return None;
            }
            pending.push(if sign == b'(' { Pending::Bracket } else { Pending::Unary(sign) });
            rest = rest[1..].trim_ascii_start();
        }
        let mut number = literal(&mut rest)?;
        while let Some(tail) = rest.strip_prefix(')') {
            number = reduce(&mut pending, number, 0)?;
            pending.pop()?;
            rest = tail.trim_ascii_start();
        }
        if rest.is_empty() {
            let value = reduce(&mut pending, number, 0)?.value;
            return (pending.is_empty() && value.is_finite()).then_some(value);
        }
        let &(operator, binding) =
            BINARY.iter().find(|(spelling, _)| rest.starts_with(spelling))?;
        let left = reduce(&mut pending, number, binding)?;
        pending.push(Pending::Binary(left, operator, binding));
        rest = rest[operator.len()..].trim_ascii_start();
    }
}

fn literal(rest: &mut &str) -> Option<Number> {
    for (word, truth) in [("true", true), ("false", false)] {
        if let Some(tail) = after(word, rest) {
            *rest = tail.trim_ascii_start();
            return Some(truth.into());
        }
    }
    let bytes = rest.as_bytes();
    let in_number = |at: usize| match bytes[at] {
        b'0'..=b'9' | b'.' | b'e' | b'E' => true,
        b'+' | b'-' => at > 0 && bytes[at - 1].eq_ignore_ascii_case(&b'e'),
        _ => false,
    };
    let (digits, tail) = rest.split_at((0..bytes.len()).take_while(|&at| in_number(at)).count());
    *rest = tail.trim_ascii_start();
    let is_whole = digits.bytes().all(|byte| byte.is_ascii_digit());
    Some(Number { value: digits.parse().ok()?, is_whole })
}

/// Applies the pending operators that bind at least as tightly as `binding`.
fn reduce(pending: &mut Vec<Pending>, mut right: Number, binding: u8) -> Option<Number> {
    while let Some(&top) = pending.last() {
        right = match top {
            Pending::Unary(b'-') => Number { value: -right.value, ..right },
            Pending::Unary(b'!') => (right.value == 0.0).into(),
            Pending::Unary(_) => right,
            Pending::Binary(left, operator, own) if own >= binding => apply(left, operator, right)?,
            Pending::Binary(..) | Pending::Bracket => break,
        };
        pending.pop();
    }
    Some(right)
}

fn apply(left: Number, operator: &str, right: Number) -> Option<Number> {
    let (a, b, is_whole) = (left.value, right.value, left.is_whole && right.is_whole);
    let number = |value: f64| value.is_finite().then_some(Number { value, is_whole });
    let truth = |truth: bool| Some(truth.into());
    match operator {
        "+" => number(a + b),
        "-" => number(a - b),
        "*" => number(a * b),
        "/" if is_whole => number((a / b).trunc()),
        "/" => number(a / b),
        "%" => number(a % b),
        "||" => truth(a != 0.0 || b != 0.0),
        "&&" => truth(a != 0.0 && b != 0.0),
        _ => truth(compare(a.partial_cmp(&b)?, operator)?),
    }
}

/// Whether `ordering` satisfies a comparison operator.
pub(super) fn compare(ordering: std::cmp::Ordering, operator: &str) -> Option<bool> {
    Some(match operator {
        "==" => ordering.is_eq(),
        "!=" => ordering.is_ne(),
        "<=" => ordering.is_le(),
        ">=" => ordering.is_ge(),
        "<" => ordering.is_lt(),
        ">" => ordering.is_gt(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_c() {
        let cases = [
            ("2 + 3 * 4", 14.0),
            ("(7/2) + 1", 4.0),
            ("7 / 2.0", 3.5),
            ("10 - 4 - 3", 3.0),
            ("-(2 + 1) * -2", 6.0),
            ("1e-1 * 10", 1.0),
            ("3 > 2 && !FALSE", 1.0),
        ];
        for (text, value) in cases {
            assert_eq!(evaluate(text), Some(value), "{text}");
        }
    }

    #[test]
    fn what_is_not_constant_has_no_value() {
        for text in ["", "MemoryUsage * 2", "1 / 0", "(1", "1)", "2 3", "2 +", "nan", "1e999"] {
            assert_eq!(evaluate(text), None, "{text}");
        }
    }
}
