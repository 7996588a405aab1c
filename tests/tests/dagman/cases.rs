//! Each `tests/cases/dagman-*` folder, through the command.

use std::collections::HashMap;

use dagfit::cause::Cause;
use dagfit::units::Slots;
use dagfit::workflow::Gate;
use dagfit_tests::artefacts::{dagfit, json, repository, stdout_of};
use serde_json::Value;

use crate::{ONE_JOB, folder_with, leave_reason, task};

#[test]
fn every_case_gives_its_expected_answer() {
    let mut checked = 0;
    for entry in repository().join("tests/cases").read_dir().unwrap() {
        let folder = entry.unwrap().path();
        if !folder.file_name().unwrap().to_string_lossy().starts_with("dagman-") {
            continue;
        }
        let text = std::fs::read_to_string(folder.join("expected.txt")).unwrap();
        let expected: HashMap<_, _> =
            text.lines().filter_map(|line| line.split_once(": ")).collect();
        let input = folder.join(expected["input"]);
        let answer = json(&[&"inspect", &input]);
        assert_eq!(answer["format"], "dagman", "{input:?}");
        for key in ["tasks", "edges", "dag_nodes", "dag_edges", "width"] {
            if let Some(value) = expected.get(key) {
                let value = value.parse::<u64>().map_or(Value::Null, Value::from);
                assert_eq!(answer[key], value, "{key} of {input:?}");
            }
        }
        let submission = dagfit::formats::submission(&input).unwrap();
        let leaves = expected.get("action").is_some_and(|action| action.starts_with("leave"));
        assert_eq!(leave_reason(&submission), leaves.then_some(Cause::UnknownCount), "{input:?}");
        let limit = expected.get("user_limit").map(|limit| Slots(limit.parse().unwrap()));
        assert_eq!(submission.user_limit, limit, "{input:?}");
        checked += 1;
    }
    assert!(checked >= 10, "only {checked} cases were found");
}

#[test]
fn a_category_is_held_together_with_the_limit_of_the_config_file() {
    let input = repository().join("tests/cases/dagman-user-throttle/w.dag");
    let workflow = dagfit::formats::submission(input).unwrap().workflow.unwrap();
    let (Gate::Holds(db), Gate::Holds(all)) =
        (task(&workflow, "a").gate, task(&workflow, "c").gate)
    else {
        panic!("a node is not throttled");
    };
    let (db, outer) = (workflow.throttles()[db as usize], workflow.throttles()[all as usize]);
    assert_eq!((db.limit, db.within, outer.limit), (1, Some(all), 3));
}

#[test]
fn paths_start_from_the_current_folder_if_only_that_finds_the_files() {
    let folder = folder_with(&[
        ("my dags/from root.dag", "JOB a jobs/t.sub\nINCLUDE \"my dags/more.inc\"\n"),
        ("my dags/more.inc", "JOB b jobs/t.sub\n"),
        ("my dags/from here.dag", "JOB a ../jobs/t.sub\n"),
        ("jobs/t.sub", ONE_JOB),
    ]);
    for (file, tasks) in [("my dags/from root.dag", 2), ("my dags/from here.dag", 1)] {
        let printed = stdout_of(dagfit().current_dir(&folder).args(["inspect", "--json", file]));
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["tasks"], tasks, "{file}");
    }
}
