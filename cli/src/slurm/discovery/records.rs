//! The `Key=value` records that slurm.conf and `scontrol show` share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use dagfit::source::Source;
use dagfit::units::{Bytes, Seconds};
use dagfit::{Error, Result};
use serde_json::Value;

use crate::batch::hostlist;

/// The keys that start a record.
const NODE: &str = "nodename";
const PARTITION: &str = "partitionname";
const NODE_SET: &str = "nodeset";

/// How Slurm spells "no value" and "no limit".
const NOTHING: [&str; 7] = ["", "(null)", "n/a", "none", "unlimited", "infinite", "null"];

/// Values by their lower-case keys.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub name: String,
    path: PathBuf,
    line: u32,
    values: BTreeMap<String, String>,
}

#[derive(Debug, Default)]
pub struct Listing {
    pub nodes: Vec<Record>,
    pub partitions: Vec<Record>,
    pub node_sets: Vec<Record>,
    /// The settings of the whole cluster, one in each record.
    pub settings: Vec<Record>,
}

impl Listing {
    pub fn add(&mut self, source: &Source) -> Result<()> {
        let mut defaults: BTreeMap<String, Record> = BTreeMap::new();
        let records = records(source)?;
        let is_slurms = |kind: &str| [NODE, PARTITION, "clustername"].contains(&kind);
        if !records.iter().any(|(kind, _)| is_slurms(kind)) {
            let cause = "not slurm.conf, nor the output of `scontrol show node`, `partition` or `config`, \
                or of `sacctmgr -P show qos`";
            return Err(Error::in_file(source.path(), cause));
        }
        for (kind, mut record) in records {
            for (key, value) in defaults.get(&kind).iter().flat_map(|default| &default.values) {
                record.values.entry(key.clone()).or_insert_with(|| value.clone());
            }
            match kind.as_str() {
                NODE | PARTITION if record.name.is_empty() => {
                    return Err(record.error("the name is empty"));
                }
                NODE | PARTITION if record.name.eq_ignore_ascii_case("default") => {
                    _ = defaults.insert(kind, record)
                }
                NODE => self.nodes.push(record),
                PARTITION => self.partitions.push(record),
                NODE_SET => self.node_sets.push(record),
                _ => self.settings.push(record),
            }
        }
        Ok(())
    }

    /// Takes the nodes of `scontrol show node --json`, or of `sinfo --json` up to Slurm 22.05.
    pub fn add_json(&mut self, source: &Source) -> Result<()> {
        const KEYS: [(&str, &str); 8] = [
            ("cpus", "cpus"),
            ("alloc_cpus", "cpualloc"),
            ("real_memory", "realmemory"),
            ("gres", "gres"),
            ("active_features", "features"),
            ("partitions", "partitions"),
            ("state", "state"),
            ("state_flags", "stateflags"),
        ];
        let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let text = |value: &Value| match value.as_array() {
            Some(items) => items.iter().map(plain).collect::<Vec<_>>().join(","),
            None => plain(value),
        };
        let fault = || Error::in_file(source.path(), "no named nodes; save `scontrol show node`");
        for node in source.json::<Value>()?["nodes"].as_array().ok_or_else(fault)? {
            self.nodes.push(Record {
                name: node["name"].as_str().ok_or_else(fault)?.into(),
                path: source.path().into(),
                line: 1,
                values: KEYS
                    .iter()
                    .map(|&(theirs, ours)| (ours.into(), text(&node[theirs])))
                    .collect(),
            });
        }
        Ok(())
    }

    /// The record that sets `key` for the whole cluster.
    pub fn setting(&self, key: &str) -> Option<&Record> {
        self.settings.iter().rfind(|record| record.text(key).is_some())
    }
}

/// Each record with its first key. A record goes on over indented lines, as `scontrol` prints it,
/// and after a backslash, as in slurm.conf.
fn records(source: &Source) -> Result<Vec<(String, Record)>> {
    let mut records: Vec<(String, Record)> = Vec::new();
    let (mut continues, mut open) = (false, false);
    for (line, whole) in source.lines() {
        // What `scontrol` prints has no comments, but a kernel's version has a `#` in it.
        let is_printed = whole.contains(" CPUTot=");
        let text =
            whole.split(|letter| letter == '#' && !is_printed).next().unwrap_or_default().trim();
        let first_word = text.split_whitespace().next().unwrap_or_default();
        if first_word.eq_ignore_ascii_case("include") {
            return Err(source.error(
                line,
                "Include is not followed; save `scontrol show node` and `partition`",
            ));
        }
        let continued = std::mem::replace(&mut continues, text.ends_with('\\'));
        let joined =
            text.trim_end_matches('\\').split('=').map(str::trim_end).collect::<Vec<_>>().join("=");
        let joined = if text.contains(" = ") { joined.replace("= ", "=") } else { joined };
        let mut pairs =
            joined.split_whitespace().filter_map(|word| word.split_once('=')).peekable();
        let Some(&(key, name)) = pairs.peek() else { continue };
        let kind = key.to_lowercase();
        let starts = [NODE, PARTITION, NODE_SET].contains(&kind.as_str());
        if starts || !(continued || (open && whole.starts_with(char::is_whitespace))) {
            let name = name.trim_matches('"').into();
            records.push((
                kind,
                Record { name, path: source.path().into(), line, values: BTreeMap::new() },
            ));
            open = starts;
        }
        let Some((_, record)) = records.last_mut() else { continue };
        // The first value stands, because free text such as a Reason comes last.
        for (key, value) in pairs {
            record
                .values
                .entry(key.to_lowercase())
                .or_insert_with(|| value.trim_matches('"').into());
        }
    }
    Ok(records)
}

impl Record {
    pub fn error(&self, cause: impl ToString) -> Error {
        Error::at(&self.path, self.line, cause)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        let value = self.values.get(&key.to_lowercase())?;
        (!NOTHING.contains(&value.to_lowercase().as_str())).then_some(value)
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.text(key).is_some_and(|text| text.eq_ignore_ascii_case(value))
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> {
        self.text(key).into_iter().flat_map(|list| list.split(','))
    }

    pub fn number(&self, key: &str) -> Result<Option<u32>> {
        self.parsed(key, "a whole number", |text| text.parse().ok())
    }

    /// Slurm writes 0 for no limit on memory.
    pub fn mebibytes(&self, key: &str) -> Result<Option<Bytes>> {
        let size = self.parsed(key, "a number of megabytes", |text| text.parse().ok())?;
        Ok(size.filter(|&size| size > 0).map(Bytes::from_mebibytes))
    }

    pub fn time(&self, key: &str) -> Result<Option<Seconds>> {
        self.parsed(key, "a time such as 60 or 2-12:00:00", Seconds::from_clock)
    }

    pub fn hosts(&self, list: &str) -> Result<Vec<String>> {
        hostlist::expand(list).map_err(|cause| self.error(cause))
    }

    fn parsed<T>(
        &self,
        key: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let parse =
            |text| parse(text).ok_or_else(|| self.error(format!("{key}={text} is not {expected}")));
        self.text(key).map(parse).transpose()
    }
}
