//! Prometheus text metrics. No label holds anything that a user wrote.

use std::fmt::Write;

use super::summary::{Group, Summary};

type GroupMetric = (&'static str, &'static str, fn(&Group) -> Option<f64>);

const BY_GROUP: [GroupMetric; 5] = [
    ("decisions", "Decisions in the window.", |g| Some(g.jobs as f64)),
    ("host_hours_saved", "Host-hours saved, or that would have been.", |g| {
        Some(g.host_hours_saved)
    }),
    ("timed_out", "Jobs that reached their time limit.", |g| Some(g.timed_out as f64)),
    ("actual_over_predicted_ratio", "Median of actual over predicted time.", |g| {
        g.actual_over_predicted
    }),
    ("time_over_request_ratio", "Median of actual time over the request's.", |g| {
        g.time_over_request
    }),
];

/// All are gauges, since the window moves.
pub fn metrics(summary: &Summary) -> String {
    let mut text = String::new();
    let mut gauge = |name: &str, help: &str, samples: Vec<(String, f64)>| {
        _ = writeln!(text, "# HELP dagfit_{name} {help}\n# TYPE dagfit_{name} gauge");
        for (labels, value) in samples {
            _ = writeln!(text, "dagfit_{name}{labels} {value}");
        }
    };
    let plain =
        |value: Option<f64>| value.map(|value| (String::new(), value)).into_iter().collect();
    let last_decision = summary.last_decision_at.map(|time| time.0 as f64);
    gauge(
        "heartbeat_timestamp_seconds",
        "When this was written.",
        plain(Some(summary.made_at.0 as f64)),
    );
    gauge("last_decision_timestamp_seconds", "When a plugin last decided.", plain(last_decision));
    gauge(
        "window_seconds",
        "How far back the other metrics look.",
        plain(Some(summary.window_seconds.0)),
    );
    for (name, help, value) in BY_GROUP {
        let samples = summary.groups().filter_map(|(system, fate, group)| {
            Some((format!("{{system=\"{system}\",fate=\"{}\"}}", fate.name()), value(group)?))
        });
        gauge(name, help, samples.collect());
    }
    let causes =
        summary.causes.iter().map(|(cause, &n)| (format!("{{cause=\"{cause}\"}}"), n as f64));
    gauge("left", "Requests left alone, by cause.", causes.collect());
    text
}
