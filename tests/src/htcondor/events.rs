//! What a job event log says about when and where jobs ran. It shares no code with dagfit's reader.

use std::collections::HashMap;

/// One job's time on a slot. A run that is evicted, held or removed does not count as one.
#[derive(Clone, Debug)]
pub struct Run {
    /// Empty for a job outside a DAG.
    pub node: String,
    /// The slot's number, counted from 1 through the pool's speed groups. 0 on the submit machine.
    pub slot: u32,
    /// In seconds, from an arbitrary day.
    pub start: u64,
    pub end: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub struct Events {
    /// In the order in which they started.
    pub runs: Vec<Run>,
    /// The most jobs that ran on the pool's slots at once.
    pub peak: usize,
}

impl Events {
    pub fn parse(log: &str) -> Self {
        let (mut nodes, mut running) = (HashMap::new(), HashMap::new());
        let mut spans = Vec::new();
        for (position, event) in log.split("\n...\n").enumerate() {
            let words: Vec<_> = event.split_whitespace().take(4).collect();
            let [code, job, date, time] = words[..] else { continue };
            let cluster = job.split('.').next();
            match code {
                "000" => _ = nodes.entry(cluster).or_insert(node_name(event)),
                "001" => {
                    // A part of a partitionable slot is named as `slot3_1` is.
                    let number = |name: &str| name.split('_').next()?.parse().ok();
                    let slot = after(event, "SlotName: slot", '@').and_then(number).unwrap_or(0);
                    let node = nodes.get(&cluster).copied().flatten().unwrap_or_default().into();
                    let run = Run { node, slot, start: seconds(date, time), end: None };
                    running.insert(job, (position..usize::MAX, run));
                }
                "005" => spans.extend(running.remove(job).map(|(span, run)| {
                    (span.start..position, Run { end: Some(seconds(date, time)), ..run })
                })),
                "004" | "009" | "012" => _ = running.remove(job),
                _ => {}
            }
        }
        spans.extend(running.into_values());
        spans.sort_by_key(|(span, _)| span.start);
        let on_slots = || spans.iter().filter(|(_, run)| run.slot > 0).map(|(span, _)| span);
        let at_once = |moment| on_slots().filter(|span| span.contains(&moment)).count();
        let peak = on_slots().map(|span| at_once(span.start)).max().unwrap_or(0);
        Self { runs: spans.into_iter().map(|(_, run)| run).collect(), peak }
    }

    /// The nodes in the order in which they started.
    pub fn nodes(&self) -> Vec<&str> {
        self.runs.iter().map(|run| run.node.as_str()).collect()
    }
}

/// Sums the claims in a startd's log, from lines such as
/// `03/01/26 12:00:59 slot1: Changing state: Unclaimed -> Claimed`.
pub(super) fn claimed_seconds(log: &str) -> Option<u64> {
    let (mut total, mut since) = (0, HashMap::new());
    for line in log.lines().filter(|line| line.contains(": Changing state")) {
        let words: Vec<_> = line.split_whitespace().collect();
        let [date, time, slot, .., state] = words[..] else { continue };
        let now = seconds(&format!("20{}-{}-{}", &date[6..], &date[..2], &date[3..5]), time);
        if state.starts_with("Claimed") {
            since.entry(slot).or_insert(now);
        } else if let Some(start) = since.remove(slot) {
            total += now - start;
        }
    }
    since.is_empty().then_some(total)
}

fn after<'a>(text: &'a str, mark: &str, end: char) -> Option<&'a str> {
    text.split_once(mark)?.1.split(end).next()
}

fn node_name(event: &str) -> Option<&str> {
    after(event, "DAG Node: ", '\n').or_else(|| after(event, "DAGNodeName = \"", '"'))
}

/// Reads `2026-03-01` and `12:00:59`.
fn seconds(date: &str, time: &str) -> u64 {
    let numbers = |text: &str, mark| text.split(mark).map(|n| n.parse().unwrap()).collect();
    let (date, time): (Vec<u64>, Vec<u64>) = (numbers(date, '-'), numbers(time, ':'));
    // With the year starting in March, the leap day comes last.
    let (year, month) = (date[0] - u64::from(date[1] < 3), (date[1] + 9) % 12);
    let days = year * 365 + year / 4 + (153 * month + 2) / 5 + date[2];
    time.iter().zip([24, 60, 60]).fold(days, |total, (part, base)| total * base + part)
}
