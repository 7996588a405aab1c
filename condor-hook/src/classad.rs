//! Writing ClassAd values that pass through HTCondor's macro expansion unharmed.

use std::fmt::Display;

/// A string literal. Every byte that could mean something to a macro expander is an octal escape.
pub fn string(text: impl AsRef<str>) -> String {
    let spell = |byte: u8| match byte {
        b'_' | b'-' | b'.' => char::from(byte).to_string(),
        _ if byte.is_ascii_alphanumeric() => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.as_ref().bytes().map(spell).collect::<String>())
}

pub fn list(values: impl IntoIterator<Item: ToString>) -> String {
    let values: Vec<_> = values.into_iter().map(|value| value.to_string()).collect();
    format!("{{{}}}", values.join(","))
}

/// A nested ad. Its last `;` is optional, but keeps `getenv = true` from copying the variable
/// that holds the ad into a job.
pub fn record(fields: impl IntoIterator<Item = (impl Display, impl Display)>) -> String {
    let fields = fields.into_iter().map(|(name, value)| format!("{name}={value};"));
    format!("[{}]", fields.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_can_neither_end_its_string_nor_start_a_macro() {
        assert_eq!(string("a\"$(B)é"), r#""a\042\044\050B\051\303\251""#);
    }
}
