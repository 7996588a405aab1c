//! The logs of past runs, read as a stream of [`Record`]s. The format is found from the content.
//!
//! A line that cannot be read yields an error, and the stream goes on: in a site's log, one user's
//! odd job must not hide everyone else's.

mod disbatch;
mod makeflow;
mod parallel;
mod pmc;
pub(crate) mod time;
pub mod trace;
mod work_queue;

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use super::Record;
use crate::limits::MAX_FILE_BYTES;
use crate::source::Source;
use crate::{Error, Result};

/// How much of a log decides its format: more than one job ad with a large environment.
const HEAD_BYTES: u64 = 256 << 10;

/// The rest of a longer line is skipped. No field that is read comes near it.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// A line's record, if it completes one, or the cause of its fault.
pub(crate) type Parsed = std::result::Result<Option<Record>, String>;

/// The reader of one format, fed a line at a time.
pub(crate) trait Parser {
    fn line(&mut self, line: &str) -> Parsed;

    /// Called once, after the last line.
    fn end(&mut self) -> Parsed {
        Ok(None)
    }
}

/// A format of log.
#[derive(Clone, Copy, Debug)]
pub struct LogFormat {
    /// Whether a log is of this format, by its first line that is not blank and its whole head.
    pub(crate) opens: fn(&str, &str) -> bool,
    /// The reader for a log of this name.
    pub(crate) parser: fn(&str) -> Box<dyn Parser>,
}

/// The logs of task runners.
const RUNNER_FORMATS: [LogFormat; 3] = [
    LogFormat {
        opens: |first, _| makeflow::opens(first),
        parser: |name| Box::new(makeflow::Makeflow::new(name)),
    },
    LogFormat {
        opens: |first, _| parallel::opens(first),
        parser: |name| Box::new(parallel::Joblog::new(name)),
    },
    LogFormat {
        opens: |first, _| disbatch::opens(first),
        parser: |name| Box::new(disbatch::Status::new(name)),
    },
];

/// A log that is being read.
pub struct Log<'a> {
    body: Body<'a>,
}

enum Body<'a> {
    Lines(Lines<'a>),
    /// A trace is one JSON value, and is read whole.
    Trace(std::vec::IntoIter<Record>),
}

struct Lines<'a> {
    path: PathBuf,
    input: Box<dyn BufRead + 'a>,
    /// `None` once the input has ended.
    parser: Option<Box<dyn Parser>>,
    buffer: Vec<u8>,
    number: u32,
}

/// A file's name in [`Record::workflow`]: its real folder and its own name, which may be a link.
pub(crate) fn workflow_name(path: &Path) -> String {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let real = || Some(absolute.parent()?.canonicalize().ok()?.join(absolute.file_name()?));
    real().unwrap_or(absolute).to_string_lossy().into_owned()
}

impl<'a> Log<'a> {
    /// Reads `input`. Errors name `path`, and so do the records of a log that names no workflow.
    /// `formats` are those of the batch systems that it may come from.
    pub(crate) fn new(
        path: &Path,
        mut input: impl Read + 'a,
        formats: &[LogFormat],
    ) -> Result<Self> {
        let fault = |cause| Error::in_file(path, cause);
        let mut head = Vec::new();
        input.by_ref().take(HEAD_BYTES).read_to_end(&mut head).map_err(fault)?;
        let text = String::from_utf8_lossy(&head);
        let text = text.trim_start_matches('\u{FEFF}');
        if text.trim_start().starts_with('{') {
            input.take(MAX_FILE_BYTES).read_to_end(&mut head).map_err(fault)?;
            let records = trace::records(&Source::from_bytes(path, &head))?;
            return Ok(Self { body: Body::Trace(records.into_iter()) });
        }
        if text.contains('\r') && !text.contains('\n') {
            return Err(Error::at(path, 1, "lines end in CR alone; they must end in LF or CRLF"));
        }
        let parser = Some(parser_for(text, &workflow_name(path), formats));
        let input = Box::new(BufReader::new(Cursor::new(head).chain(input)));
        let lines = Lines { path: path.to_owned(), input, parser, buffer: Vec::new(), number: 0 };
        Ok(Self { body: Body::Lines(lines) })
    }

    /// Whether this is a WfFormat trace, which may come from anywhere and belongs to nobody.
    pub fn is_trace(&self) -> bool {
        matches!(self.body, Body::Trace(_))
    }
}

fn parser_for(head: &str, name: &str, formats: &[LogFormat]) -> Box<dyn Parser> {
    let first = head.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    match formats.iter().chain(&RUNNER_FORMATS).find(|format| (format.opens)(first, head)) {
        Some(format) => (format.parser)(name),
        // Its records may follow any amount of other output, so only the end can rule it out.
        None => Box::new(pmc::JobOutput::new(name)),
    }
}

impl Iterator for Log<'_> {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Self::Item> {
        match &mut self.body {
            Body::Lines(lines) => lines.next_record().transpose(),
            Body::Trace(records) => records.next().map(Ok),
        }
    }
}

impl Lines<'_> {
    fn next_record(&mut self) -> Result<Option<Record>> {
        while let Some(parser) = &mut self.parser {
            let whole = match read_line(&mut self.input, &mut self.buffer) {
                Ok(whole) => whole,
                Err(cause) => {
                    self.parser = None;
                    return Err(Error::in_file(&self.path, cause));
                }
            };
            if self.buffer.is_empty() {
                let last = parser.end();
                self.parser = None;
                return last.map_err(|cause| Error::in_file(&self.path, cause));
            }
            self.number = self.number.saturating_add(1);
            let line = String::from_utf8_lossy(&self.buffer);
            match parser.line(line.trim_start_matches('\u{FEFF}').trim_end_matches(['\n', '\r'])) {
                Ok(Some(record)) => return Ok(Some(record)),
                Err(cause) if whole => return Err(Error::at(&self.path, self.number, cause)),
                // An unfinished last line is still being written.
                Ok(None) | Err(_) => {}
            }
        }
        Ok(None)
    }
}

/// Fills `line`, which stays empty at the end of the input. Tells whether the line was ended.
fn read_line(input: &mut impl BufRead, line: &mut Vec<u8>) -> std::io::Result<bool> {
    line.clear();
    input.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', line)?;
    Ok(line.ends_with(b"\n") || input.skip_until(b'\n')? > 0)
}
