//! Expanding `$(name)`, `$(name:default)` and `$FUNCTION(...)`, with a stack in place of recursion.

use std::ops::Range;

use super::functions::Function;
use super::{Gap, Key, Macros};
use crate::limits::{MAX_EXPANSION_BYTES, MAX_NESTING};

/// The state of one expansion, kept so that the next allocates nothing.
#[derive(Default)]
pub(super) struct Expansion {
    output: String,
    /// The values being copied, each named by the one before it.
    inputs: Vec<Input>,
    calls: Vec<Call>,
}

struct Input {
    /// What is left of it, in the macros' text.
    rest: Range<usize>,
    /// The function that takes this value, with its other arguments and the value's start in the
    /// output.
    then: Option<(Function, String, usize)>,
}

/// A `$(` or `$FUNCTION(` whose closing bracket has not come yet.
struct Call {
    function: Option<Function>,
    /// Where its `$` is in the output, and where its arguments start.
    start: usize,
    arguments: usize,
    /// How many inputs there were: only the same input can close it.
    level: usize,
    open_brackets: u32,
}

impl Macros {
    /// The expanded value; `None` if it is not set or comes to nothing.
    #[inline]
    pub(crate) fn get(&mut self, key: Key) -> Result<Option<&str>, Gap> {
        let Some(value) = self.written(key)? else { return Ok(None) };
        self.expand_stored(value).map(|value| Some(value).filter(|value| !value.is_empty()))
    }

    pub(crate) fn expand(&mut self, text: &str) -> Result<&str, Gap> {
        let stored = self.store(text);
        self.expand_stored(stored)
    }

    fn expand_stored(&mut self, value: Range<usize>) -> Result<&str, Gap> {
        if let Some(plain) = self.plain(value.clone()) {
            return Ok(self.text[plain].trim_ascii());
        }
        let mut expansion = std::mem::take(&mut self.expansion);
        let result = expansion.run(value, self);
        self.expansion = expansion;
        result.map(|()| self.expansion.output.trim_ascii())
    }

    /// Most values are plain text, or only name a macro that is. Those need no copying.
    fn plain(&mut self, value: Range<usize>) -> Option<Range<usize>> {
        let is_plain = |text: &[u8]| !text.contains(&b'$');
        match &self.text.as_bytes()[value.clone()] {
            [b'$', b'(', .., b')'] => {
                let key = self.find_stored(value.start + 2..value.end - 1)?;
                let named = self.written(key).ok()?.filter(|at| at.len() <= MAX_EXPANSION_BYTES)?;
                is_plain(&self.text.as_bytes()[named.clone()]).then_some(named)
            }
            text => is_plain(text).then_some(value),
        }
    }
}

impl Expansion {
    fn run(&mut self, value: Range<usize>, macros: &mut Macros) -> Result<(), Gap> {
        self.output.clear();
        self.inputs.clear();
        self.calls.clear();
        self.inputs.push(Input { rest: value, then: None });
        // Steps are bounded too, since macros that expand to nothing can still multiply.
        for _ in 0..MAX_EXPANSION_BYTES {
            let level = self.inputs.len();
            if level > MAX_NESTING || self.output.len() > MAX_EXPANSION_BYTES {
                break;
            }
            let Some(input) = self.inputs.last_mut() else { return Ok(()) };
            let rest = &macros.text[input.rest.clone()];
            let Some(at) = memchr::memchr3(b'$', b'(', b')', rest.as_bytes()) else {
                self.output.push_str(rest);
                self.end_input()?;
                continue;
            };
            let (length, function) = token(&rest[at..]);
            self.output.push_str(&rest[..at + length]);
            input.rest.start += at + length;
            let call = self.calls.last_mut().filter(|call| call.level == level);
            match (rest.as_bytes()[at], function, call) {
                (_, Some(function), _) => {
                    let arguments = self.output.len();
                    let start = arguments - length;
                    self.calls.push(Call { function, start, arguments, level, open_brackets: 0 });
                }
                (b'(', _, Some(call)) => call.open_brackets += 1,
                (b')', _, Some(call)) if call.open_brackets > 0 => call.open_brackets -= 1,
                (b')', _, Some(_)) => self.end_call(macros)?,
                _ => {}
            }
        }
        Err(Gap::TooLarge)
    }

    fn end_input(&mut self) -> Result<(), Gap> {
        // A call that was never closed stays as it was written.
        while self.calls.pop_if(|call| call.level == self.inputs.len()).is_some() {}
        if let Some((function, others, start)) = self.inputs.pop().and_then(|input| input.then) {
            let result = function.apply(self.output[start..].trim_ascii(), &others)?;
            self.output.replace_range(start.., &result);
        }
        Ok(())
    }

    fn end_call(&mut self, macros: &mut Macros) -> Result<(), Gap> {
        let Some(Call { function, start, arguments, .. }) = self.calls.pop() else { return Ok(()) };
        self.output.pop();
        let separator = if matches!(function, None | Some(Function::Env)) { ':' } else { ',' };
        let inside = &self.output[arguments..];
        let (name, others) = inside.split_once(separator).unwrap_or((inside, ""));
        let value = match macros.find(name.trim_ascii()) {
            Some(key) if function != Some(Function::Env) => macros.written(key)?,
            _ => None,
        };
        match (function, value) {
            (_, Some(rest)) => {
                let then = function.map(|function| (function, others.to_owned(), start));
                self.inputs.push(Input { rest, then });
                self.output.truncate(start);
            }
            (None, None) if name.eq_ignore_ascii_case("DOLLAR") => self.output.truncate(start + 1),
            (None, None) => _ = self.output.drain(start..self.output.len() - others.len()),
            (Some(Function::Env), None) => {
                let is_valid = !name.is_empty() && !name.contains(['=', '\0']);
                let value = is_valid.then(|| (macros.environment)(name)).flatten();
                let value = value.or_else(|| (!others.is_empty()).then(|| others.to_owned()));
                let value = value.ok_or_else(|| Gap::Unknown(format!("$ENV({name})")))?;
                self.output.replace_range(start.., &value);
            }
            (Some(function), None) => {
                let result = function.apply_to_literal(name.trim_ascii(), others)?;
                self.output.replace_range(start.., &result);
            }
        }
        Ok(())
    }
}

/// The length of the token that `text` starts with, and, if it opens a call, the call's function.
fn token(text: &str) -> (usize, Option<Option<Function>>) {
    let Some(rest) = text.strip_prefix('$') else { return (1, None) };
    // `$$(name)` is filled in from the matched machine.
    if rest.starts_with('$') {
        return (2, None);
    }
    let letters =
        rest.bytes().take_while(|&byte| byte.is_ascii_alphabetic() || byte == b'_').count();
    let call = match rest.split_at(letters) {
        ("", tail) if tail.starts_with('(') => Some(None),
        (name, tail) if tail.starts_with('(') => Function::named(name).map(Some),
        _ => None,
    };
    (if call.is_some() { letters + 2 } else { 1 }, call)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(assignments: &[(&str, &str)], text: &str) -> Result<String, Gap> {
        let mut macros = Macros::new(|name| (name == "HOME").then(|| "/home/u".into()));
        for (name, value) in assignments {
            let key = macros.key(name);
            macros.assign(key, value)?;
        }
        macros.expand(text).map(str::to_owned)
    }

    #[test]
    fn references_nest_and_fall_back_on_defaults() {
        let set = [("a", "$(B)-$(b)"), ("b", "x"), ("n_x", "7"), ("+Attr", "3"), ("empty", "")];
        let cases = [
            ("$(a)", "x-x"),
            ("$(n_$(b))", "7"),
            ("$(no:f($(b)))!", "f(x)!"),
            ("$(empty:2)$(no)", "2"),
            ("$(My.attr)", "3"),
            ("$$(b) $5 $(DOLLAR)(b) $(b", "$$(b) $5 $(b) $(b"),
        ];
        for (text, value) in cases {
            assert_eq!(expanded(&set, text).unwrap(), value, "{text}");
        }
    }

    #[test]
    fn a_macro_may_extend_its_own_earlier_value() {
        assert_eq!(expanded(&[("n", "$(n:2)"), ("n", "$(N)1")], "$(n)").unwrap(), "21");
    }

    #[test]
    fn functions_take_a_macro_by_name() {
        let set = [("n", "$(m) * 2"), ("m", "4"), ("f", "in/run.1/a.b.dat")];
        let cases = [
            ("$INT(n) $INT(n,%03d) $INT(7/2)", "8 008 3"),
            ("$CHOICE(1, a, b, c)", "b"),
            ("$Fn(f) $Fnx(f) $Fp(f) $Fd(f)", "a.b a.b.dat in/run.1/ run.1/"),
            ("$SUBSTR(f,3,3) $SUBSTR(f,-3)", "run dat"),
            ("$ENV(HOME) $ENV(NO:x)", "/home/u x"),
        ];
        for (text, value) in cases {
            assert_eq!(expanded(&set, text).unwrap(), value, "{text}");
        }
    }

    #[test]
    fn what_only_the_submission_can_tell_is_unknown() {
        for text in ["$(Cluster)", "$RANDOM_INTEGER(1,9)", "$ENV(NO)", "$INT(Memory)"] {
            assert!(matches!(expanded(&[], text), Err(Gap::Unknown(_))), "{text}");
        }
    }

    #[test]
    fn loops_and_bombs_are_refused() {
        assert_eq!(expanded(&[("a", "$(b)"), ("b", "$(a)")], "$(a)"), Err(Gap::TooLarge));
        let huge = "x".repeat(MAX_EXPANSION_BYTES + 1);
        assert_eq!(expanded(&[("a", &huge)], "$(a)"), Err(Gap::TooLarge));
        let doubling = |n| (format!("m{n}"), format!("$(m{0})$(m{0})", n + 1));
        let silent: Vec<_> = (0..40).map(doubling).collect();
        let silent: Vec<_> = silent.iter().map(|(name, value)| (&**name, &**value)).collect();
        assert_eq!(expanded(&silent, "$(m0)"), Err(Gap::TooLarge));
        assert_eq!(expanded(&[("a", "x$(a)$(a)"); 40], "$(a)"), Err(Gap::TooLarge));
    }
}
