//! The one place where an input file becomes text.

use std::fs::{File, Metadata};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::limits::MAX_FILE_BYTES;
use crate::units::Bytes;
use crate::{Error, Result};

/// The text of an input file, and the path that errors name.
#[derive(Clone, Debug)]
pub struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    /// Reads a regular file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = read_regular_file(path).map_err(|cause| Error::in_file(path, cause))?;
        // Plain UTF-8 is kept where it was read, since a copy would double the peak of memory.
        Ok(match String::from_utf8(bytes) {
            Ok(text) if !text.starts_with('\u{FEFF}') => Self::from_text(path, text),
            Ok(text) => Self::from_bytes(path, text.as_bytes()),
            Err(other) => Self::from_bytes(path, other.as_bytes()),
        })
    }

    /// Decodes `bytes`, following and dropping a byte order mark. Invalid bytes become U+FFFD.
    pub fn from_bytes(path: impl Into<PathBuf>, bytes: &[u8]) -> Self {
        Self::from_text(path, encoding_rs::UTF_8.decode(bytes).0)
    }

    /// Text that is already in memory, such as the argument of `sbatch --wrap`.
    pub fn from_text(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        Self { path: path.into(), text: text.into() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The folder that holds the file; empty for a bare file name, so that joining keeps it bare.
    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new(""))
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Each line with its number, counted from 1, and without its LF or CRLF.
    pub fn lines(&self) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.text.lines())
    }

    /// The number of the line that holds byte `offset`.
    pub(crate) fn line_at(&self, offset: usize) -> u32 {
        let before = &self.text.as_bytes()[..offset.min(self.text.len())];
        1 + memchr::memchr_iter(b'\n', before).count() as u32
    }

    pub fn error(&self, line: u32, cause: impl ToString) -> Error {
        Error::at(&self.path, line, cause)
    }

    /// Parses the text as JSON.
    pub fn json<'a, T: serde::Deserialize<'a>>(&'a self) -> Result<T> {
        serde_json::from_str(&self.text).map_err(|error| {
            let message = error.to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            self.error(error.line().max(1) as u32, format!("{cause} (column {})", error.column()))
        })
    }

    /// Parses the text as TOML. A misspelt key or value is answered with the nearest valid one.
    pub fn toml<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| {
            let message = error.message().trim();
            let cause = suggestion(message).unwrap_or_else(|| message.to_owned());
            match error.span() {
                Some(span) => self.error(self.line_at(span.start), cause),
                None => Error::in_file(&self.path, cause),
            }
        })
    }
}

/// Opens a regular file. A FIFO or a device is refused, since reading it may never end.
pub fn open_regular(path: &Path) -> std::io::Result<(File, Metadata)> {
    // Without O_NONBLOCK, opening a FIFO waits for a writer.
    let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
    let file = File::options().read(true).custom_flags(flags).open(path)?;
    let metadata = file.metadata()?;
    match metadata.is_file() {
        true => Ok((file, metadata)),
        false => Err(std::io::Error::other("not a regular file")),
    }
}

pub(crate) fn read_regular_file(path: &Path) -> std::io::Result<Vec<u8>> {
    let (file, metadata) = open_regular(path)?;
    if metadata.len() > MAX_FILE_BYTES {
        let (size, limit) = (Bytes(metadata.len()), Bytes(MAX_FILE_BYTES));
        return Err(std::io::Error::other(format!("{size} is over the limit of {limit}")));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`" to name the nearest of them.
fn suggestion(message: &str) -> Option<String> {
    let what = match message.split(' ').take(2).collect::<Vec<_>>()[..] {
        ["unknown", "field"] => "key",
        ["unknown", "variant"] => "value",
        _ => return None,
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let given = quoted.next()?;
    let likeness = |valid: &&str| strsim::jaro_winkler(given, valid);
    let nearest = quoted.max_by(|a, b| likeness(a).total_cmp(&likeness(b)))?;
    Some(format!("unknown {what} `{given}`; the nearest valid {what} is `{nearest}`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_byte_order_mark_and_crlf_vanish() {
        let source = Source::from_bytes("f", b"\xEF\xBB\xBFa\r\nb\xFF");
        assert_eq!(source.lines().collect::<Vec<_>>(), [(1, "a"), (2, "b\u{FFFD}")]);
    }

    #[test]
    fn a_device_is_refused_unread() {
        let error = Source::open("/dev/zero").unwrap_err();
        assert_eq!(error.to_string(), "/dev/zero: not a regular file");
    }
}
