//! The report as one page that needs no script and no other file.

use std::collections::BTreeMap;

use dagfit::audit::System;
use dagfit_lab::plot::{Chart, Scale, Series};

use super::entry::{Entry, Fate};
use super::summary::Summary;
use super::timestamp;

/// The rows in the table of the largest savings.
const LARGEST: usize = 15;

/// More points than this only blacken a plot and swell the page.
const MAX_POINTS: usize = 1500;

const DAY: u64 = 86_400;

/// Markup, as opposed to text. Text gets in only through [`escaped`].
struct Html(String);

fn escaped(text: impl ToString) -> Html {
    let entities = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;"), ("'", "&#39;")];
    Html(entities.iter().fold(text.to_string(), |text, (sign, entity)| text.replace(sign, entity)))
}

fn table<const N: usize>(heads: [&str; N], rows: impl Iterator<Item = [Html; N]>) -> String {
    let heads = heads.map(|head| format!("<th>{head}</th>")).concat();
    let row = |cells: [Html; N]| {
        format!("<tr>{}</tr>\n", cells.map(|c| format!("<td>{}</td>", c.0)).concat())
    };
    let rows: String = rows.map(row).collect();
    format!("<div class=\"wide\"><table>\n<tr>{heads}</tr>\n{rows}</table></div>\n")
}

pub fn page(summary: &Summary, entries: &[Entry]) -> String {
    let sections = [
        ("Host-hours saved", savings(summary, entries)),
        ("Predicted against actual time", predictions(entries)),
        ("Treated against control", rollout(summary)),
        ("Why jobs were left alone", causes(summary, entries)),
        ("The largest savings", largest(entries)),
    ];
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>dagfit report</title>\n<style>\n{}</style>\n<h1>dagfit report</h1>\n\
         <p>{} decisions in the {:.1} days up to {}.</p>\n{}</html>\n",
        include_str!("page.css"),
        entries.len(),
        summary.window_seconds.0 / DAY as f64,
        timestamp(summary.made_at),
        sections.map(|(title, body)| format!("<h2>{title}</h2>\n{body}")).concat(),
    )
}

fn savings(summary: &Summary, entries: &[Entry]) -> String {
    let rows =
        summary.groups().filter(|(.., group)| group.jobs > 0).map(|(system, fate, group)| {
            let hours = match fate {
                Fate::Rewritten => format!("{:.1}", group.host_hours_saved),
                Fate::Observed | Fate::Control => format!("{:.1} possible", group.host_hours_saved),
                Fate::Left => String::new(),
            };
            [
                escaped(system),
                escaped(fate.name()),
                escaped(group.jobs),
                escaped(hours),
                escaped(group.timed_out),
            ]
        });
    let mut running: BTreeMap<(System, bool), Vec<(f64, f64)>> = BTreeMap::new();
    for (entry, hours) in entries.iter().filter_map(|e| Some((e, e.host_hours_saved()?))) {
        let day = entry.record.time.since(summary.made_at).0 / DAY as f64;
        let line = running.entry((entry.record.system, entry.record.applied)).or_default();
        line.push((day, line.last().map_or(0.0, |last| last.1) + hours));
    }
    let name =
        |(system, applied)| format!("{system}, {}", if applied { "saved" } else { "possible" });
    let series = running.into_iter().map(|(key, line)| (name(key), thinned(line))).collect();
    let chart = Chart {
        title: "",
        x: Scale::Linear("days from now"),
        y: Scale::Linear("host-hours so far"),
    };
    table(["System", "Request", "Jobs", "Host-hours", "Timed out"], rows)
        + &plotted(series, "Nothing has been saved yet.", |series| chart.lines(series))
        + "<p>A host is a node where the request counts nodes, and otherwise a slot. HTCondor's figure is \
           peak slots times time, and is no saving in machine time: a waiting job there holds nothing.</p>\n"
}

fn predictions(entries: &[Entry]) -> String {
    let pair = |entry: &Entry| {
        Some((entry.predicted()?.0, entry.actual()?.0)).filter(|p| p.0.min(p.1) > 0.0)
    };
    let of_fate = |fate: Fate| {
        let points = entries.iter().filter(|entry| entry.fate == fate).filter_map(pair);
        (
            fate.name().to_owned(),
            thinned(points.map(|(predicted, actual)| (predicted, actual / predicted)).collect()),
        )
    };
    let chart = Chart {
        title: "",
        x: Scale::Log("predicted seconds"),
        y: Scale::Linear("actual over predicted"),
    };
    let none = "No job with a predicted time is known to have completed.";
    plotted(Fate::ALL.map(of_fate).into(), none, |series| chart.points(series))
}

fn rollout(summary: &Summary) -> String {
    let compared =
        summary.groups().filter(|&(_, fate, group)| fate != Fate::Left && group.measured > 0);
    if compared.clone().next().is_none() {
        return "<p>No job with a predicted time is known to have completed.</p>\n".to_owned();
    }
    let percent = |ratio: Option<f64>| 100.0 * ratio.unwrap_or(0.0);
    let rows = compared.clone().map(|(system, fate, group)| {
        let [time, cost] = [group.time_over_request, group.cost_over_request]
            .map(|r| escaped(format!("{:.0}%", percent(r))));
        [escaped(system), escaped(fate.name()), escaped(group.measured), time, cost]
    });
    let names: Vec<_> =
        compared.clone().map(|(system, fate, _)| format!("{system} {}", fate.name())).collect();
    let costs = compared.map(|(.., group)| percent(group.cost_over_request)).collect();
    let chart = Chart {
        title: "",
        x: Scale::Linear(""),
        y: Scale::Linear("median cost, % of the request"),
    };
    table(["System", "Request", "Completed jobs", "Median time", "Median cost"], rows)
        + &chart.bars(&names, &[("hosts times time".to_owned(), costs)])
        + "<p>Each job is measured against the time predicted for the user's own request. The control group \
           ran as it asked, so the difference from it is dagfit's real effect.</p>\n"
}

fn causes(summary: &Summary, entries: &[Entry]) -> String {
    let mut causes: Vec<_> = summary.causes.iter().collect();
    causes.sort_by_key(|&(_, &jobs)| std::cmp::Reverse(jobs));
    let Some(&(_, most)) = causes.first() else { return "<p>None was.</p>\n".to_owned() };
    let rows = causes.iter().map(|&(&cause, jobs)| {
        let latest =
            entries.iter().rfind(|e| e.fate == Fate::Left && e.record.decision.cause == cause);
        let bar = Html(format!("<meter value=\"{jobs}\" max=\"{most}\"></meter>"));
        [
            escaped(cause),
            escaped(jobs),
            bar,
            escaped(latest.map_or("", |e| &e.record.decision.reason)),
        ]
    });
    table(["Cause", "Jobs", "", "The latest reason"], rows)
}

fn largest(entries: &[Entry]) -> String {
    let mut saving: Vec<_> =
        entries.iter().filter_map(|e| Some((e, e.hosts()?, e.host_hours_saved()?))).collect();
    saving.sort_by(|a, b| b.2.total_cmp(&a.2));
    let rows = saving.into_iter().take(LARGEST).map(
        |(Entry { record, fate, .. }, (before, after), hours)| {
            let cells = [
                &record.user,
                &record.name,
                &format!("{before} to {after}"),
                &format!("{hours:.1}"),
            ];
            let [user, name, hosts, hours] = cells.map(escaped);
            [user, name, escaped(fate.name()), hosts, hours, escaped(&record.id)]
        },
    );
    table(["User", "Job", "Request", "Hosts", "Host-hours", "Record"], rows)
}

fn plotted(mut series: Vec<Series>, otherwise: &str, draw: impl Fn(&[Series]) -> String) -> String {
    series.retain(|(_, points)| !points.is_empty());
    if series.is_empty() { format!("<p>{otherwise}</p>\n") } else { draw(&series) }
}

/// Every n-th point, counted from the last, so that a running total ends where it should.
fn thinned(points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    let step = points.len().div_ceil(MAX_POINTS).max(1);
    points.into_iter().rev().step_by(step).rev().collect()
}
