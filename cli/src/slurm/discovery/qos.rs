//! The limits of each QOS, from `sacctmgr`.

use dagfit::Result;
use dagfit::site::Qos;
use dagfit::source::Source;
use dagfit::units::{Bytes, Cores, Nodes, Seconds};

pub const ARGUMENTS: [&str; 4] =
    ["--parsable2", "show", "qos", "format=Name,MinTRES,MaxWall,MaxTRES,MaxTRESPU,GrpTRES"];

/// A job that is over any of these can never start.
const MAXIMUMS: [&str; 3] = ["MaxTRES", "MaxTRESPU", "GrpTRES"];

pub fn is_listing(source: &Source) -> bool {
    let header = source.text().trim_start().lines().next().unwrap_or_default();
    ["Name", "MinTRES"]
        .iter()
        .all(|name| cells(header).iter().any(|cell| cell.eq_ignore_ascii_case(name)))
}

fn cells(row: &str) -> Vec<&str> {
    row.split('|').map(str::trim).collect()
}

pub fn read(source: &Source) -> Result<Vec<Qos>> {
    let mut rows = source.lines().filter(|(_, row)| !row.trim().is_empty());
    let header = cells(rows.next().map_or("", |(_, row)| row));
    let read_row = |(line, row): (u32, &str)| {
        let cells = cells(row);
        if cells.len() != header.len() {
            return Err(source.error(
                line,
                format!("{} fields, but the header has {}", cells.len(), header.len()),
            ));
        }
        let cell = |name: &str| {
            header.iter().position(|h| h.eq_ignore_ascii_case(name)).map_or("", |at| cells[at])
        };
        qos(cell).map_err(|cause| source.error(line, cause))
    };
    rows.map(read_row).collect()
}

fn qos<'a>(cell: impl Fn(&str) -> &'a str) -> Result<Qos, String> {
    let least = |resource| amount(cell("MinTRES"), resource);
    let most = |resource| {
        let limits = MAXIMUMS.iter().map(|column| amount(cell(column), resource));
        Ok::<_, String>(limits.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().min())
    };
    let count = |amount: u64| u32::try_from(amount).unwrap_or(u32::MAX);
    let wall = Some(cell("MaxWall")).filter(|text| !text.is_empty());
    Ok(Qos {
        name: cell("Name").into(),
        min_nodes: least("node")?.map(count).map(Nodes),
        min_cores: least("cpu")?.map(count).map(Cores),
        min_memory: least("mem")?.map(Bytes),
        min_gpus: least("gres/gpu")?.map(count),
        min_billing: least("billing")?.map(count),
        max_nodes: most("node")?.map(count).map(Nodes),
        max_cores: most("cpu")?.map(count).map(Cores),
        max_time: wall
            .map(|text| Seconds::from_clock(text).ok_or(format!("MaxWall {text:?} is not a time")))
            .transpose()?,
    })
}

/// One amount from a list such as `cpu=1K,mem=1.5G`. Suffixes are powers of 1024, and memory
/// without one is in megabytes.
fn amount(list: &str, resource: &str) -> Result<Option<u64>, String> {
    let value = list.split(',').find_map(|entry| entry.strip_prefix(resource)?.strip_prefix('='));
    let scaled = |text: &str| {
        let unit = if resource == "mem" { "MiB" } else { "" };
        let unit = if text.ends_with(|c: char| c.is_ascii_digit()) { unit } else { "iB" };
        let amount = format!("{text}{unit}").parse::<Bytes>();
        amount.map(|amount| amount.0).map_err(|_| format!("{resource}={text} is not an amount"))
    };
    value.map(scaled).transpose()
}
