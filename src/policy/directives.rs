//! `#DAGFIT` comment lines: what a user may say, in a DAG file or a batch script.
//!
//! ```text
//! #DAGFIT off
//! #DAGFIT workflow=tasks.json slowdown=5% trade=1%/10% budget=40
//! #DAGFIT deadline=2h goal=cheapest criticity=80
//! #DAGFIT model=jacobi size=4800 iterations=100
//! ```

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::units::{Fraction, Seconds};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Directives {
    pub off: bool,
    /// The file that holds the tasks, for a runner that is not recognised.
    #[serde(skip)]
    pub workflow: Option<PathBuf>,
    pub model: Option<ModelChoice>,
    pub slowdown: Option<Fraction>,
    pub trade: Option<Trade>,
    pub budget: Option<f64>,
    /// Counted from submission.
    pub deadline: Option<Seconds>,
    pub goal: Option<Goal>,
    /// From 0 to 100 (Lozano and Rivera 3.2).
    pub criticity: Option<u8>,
}

/// A performance model, with the numbers that follow it on its line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelChoice {
    pub name: String,
    pub parameters: BTreeMap<String, f64>,
}

/// Al-Ofeishat's three criteria for choosing among bids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Goal {
    Fastest,
    /// The cheapest that meets the deadline.
    Cheapest,
    FastestThenCheapest,
}

/// "1% slower for 10% cheaper", written `1%/10%` (Huang V.3.2.3).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Trade {
    pub slower: Fraction,
    pub cheaper: Fraction,
}

impl Directives {
    /// Takes in `line` if it is a `#DAGFIT` line, and says whether it was.
    pub fn read_line(&mut self, line: &str) -> Result<bool, String> {
        const MARK: &str = "#DAGFIT";
        let line = line.trim_start();
        let Some((mark, rest)) = line.split_at_checked(MARK.len()) else { return Ok(false) };
        if !mark.eq_ignore_ascii_case(MARK) || rest.starts_with(|c: char| !c.is_whitespace()) {
            return Ok(false);
        }
        let mut after_model = false;
        for word in words(rest)? {
            let (key, value) = word.split_once('=').unwrap_or((&word, ""));
            let key = key.to_ascii_lowercase();
            self.set(&key, value, after_model).map_err(|why| format!("#DAGFIT {key}: {why}"))?;
            after_model |= key == "model";
        }
        Ok(true)
    }

    fn set(&mut self, key: &str, value: &str, after_model: bool) -> Result<(), String> {
        match key {
            "off" if value.is_empty() => self.off = true,
            "off" => return Err("takes no value".into()),
            "workflow" | "model" if value.is_empty() => return Err("needs a value".into()),
            "workflow" => self.workflow = Some(value.into()),
            "model" => {
                self.model = Some(ModelChoice { name: value.into(), parameters: BTreeMap::new() });
            }
            "slowdown" => self.slowdown = Some(parsed(value)?),
            "trade" => self.trade = Some(parsed(value)?),
            "budget" => self.budget = Some(positive(value)?),
            "deadline" => self.deadline = Some(parsed(value)?),
            "goal" => self.goal = Some(parsed(value)?),
            "criticity" => {
                let criticity = value.parse().ok().filter(|&criticity| criticity <= 100);
                self.criticity = Some(criticity.ok_or("must be a whole number from 0 to 100")?);
            }
            _ => match self.model.as_mut().filter(|_| after_model) {
                Some(model) => _ = model.parameters.insert(key.into(), positive(value)?),
                None => {
                    return Err("unknown; use off, workflow, model, slowdown, trade, budget, \
                                deadline, goal or criticity"
                        .into());
                }
            },
        }
        Ok(())
    }
}

fn parsed<T: FromStr<Err: ToString>>(value: &str) -> Result<T, String> {
    value.parse().map_err(|error: T::Err| error.to_string())
}

fn positive(value: &str) -> Result<f64, String> {
    let number = value.parse().ok().filter(|number: &f64| number.is_finite() && *number > 0.0);
    number.ok_or_else(|| format!("{value:?} is not a number above zero"))
}

/// Splits at white space outside quotes, up to a trailing comment.
fn words(text: &str) -> Result<Vec<String>, String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    for letter in text.chars() {
        match (quote, letter) {
            (None, '#') if word.is_empty() => break,
            (None, '"' | '\'') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            (None, _) if letter.is_whitespace() => words.push(std::mem::take(&mut word)),
            _ => word.push(letter),
        }
    }
    if quote.is_some() {
        return Err("#DAGFIT: a quote is not closed".into());
    }
    words.push(word);
    words.retain(|word| !word.is_empty());
    Ok(words)
}

impl FromStr for Goal {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "fastest" => Ok(Self::Fastest),
            "cheapest" => Ok(Self::Cheapest),
            "fastest-then-cheapest" => Ok(Self::FastestThenCheapest),
            _ => Err(format!("{text:?} is not fastest, cheapest or fastest-then-cheapest")),
        }
    }
}

impl FromStr for Trade {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share = |text: &str| text.parse().ok().filter(|share: &Fraction| share.0 > 0.0);
        text.split_once('/')
            .and_then(|(a, b)| Some(Self { slower: share(a)?, cheaper: share(b)? }))
            .ok_or_else(|| format!("{text:?} is not a trade such as 1%/10% (slower/cheaper)"))
    }
}

impl TryFrom<String> for Trade {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Trade> for String {
    fn from(trade: Trade) -> Self {
        format!("{}%/{}%", trade.slower.0 * 100.0, trade.cheaper.0 * 100.0)
    }
}

impl fmt::Display for Trade {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} slower for {} cheaper", self.slower, self.cheaper)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Result<Directives, String> {
        let mut directives = Directives::default();
        directives.read_line(line).map(|_| directives)
    }

    #[test]
    fn one_line_may_hold_several_wishes_and_a_comment() {
        let wishes = read("#dagfit workflow='my tasks.json' deadline=2h # by noon").unwrap();
        assert_eq!(wishes.workflow, Some("my tasks.json".into()));
        assert_eq!(wishes.deadline, Some(Seconds(7200.0)));
    }

    #[test]
    fn other_comments_say_nothing() {
        for line in ["# DAGFIT off", "##DAGFIT off", "#DAGFITTING off", "#é"] {
            assert_eq!(read(line), Ok(Directives::default()), "{line}");
        }
    }

    #[test]
    fn an_unknown_key_is_a_parameter_only_after_a_model() {
        assert_eq!(
            read("#DAGFIT model=jacobi size=9").unwrap().model.unwrap().parameters["size"],
            9.0
        );
        assert!(read("#DAGFIT size=9").unwrap_err().starts_with("#DAGFIT size: unknown"));
    }
}
