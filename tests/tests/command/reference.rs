//! A slow list scheduler that shares nothing with dagfit, to check its answers with.

use std::collections::HashMap;
use std::path::Path;

use serde_json::Value;

pub struct Trace {
    names: Vec<String>,
    seconds: Vec<f64>,
    parents: Vec<Vec<usize>>,
}

impl Trace {
    pub fn read(path: &Path) -> Self {
        let file: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
        let list = |part: &str| file["workflow"][part]["tasks"].as_array().unwrap().iter();
        let names: Vec<String> =
            list("specification").map(|t| t["id"].as_str().unwrap().into()).collect();
        let index: HashMap<&str, usize> = names.iter().map(String::as_str).zip(0..).collect();
        let position = |id: &Value| index[id.as_str().unwrap()];
        let mut seconds = vec![0.0; names.len()];
        for task in list("execution") {
            seconds[position(&task["id"])] = task["runtimeInSeconds"].as_f64().unwrap();
        }
        let parents = list("specification")
            .map(|task| task["parents"].as_array().unwrap().iter().map(position).collect())
            .collect();
        Self { names, seconds, parents }
    }

    /// Starts ready tasks in the order of `listed`, or else in the order that they became ready.
    pub fn makespan(&self, hosts: usize, listed: Option<&str>) -> f64 {
        let rank: Option<HashMap<&str, usize>> = listed.map(|text| text.lines().zip(0..).collect());
        let mut ends = vec![f64::INFINITY; self.names.len()];
        let mut now = 0.0;
        loop {
            let running = ends.iter().filter(|&&end| end > now && end.is_finite()).count();
            let ready_at =
                |task: usize| self.parents[task].iter().map(|&p| ends[p]).fold(0.0, f64::max);
            let key = |task: usize| match &rank {
                Some(rank) => rank[&*self.names[task]] as f64,
                None => ready_at(task),
            };
            let ready = (0..ends.len()).filter(|&t| ends[t].is_infinite() && ready_at(t) <= now);
            match ready.min_by(|&a, &b| key(a).total_cmp(&key(b))).filter(|_| running < hosts) {
                Some(task) => ends[task] = now + self.seconds[task],
                None if running == 0 => return now,
                None => {
                    now = ends.iter().copied().filter(|&e| e > now).fold(f64::INFINITY, f64::min)
                }
            }
        }
    }
}

/// Plans `path` for ideal hosts, and returns its slowdown and its cost against asking for the width.
pub fn replay_plan(path: &Path) -> (f64, f64) {
    let order = tempfile::NamedTempFile::new().unwrap();
    let plan = dagfit_tests::artefacts::json(&[
        &"plan",
        &path,
        &"--ideal",
        &"--slowdown",
        &"2%",
        &"--order-file",
        &order.path(),
    ]);
    let count = |key: &str| plan[key].as_u64().unwrap() as usize;
    let trace = Trace::read(path);
    let ours =
        trace.makespan(count("slots"), Some(&std::fs::read_to_string(order.path()).unwrap()));
    let baseline = trace.makespan(count("baseline_slots"), None);
    (
        ours / baseline - 1.0,
        ours / baseline * count("slots") as f64 / count("baseline_slots") as f64,
    )
}
