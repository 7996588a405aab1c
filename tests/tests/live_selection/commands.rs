//! What needs no daemon.

use std::fs;
use std::process::Command;

use dagfit_tests::artefacts::{dagfit, stdout_of};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::json_of;

const POLICY: &str = "class = [
    { name = 'old', feature = 'old', nodes = 8, speed = 1, group = 'east' },
    { name = 'new', feature = 'new', nodes = 4, speed = 2, price = 9, group = 'west' }]";

/// Four tasks of an hour, and a policy with two pools.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("policy", POLICY),
        ("tasks", "echo 1\necho 2\necho 3\necho 4\n"),
        ("tasks.runtimes.csv", "*,1h\n"),
    ];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    folder
}

fn command(folder: &TempDir, line: &str) -> Command {
    let mut command = dagfit();
    command.current_dir(folder).args(line.split(' '));
    command
}

fn plan(lines: &str) -> Value {
    let folder = folder();
    fs::write(
        folder.path().join("job.sh"),
        format!("#!/bin/bash\n#SBATCH -N8 -t 600\n{lines}\nsrun ./farm\n"),
    )
    .unwrap();
    json_of(&mut command(&folder, "plan job.sh --policy policy"))
}

fn changes(plan: &Value) -> Vec<String> {
    let change = |change: &Value| {
        format!("{}={}", change["field"].as_str().unwrap(), change["after"].as_str().unwrap())
    };
    plan["changes"].as_array().unwrap().iter().map(change).collect()
}

#[test]
fn each_pool_bids_for_a_plain_workflow() {
    let plan = json_of(&mut command(&folder(), "plan tasks --policy policy"));
    let bid = |bid: &Value| json!([bid["bidder"], bid["run_seconds"], bid["cost"]]);
    let bids: Vec<_> = plan["bids"].as_array().unwrap().iter().map(bid).collect();
    assert_eq!(bids, [json!(["east", 3600.0, 4.0]), json!(["west", 1800.0, 18.0])]);
}

#[test]
fn a_workflow_as_its_own_model_gets_the_fast_nodes_that_it_can_use() {
    let plan = plan("#DAGFIT workflow=tasks model=workflow");
    assert_eq!(changes(&plan), ["DAGFIT_MAPPING=new:4:0", "nodes=4", "constraint=new"], "{plan}");
    assert_eq!(plan["predicted_seconds"], 1800.0);
}

#[test]
fn a_model_yields_to_opting_out_and_to_the_users_own_constraint() {
    let model = "#DAGFIT model=life size=4000";
    assert_eq!(plan(model)["action"], "rewrite");
    for line in ["#DAGFIT off", "#SBATCH -C old", "#SBATCH --gres=gpu:1"] {
        assert_eq!(plan(&format!("{line}\n{model}"))["action"], "leave", "{line}");
    }
}

#[test]
fn with_one_link_a_host_heft_slows_down_and_slack_does_better() {
    let folder = folder();
    stdout_of(&mut command(&folder, "generate connected --connectivity 70% --output dag.json"));
    let makespan = |flags: &str| {
        let line = format!("schedule dag.json --hosts 20 --bandwidth 10Gbit/s --heuristic {flags}");
        json_of(&mut command(&folder, &line))["makespan_seconds"].as_f64().unwrap()
    };
    let [free, limited, slack] = ["heft", "heft --links 1", "slack --links 1"].map(makespan);
    assert!(free < slack && slack < limited, "{free} {slack} {limited}");
}

#[test]
fn a_bad_listing_leaves_the_old_site_file() {
    let folder = folder();
    fs::write(folder.path().join("nodes"), "NodeName=a[1-4] CPUs=2\nNodeName=b CPUs=two\n")
        .unwrap();
    fs::write(folder.path().join("site"), "old").unwrap();
    let output = command(&folder, "site slurm nodes --output site").output().unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stderr),
        "dagfit: nodes:2: CPUs=two is not a whole number\n"
    );
    assert_eq!(
        (output.status.code(), fs::read(folder.path().join("site")).unwrap()),
        (Some(1), b"old".into())
    );
}
