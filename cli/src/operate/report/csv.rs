//! One row for each decision.

use dagfit::units::Seconds;

use super::entry::Entry;
use super::timestamp;

type Column = (&'static str, fn(&Entry) -> Option<String>);

const COLUMNS: [Column; 18] = [
    ("time", |e| Some(timestamp(e.record.time))),
    ("id", |e| text(&e.record.id)),
    ("system", |e| Some(e.record.system.to_string())),
    ("job", |e| text(e.record.job.as_ref().or(e.ending.as_ref().map(|end| &end.job))?)),
    ("user", |e| text(&e.record.user)),
    ("name", |e| text(&e.record.name)),
    ("directory", |e| text(&e.record.directory)),
    ("fate", |e| Some(e.fate.name().to_owned())),
    ("cause", |e| Some(e.record.decision.cause.to_string())),
    ("rule", |e| text(e.record.decision.rule.as_ref()?)),
    ("runtime_source", |e| Some(e.record.decision.runtime_source?.to_string())),
    ("baseline_slots", |e| Some(e.record.decision.baseline_slots?.to_string())),
    ("slots", |e| Some(e.record.decision.slots?.to_string())),
    ("baseline_seconds", |e| seconds(e.record.decision.baseline_seconds)),
    ("predicted_seconds", |e| seconds(e.record.decision.predicted_seconds)),
    ("actual_seconds", |e| seconds(e.actual())),
    ("host_hours_saved", |e| Some(format!("{:.4}", e.host_hours_saved()?))),
    ("reason", |e| text(&e.record.decision.reason)),
];

pub fn table(entries: &[Entry]) -> anyhow::Result<String> {
    let mut writer = ::csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS.map(|(name, _)| name))?;
    for entry in entries {
        writer.write_record(COLUMNS.map(|(_, cell)| cell(entry).unwrap_or_default()))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn seconds(time: Option<Seconds>) -> Option<String> {
    Some(format!("{:.1}", time?.0))
}

/// A spreadsheet runs a cell that begins like a formula, unless an apostrophe stands before it.
fn text(text: &str) -> Option<String> {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    Some(if is_formula { format!("'{text}") } else { text.to_owned() })
}
