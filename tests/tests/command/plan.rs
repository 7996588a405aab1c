use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use dagfit_tests::artefacts::{dagfit, json, stdout_of};
use rand::{Rng, SeedableRng};
use serde_json::json;

use crate::reference::replay_plan;

/// A WfFormat file of tasks `t0`, `t1`, ..., each given as its runtime and its parents.
fn trace(folder: &Path, tasks: &[(f64, Vec<usize>)]) -> PathBuf {
    let name = |n: &usize| format!("t{n}");
    let (specified, executed): (Vec<_>, Vec<_>) = (0..)
        .zip(tasks)
        .map(|(n, (seconds, parents))| {
            let parents: Vec<_> = parents.iter().map(name).collect();
            (
                json!({"id": name(&n), "name": name(&n), "parents": parents}),
                json!({"id": name(&n), "runtimeInSeconds": seconds}),
            )
        })
        .unzip();
    let workflow = json!({"specification": {"tasks": specified}, "execution": {"tasks": executed}});
    let path = folder.join("trace.json");
    fs::write(&path, json!({"schemaVersion": "1.5", "workflow": workflow}).to_string()).unwrap();
    path
}

/// Twelve short tasks and then one as long as four of them: four hosts suffice if it starts first.
fn one_long_task(folder: &Path) -> PathBuf {
    let mut tasks = vec![(10.0, vec![]); 12];
    tasks.push((40.0, vec![]));
    trace(folder, &tasks)
}

fn plan_under(policy: &str) -> serde_json::Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("dagfit.toml");
    fs::write(&path, policy).unwrap();
    json(&[&"plan", &one_long_task(folder.path()), &"--ideal", &"--policy", &path])
}

#[test]
fn json_holds_the_documented_keys() {
    let plan = plan_under("");
    let expected = json!({
        "action": "rewrite", "slots": 4, "baseline_slots": 13, "predicted_seconds": 40.0,
        "baseline_seconds": 40.0, "runtime_source": "hints", "heuristic": "mcp", "cause": "slowdown",
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&plan[key], value, "{key}");
    }
}

#[test]
fn the_policy_moves_the_count_and_is_named_as_its_cause() {
    let outcome = |policy| {
        let plan = plan_under(policy);
        format!("{} {} {}", plan["action"], plan["slots"], plan["cause"]).replace('"', "")
    };
    assert_eq!(outcome("slowdown = '100%'"), "rewrite 2 slowdown");
    assert_eq!(outcome("min_slots = 7"), "rewrite 7 min-slots");
    assert_eq!(outcome("max_slots = 3"), "rewrite 3 max-slots");
    assert_eq!(outcome("min_tasks = 14"), "leave 4 too-few-tasks");
    assert_eq!(outcome("[[rule]]\nexempt = true"), "leave 4 exempt");
}

#[test]
fn random_workflows_keep_their_bound_in_an_independent_replay() {
    let folder = tempfile::tempdir().unwrap();
    let mut random = rand_pcg::Pcg64::seed_from_u64(2007);
    let mut cheapest = 1.0f64;
    for _ in 0..20 {
        let mut task = |n: usize| {
            let parents = (0..n).filter(|_| random.random_bool(0.02)).collect();
            (random.random_range(1.0..100.0), parents)
        };
        let tasks: Vec<_> = (0..80).map(&mut task).collect();
        let (slowdown, cost) = replay_plan(&trace(folder.path(), &tasks));
        assert!(slowdown <= 0.02 + 1e-9, "{slowdown}");
        cheapest = cheapest.min(cost);
    }
    assert!(cheapest < 0.5);
}

#[test]
fn a_person_sees_the_request_the_answer_and_the_curve() {
    let folder = tempfile::tempdir().unwrap();
    one_long_task(folder.path());
    let mut plan = dagfit();
    plan.args(["plan", "trace.json", "--plot", "curve.svg"]).current_dir(folder.path());
    let printed = stdout_of(&mut plan);
    for expected in
        ["Asked        13 slots for 40s", "Would ask    4 slots for 40s", "31%  <- fits"]
    {
        assert!(printed.contains(expected), "{printed}");
    }
    assert!(fs::read_to_string(folder.path().join("curve.svg")).unwrap().contains("knee: 4 slots"));
}

#[test]
fn bad_input_exits_1_and_bad_usage_2() {
    let folder = tempfile::tempdir().unwrap();
    let cyclic = trace(folder.path(), &[(1.0, vec![1]), (1.0, vec![0])]);
    let output = dagfit().arg("plan").arg(&cyclic).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0));
    assert!(complaint.contains("trace.json:1: ") && complaint.contains("cycle"), "{complaint}");
    let usage = dagfit().arg("plan").arg(&cyclic).args(["--slowdown", "2"]).output().unwrap();
    assert_eq!(usage.status.code(), Some(2));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = tempfile::tempdir().unwrap();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut plan = dagfit();
    plan.arg("plan").arg(one_long_task(folder.path())).stdout(writer).stderr(Stdio::piped());
    let output = plan.output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn a_closed_pipe_leaves_a_failure_a_failure() {
    let folder = tempfile::tempdir().unwrap();
    let broken = folder.path().join("broken.toml");
    std::fs::write(&broken, "mode = ").unwrap();
    for command in [&["doctor", "--policy"][..], &["inspect"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut run = dagfit();
        run.args(command).arg(&broken).stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(run.status().unwrap().code(), Some(1), "{command:?}");
    }
}
