//! Writing ClassAd values that pass through HTCondor's macro expansion unharmed.

use std::fmt::Display;

/// The punctuation that means nothing to a macro expander or in a job's environment.
const PLAIN: &str = "_.:@+/-";

/// A string literal in which each run of other characters is one `?`. Escapes would not do: these
/// values are read in the old ClassAd syntax, which has none.
pub fn string(text: impl AsRef<str>) -> String {
    let mut blurred = String::new();
    for letter in text.as_ref().chars() {
        if letter.is_ascii_alphanumeric() || PLAIN.contains(letter) {
            blurred.push(letter);
        } else if !blurred.ends_with('?') {
            blurred.push('?');
        }
    }
    format!("\"{blurred}\"")
}

/// An expression that blurs `attribute` as [`string`] does, for comparing the two.
pub fn blurred(attribute: &str) -> String {
    format!(r#"replaceAll("[^A-Za-z0-9{PLAIN}]+", {attribute} ?: "", "?")"#)
}

pub fn list(values: impl IntoIterator<Item: ToString>) -> String {
    let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
    format!("{{{}}}", values.join(","))
}

/// A nested ad, without white space, so that it is one word of a job's environment.
pub fn record(fields: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
    let fields = fields.into_iter().map(|(name, value)| format!("{name}={value};"));
    format!("[{}]", fields.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_can_neither_end_its_string_nor_start_a_macro() {
        assert_eq!(string("a\"$(B)é"), r#""a?B?""#);
    }
}
