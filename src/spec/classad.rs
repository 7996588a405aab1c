//! Putting a user's text and expressions into a ClassAd.

const KEYWORDS: [&str; 6] = ["true", "false", "undefined", "error", "is", "isnt"];

/// A string literal.
pub(crate) fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter.is_ascii_control() => format!("\\{:03o}", letter as u8),
        _ => letter.to_string(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

/// The strings, words and single signs of an expression from a submit file, where a backslash
/// escapes only a quote.
fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '.');
    std::iter::from_fn(move || {
        let length = match text.chars().next()? {
            '"' => {
                let mut quotes = text.match_indices('"').skip(1);
                quotes.find(|&(at, _)| !text[..at].ends_with('\\')).map_or(1, |(at, _)| at + 1)
            }
            first if is_word(first) => text.find(|letter| !is_word(letter)).unwrap_or(text.len()),
            sign => sign.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        text = rest;
        Some(token)
    })
}

/// Whether the expression is one line that stays inside any brackets put around it.
pub(crate) fn is_self_contained(expression: &str) -> bool {
    let mut depth = 0;
    let stays_inside = tokens(expression).all(|token| {
        depth += i64::from(matches!(token, "(" | "[" | "{"));
        depth -= i64::from(matches!(token, ")" | "]" | "}"));
        depth >= 0 && !matches!(token, "\"" | "'" | ";" | "$" | "\\")
    });
    let outside_strings: String = tokens(expression).filter(|t| !t.starts_with('"')).collect();
    let has_comment = outside_strings.contains("//") || outside_strings.contains("/*");
    stays_inside && depth == 0 && !has_comment && !expression.contains(['\n', '\r'])
}

/// A job's expression, with its references to the machine addressed to a port's `label`.
pub(crate) fn addressed_to(label: &str, expression: &str) -> String {
    let tokens: Vec<_> = tokens(expression).collect();
    let addressed = tokens.iter().enumerate().map(|(at, &token)| {
        let is_call = || tokens[at + 1..].iter().find(|next| !next.trim().is_empty()) == Some(&"(");
        let lower = token.to_ascii_lowercase();
        if let Some(text) = token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            quoted(&text.replace("\\\"", "\""))
        } else if lower.starts_with("target.") {
            format!("{label}{}", &token["target".len()..])
        } else if !token.starts_with(|letter: char| letter.is_ascii_alphabetic())
            || token.contains('.')
            || lower.starts_with("request")
            || KEYWORDS.contains(&&*lower)
            || is_call()
        {
            token.to_owned()
        } else {
            format!("{label}.{token}")
        }
    });
    addressed.collect()
}
