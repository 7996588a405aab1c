use std::fs;
use std::path::{Path, PathBuf};

use dagfit_tests::artefacts::{dagfit, json, stdout_of};
use serde_json::Value;

use crate::failure;

/// `a` sends 250 MB to each of `b` and `c`, and `d` takes no time.
const FORK: &str = r#"{"workflow": {"specification": {"tasks": [
    {"id": "a", "children": ["b", "c"], "outputFiles": ["x"]},
    {"id": "b", "inputFiles": ["x"]}, {"id": "c", "inputFiles": ["x"]},
    {"id": "d", "parents": ["b", "c"]}],
  "files": [{"id": "x", "sizeInBytes": 250000000}]},
  "execution": {"tasks": [{"id": "a", "runtimeInSeconds": 4}, {"id": "b", "runtimeInSeconds": 10},
    {"id": "c", "runtimeInSeconds": 10}, {"id": "d", "runtimeInSeconds": 0}]}}}"#;

fn schedule(file: &Path, flags: &str) -> Value {
    let mut command = dagfit();
    command.arg("schedule").arg(file).args(flags.split(' ')).arg("--json");
    serde_json::from_str(&stdout_of(&mut command)).unwrap()
}

#[track_caller]
fn assert_makespan(file: &Path, flags: &str, expected: f64) {
    let seconds = schedule(file, flags)["makespan_seconds"].as_f64().unwrap();
    assert!((seconds - expected).abs() < 1e-6, "{} {flags}: {seconds}", file.display());
}

fn fork() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("fork.json");
    fs::write(&file, FORK).unwrap();
    (folder, file)
}

#[test]
fn hosts_speeds_and_bandwidth_decide_the_makespan() {
    let (_folder, file) = fork();
    for heuristic in ["mcp", "dls", "fca", "fcfs", "greedy", "heft"] {
        assert_makespan(&file, &format!("--heuristic {heuristic} --hosts 1"), 24.001);
        assert_makespan(&file, &format!("--heuristic {heuristic} --hosts 2"), 14.001);
    }
    assert_makespan(&file, "--heuristic heft --hosts 2 --bandwidth 125MB/s", 16.001);
    assert_makespan(&file, "--heuristic mcp --speeds 1,4", 6.00025);
}

#[test]
fn a_generated_platform_can_be_scheduled_on_and_drawn() {
    let (folder, file) = fork();
    let (platform, chart) = (folder.path().join("platform.json"), folder.path().join("chart.svg"));
    stdout_of(dagfit().args(["generate", "platform", "--clusters", "40", "-o"]).arg(&platform));
    let answer = json(&[&"schedule", &file, &"--platform", &platform, &"--gantt", &chart]);
    assert!(answer["hosts"].as_u64().unwrap() >= 40);
    assert!(answer["makespan_seconds"].as_f64().unwrap() < 14.0);
    assert_eq!(fs::read_to_string(chart).unwrap().matches("<title>").count(), 4);
}

#[test]
fn bad_usage_exits_2_and_a_bad_file_exits_1() {
    let (_folder, file) = fork();
    let run = |flags: &[&str]| failure(dagfit().arg("schedule").arg(&file).args(flags));
    for flags in [&[][..], &["--hosts", "0"], &["--speeds", "1,0"], &["--hosts=2", "--heuristic=x"]]
    {
        assert_eq!(run(flags).0, 2, "{flags:?}");
    }
    let (code, message) = run(&["--platform", file.to_str().unwrap()]);
    assert!(code == 1 && message.contains("fork.json:1: unknown field"), "{message}");
}

#[test]
#[ignore = "needs DAGFIT_CORPUS"]
fn heft_agrees_with_dslab_dag_on_real_workflows() {
    let corpus = PathBuf::from(std::env::var_os("DAGFIT_CORPUS").expect("DAGFIT_CORPUS is set"));
    for (file, makespans) in [
        ("montage/montage-chameleon-2mass-01d-001.json", [35.436673, 21.144065]),
        ("epigenomics/epigenomics-chameleon-ilmn-1seq-100k-001.json", [210.133001, 143.445]),
        ("1000genome/1000genome-chameleon-22ch-250k-001.json", [3338.985, 367.521]),
    ] {
        for (hosts, expected) in [16, 256].into_iter().zip(makespans) {
            let flags = format!("--heuristic heft --hosts {hosts} --bandwidth 125MB/s");
            assert_makespan(&corpus.join("wfformat").join(file), &flags, expected);
        }
    }
}
