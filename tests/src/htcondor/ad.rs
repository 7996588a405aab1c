//! A job's ClassAd, as `-long` prints it.

use std::collections::BTreeMap;

/// Each attribute with its expression. One that is `undefined` counts as absent, as in HTCondor.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ad(pub BTreeMap<String, String>);

impl Ad {
    pub(super) fn parse_all(text: &str) -> Vec<Self> {
        let parse = |text: &str| {
            let pairs = text.lines().filter_map(|line| line.split_once(" = "));
            let defined = pairs.filter(|(_, value)| *value != "undefined");
            Self(defined.map(|(name, value)| (name.into(), value.into())).collect())
        };
        text.split("\n\n").map(parse).filter(|ad| !ad.0.is_empty()).collect()
    }

    /// The expression, without its quotes if it is a string.
    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.strip_prefix('"').and_then(|value| value.strip_suffix('"')).unwrap_or(value))
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_else(|| panic!("no {name} in {self:#?}"))
    }

    #[track_caller]
    pub fn number(&self, name: &str) -> i64 {
        self.text(name).parse().expect("the attribute is a whole number")
    }
}
