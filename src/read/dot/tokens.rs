//! The words and signs of the DOT language.

use std::borrow::Cow;
use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    /// A name or a number without quotes, which may be a keyword.
    Word(&'a str),
    Quoted(Cow<'a, str>),
    Arrow,
    Sign(char),
    End,
}

impl Token<'_> {
    pub(crate) fn is_keyword(&self, keyword: &str) -> bool {
        matches!(self, Self::Word(word) if word.eq_ignore_ascii_case(keyword))
    }
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(word) => write!(f, "`{word}`"),
            Self::Quoted(text) => write!(f, "{text:?}"),
            Self::Arrow => f.write_str("`->`"),
            Self::Sign(sign) => write!(f, "{sign:?}"),
            Self::End => f.write_str("the end of the file"),
        }
    }
}

#[derive(Clone)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// The text from the start of the latest token.
    pub here: &'a str,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, here: text }
    }

    pub(super) fn next(&mut self) -> Result<Token<'a>, String> {
        self.skip_comments();
        self.here = self.rest;
        let is_word =
            |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.') || !c.is_ascii();
        Ok(match self.rest.chars().next() {
            None => Token::End,
            Some('"') => Token::Quoted(self.quoted()?),
            Some('<') => Token::Quoted(self.html()?.into()),
            Some('-') if self.eat("->") => Token::Arrow,
            Some(first)
                if is_word(first) || first == '-' && self.rest[1..].starts_with(is_word) =>
            {
                let length = self.rest.char_indices().skip(1).find(|&(_, c)| !is_word(c));
                Token::Word(self.advance(length.map_or(self.rest.len(), |(at, _)| at)))
            }
            Some(sign) => {
                self.advance(1);
                Token::Sign(sign)
            }
        })
    }

    /// Skips `sign` if it comes next, and says whether it did.
    pub(crate) fn eat(&mut self, sign: &str) -> bool {
        self.skip_comments();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    /// A name or value.
    pub(super) fn id(&mut self) -> Result<Cow<'a, str>, String> {
        match self.next()? {
            Token::Word(word) => Ok(word.into()),
            Token::Quoted(text) => Ok(text),
            other => Err(format!("expected a name or a value, found {other}")),
        }
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn skip_comments(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            let (comment, end) = match self.rest.as_bytes() {
                [b'/', b'*', ..] => (&self.rest[2..], "*/"),
                [b'/', b'/', ..] | [b'#', ..] => (self.rest, "\n"),
                _ => return,
            };
            self.rest = comment.split_once(end).map_or(&comment[comment.len()..], |(_, rest)| rest);
        }
    }

    /// Strings in quotes, joined by `+`.
    fn quoted(&mut self) -> Result<Cow<'a, str>, String> {
        let mut text = Cow::Borrowed("");
        while self.eat("\"") {
            let mut escaping = false;
            let end = self.rest.find(|letter| {
                let ends = letter == '"' && !escaping;
                escaping = letter == '\\' && !escaping;
                ends
            });
            let part = self.advance(end.ok_or("a quote is not closed")?);
            self.advance(1);
            text += if part.contains('\\') {
                part.replace("\\\"", "\"").replace("\\\r\n", "").replace("\\\n", "").into()
            } else {
                Cow::Borrowed(part)
            };
            if !self.eat("+") {
                break;
            }
        }
        Ok(text)
    }

    fn html(&mut self) -> Result<&'a str, String> {
        let mut depth = 0usize;
        let end = self.rest.find(|letter| {
            depth = depth + usize::from(letter == '<') - usize::from(letter == '>');
            depth == 0
        });
        Ok(self.advance(1 + end.ok_or("a `<` is not closed")?))
    }
}
