//! A block that is being run, and the place that it has reached.

use std::ops::Range;
use std::rc::Rc;

use smart_default::SmartDefault;

use super::loops::Rounds;
use super::output::Stream;
use super::parse::{Item, Kind, Link};
use super::state::{COMMAND_COST, State};
use super::variables::Variables;
use crate::read::command::is_among;

/// A run of items: a whole text, or the contents of the item just before them.
#[derive(Clone)]
pub(super) struct Body {
    items: Rc<[Item]>,
    range: Range<usize>,
}

impl Body {
    pub(super) fn whole(items: Rc<[Item]>) -> Self {
        Self { range: 0..items.len(), items }
    }

    /// The item whose contents these are.
    pub(super) fn head(&self) -> &Item {
        &self.items[self.range.start - 1]
    }

    pub(super) fn first(&self) -> Option<&Item> {
        self.items[self.range.clone()].first()
    }

    /// All but the first item, which must have no contents.
    pub(super) fn rest(&self) -> Self {
        Self { items: Rc::clone(&self.items), range: self.range.start + 1..self.range.end }
    }
}

pub(super) enum Role {
    Block,
    Subshell,
    Function,
    /// A file read with `source`.
    Sourced,
    Loop(Rounds),
}

/// The circumstances in which an item runs.
#[derive(Clone, SmartDefault)]
pub(super) struct Setting {
    #[default(true)]
    pub is_certain: bool,
    pub job: Option<u32>,
    pub is_detached: bool,
    pub in_pipeline: bool,
    #[default(Stream::Unknown)]
    pub input: Stream,
    /// The line to report, if the items' own lines are not the script's.
    pub line: Option<u32>,
}

pub(super) struct Frame {
    body: Body,
    next: usize,
    pub role: Role,
    pub setting: Setting,
    pub is_subshell: bool,
    /// The depth of the variables' scopes outside the frame.
    pub scope: usize,
    /// What the last command printed into a pipe.
    pub piped: Stream,
    /// The command substitutions that are still to be followed, the first at the end.
    pub substitutions: Vec<(String, Setting)>,
    /// Whether the last item was certain to run, and whether it was certain to succeed.
    chain: (bool, bool),
}

impl Frame {
    pub(super) fn new(body: Body, role: Role, setting: Setting, variables: &mut Variables) -> Self {
        let is_subshell = setting.in_pipeline || matches!(role, Role::Subshell);
        let scope = variables.depth();
        if is_subshell || matches!(role, Role::Function) {
            variables.enter(is_subshell);
        }
        // A loop starts at its end, so that its first round begins like every other.
        let next = if matches!(role, Role::Loop(_)) { body.range.end } else { body.range.start };
        let (piped, substitutions, chain) = (Stream::Unknown, Vec::new(), (true, true));
        Self { body, next, role, setting, is_subshell, scope, piped, substitutions, chain }
    }

    /// The contents of the next item, and how that item runs.
    pub(crate) fn advance(&mut self) -> Option<(Body, Setting)> {
        let item = self.body.items[self.next..self.body.range.end].first()?;
        let range = self.next + 1..self.next + 1 + item.contents;
        self.next = range.end;
        let runs = match item.link {
            Link::Then => true,
            Link::Pipe => self.chain.0,
            Link::And => self.chain.1,
            Link::Or => false,
        };
        self.chain = (runs, runs && !is_test(item));
        let piped = std::mem::take(&mut self.piped);
        let setting = Setting {
            is_certain: self.setting.is_certain && runs,
            in_pipeline: item.feeds_pipe || item.link == Link::Pipe,
            input: if item.link == Link::Pipe { piped } else { self.setting.input.clone() },
            ..self.setting
        };
        Some((Body { items: Rc::clone(&self.body.items), range }, setting))
    }

    /// Starts a loop's next round, and says whether there is one.
    pub(super) fn repeat(&mut self, state: &mut State) -> bool {
        let Role::Loop(rounds) = &mut self.role else { return false };
        self.next = self.body.range.start;
        state.spend(COMMAND_COST / 16);
        !self.body.range.is_empty() && rounds.begin(&mut state.variables)
    }

    /// Skips the rest of the frame, further rounds included.
    pub(crate) fn abandon(&mut self) {
        (self.next, self.role) = (self.body.range.end, Role::Block);
    }
}

/// Whether the item is there to ask a question, so that failing is as likely as succeeding.
fn is_test(item: &Item) -> bool {
    const TESTS: &str = "[ [[ test grep cmp diff false command which";
    match &item.kind {
        Kind::Command(words) => words.first().is_some_and(|word| is_among(word.as_str(), TESTS)),
        kind => matches!(kind, Kind::Arithmetic(_)),
    }
}
