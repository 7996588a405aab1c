//! The model file, in JSON Lines: a header, the tables, and then one slice a line.
//!
//! The header keeps its shape in every version, so that any release can name what it cannot read.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::tables::Tables;
use crate::source::Source;
use crate::stored::stable_hash;
use crate::{Error, Result};

const FORMAT: &str = "dagfit-model";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
    /// Of all later lines. A changed digit would otherwise still be a model.
    #[serde(default)]
    checksum: String,
}

/// Line ends do not count, as a checkout may change them.
fn checksum(body: &str) -> String {
    format!("{:016x}", stable_hash(body.lines().flat_map(str::bytes)))
}

fn line(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("the records hold only text, numbers and lists") + "\n"
}

pub(super) fn write(tables: &Tables) -> String {
    let body = line(tables) + &tables.slices.iter().map(line).collect::<String>();
    line(&Header { format: FORMAT.into(), version: VERSION, checksum: checksum(&body) }) + &body
}

pub(super) fn read(source: &Source) -> Result<Tables> {
    let (first, body) = source.text().split_once('\n').unwrap_or((source.text(), ""));
    let header = serde_json::from_str::<Header>(first).ok().filter(|head| head.format == FORMAT);
    let header = header.ok_or_else(|| source.error(1, "not a model from `dagfit train`"))?;
    if header.version != VERSION {
        let age = if header.version > VERSION { "newer" } else { "older" };
        let cause = format!(
            "the model has version {}, which is {age} than the {VERSION} that this dagfit reads",
            header.version
        );
        return Err(source.error(1, cause));
    }
    if header.checksum != checksum(body) {
        let cause = "the model is damaged: it does not match its checksum";
        return Err(Error::in_file(source.path(), cause));
    }
    let mut lines = source.lines().skip(1);
    let tables: Tables = record(source, lines.next().unwrap_or((2, "")))?;
    let slices = lines.map(|line| record(source, line)).collect::<Result<_>>()?;
    Ok(Tables { slices, ..tables })
}

fn record<T: DeserializeOwned>(source: &Source, (number, text): (u32, &str)) -> Result<T> {
    let damaged = |why| source.error(number, format!("the model is damaged: {why}"));
    serde_json::from_str(text).map_err(damaged)
}
