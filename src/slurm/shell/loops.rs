//! The rounds of `for` and `while read` loops.

use super::arithmetic::{self, is_name};
use super::frame::{Body, Role, Setting};
use super::marks::{self, UNKNOWN};
use super::output::numbers_between;
use super::parse::{Kind, Link};
use super::variables::Variables;
use super::{Fault, Shell};

/// The most rounds that are followed. Slurm allows a job 40,000 steps by default.
const MAX_ROUNDS: usize = 1_000_000;

#[derive(Default)]
pub(super) struct Rounds {
    names: Vec<String>,
    /// One for each round to come. It is split among the names, and the last takes the rest.
    values: std::vec::IntoIter<String>,
    separators: String,
}

impl Rounds {
    fn over(name: &str, values: Vec<String>) -> Self {
        Self { names: vec![name.to_owned()], values: values.into_iter(), ..Self::default() }
    }

    /// Sets the variables for the next round, and says whether there is one.
    pub(super) fn begin(&mut self, variables: &mut Variables) -> bool {
        let Some(value) = self.values.next() else { return false };
        let is_separator = |letter| self.separators.contains(letter);
        let is_padding = |letter: char| letter.is_whitespace() && is_separator(letter);
        let mut rest = value.trim_matches(is_padding);
        for (position, name) in (1..).zip(&self.names) {
            let split = rest.split_once(is_separator).filter(|_| position < self.names.len());
            let (part, after) = split.unwrap_or((rest, ""));
            variables.set(name, if marks::is_known(&value) { part } else { &value });
            rest = after.trim_start_matches(is_padding);
        }
        true
    }
}

impl Shell {
    pub(super) fn start_loop(&mut self, body: &Body, mut setting: Setting) -> Result<(), Fault> {
        let unknown = || vec![UNKNOWN.to_owned()];
        let (body, mut rounds) = match &body.head().kind {
            Kind::For { name, words } => {
                (body.clone(), Rounds::over(name, self.state.list(words, 0)))
            }
            Kind::CountedFor(header) => {
                let header = self.state.value(header, 0);
                let rounds = self.counted(&header).unwrap_or_else(|| {
                    self.state.forget_assigned(&header);
                    Rounds::over("_", unknown())
                });
                (body.clone(), rounds)
            }
            _ => match self.reading(body, &setting) {
                Some(rounds) => (body.rest(), rounds),
                None => (body.clone(), Rounds::over("_", unknown())),
            },
        };
        let values = rounds.values.as_slice();
        if let Some(value) = values.iter().find(|value| !marks::is_known(value)) {
            rounds.values = vec![marks::derived_from(value).to_owned()].into_iter();
            setting.is_certain = false;
        }
        self.enter(body, Role::Loop(rounds), setting)
    }

    fn counted(&mut self, header: &str) -> Option<Rounds> {
        let (name, [first, last, step]) = arithmetic::progression(header, &self.state.variables)?;
        (last.checked_sub(first)?.checked_div(step)? < MAX_ROUNDS as i64).then_some(())?;
        let numbers = numbers_between([first, last, step], 0)?;
        self.state.spend(numbers.len());
        Some(Rounds::over(name, numbers.lines().map(str::to_owned).collect()))
    }

    /// The rounds of `while [IFS=...] read [-r] NAME...`.
    fn reading(&mut self, body: &Body, setting: &Setting) -> Option<Rounds> {
        let Kind::Command(words) = &body.first()?.kind else { return None };
        let (separators, words) = match words.first()?.strip_prefix("IFS=") {
            Some(value) => (self.state.value(value, 0), &words[1..]),
            None => (self.state.variables.value("IFS").unwrap_or(" \t").to_owned(), &words[..]),
        };
        let (_, arguments) = words.split_first().filter(|(program, _)| *program == "read")?;
        let mut names: Vec<String> =
            arguments.iter().filter(|word| *word != "-r").cloned().collect();
        if names.first().is_some_and(|option| option == "-u") {
            names.drain(..names.len().min(2));
        }
        names.iter().all(|name| is_name(name)).then_some(())?;
        let text = self.state.text_of(&setting.input)?;
        // `read` fails on a last line that has no newline, unless `||` rescues it.
        let rescues = body.rest().first().is_some_and(|item| item.link == Link::Or);
        let lines = text.split_inclusive('\n').filter(|line| rescues || line.ends_with('\n'));
        let values: Vec<String> =
            lines.map(|line| line.trim_end_matches('\n').to_owned()).collect();
        self.state.spend(values.len() * names.len());
        Some(Rounds { names, values: values.into_iter(), separators })
    }
}
