use dagfit_tests::artefacts::{dagfit, json, stdout_of};
use serde_json::Value;

use crate::{Desk, joblog, trace};

fn slots(run: &Value, method: &str) -> u64 {
    let mut results = run["results"].as_array().unwrap().iter();
    results.find(|result| result["method"] == method).unwrap()["slots"].as_u64().unwrap()
}

#[test]
fn a_replay_knows_only_what_was_known_then() {
    let desk = Desk::new();
    let [later, earlier] =
        [2, 1].map(|day| desk.write(&format!("{day}.json"), trace(day, Some(f64::from(day)))));
    let report = json(&[&"replay", &later, &earlier]);
    let [first, second] = &report["runs"].as_array().unwrap()[..] else { panic!("{report}") };
    let sizes = ["width", "shape", "kind-means", "dagfit", "true-runtimes"];
    assert_eq!(sizes.map(|method| slots(first, method)), [41, 41, 41, 41, 3]);
    // The width in first-come order holds 41 hosts for 20 and for 40 seconds.
    assert_eq!(report["methods"][0]["host_hours"], 41.0 * 60.0 / 3600.0);

    desk.learn(&earlier);
    let planned = desk.plan(desk.write("bare.json", trace(2, None)));
    assert_eq!(planned["slots"], slots(second, "dagfit"));
    assert_eq!(json(&[&"replay", &"--leave-one-out", &later, &earlier])["with_history"], 2);
}

#[test]
fn a_run_that_history_misleads_counts_as_slowed_and_misses_its_limit() {
    let desk = Desk::new();
    // First the first task is much the longest. Then all are as long as the rest were, or longer.
    let skewed = joblog(1000, 30).replace("1001\t11", "1001\t200");
    desk.learn(desk.write("job.log", skewed));
    desk.learn(desk.write("job.log", joblog(9000, 30).replace("\t0\t0\t0\t0", "00\t0\t0\t0\t0")));
    let folder = desk.path("").canonicalize().unwrap();
    let job = format!("7|farm|COMPLETED|9000|10700|00:30:00|{}", folder.display());
    desk.learn(
        desk.write("sacct", format!("JobID|JobName|State|Start|End|Timelimit|WorkDir\n{job}\n")),
    );

    let report = json(&[&"replay", &"--history", &desk.path("history")]);
    let ours = &report["methods"][4];
    assert_eq!((&ours["method"], &report["with_time_limit"]), (&"dagfit".into(), &1.into()));
    assert_eq!(
        (&ours["slowed_over_5_percent"], &ours["time_limits_missed"]),
        (&1.into(), &1.into())
    );
    let table = stdout_of(dagfit().args(["replay", "--history"]).arg(desk.path("history")));
    assert!(table.starts_with("Runs replayed: 2, of which 1 had a known time limit"), "{table}");
}
