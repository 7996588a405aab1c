//! The Slurm and disBatch folders of `tests/cases`, against their `expected.txt`.

use std::fs;
use std::path::Path;

use dagfit::cause::Cause;
use dagfit::formats::{self, Input};
use dagfit::units::Slots;
use dagfit_tests::artefacts::repository;

use crate::{edges, farm, request, tasks};

#[test]
fn every_case_gives_its_expected_answer() {
    let mut checked = 0;
    for entry in fs::read_dir(repository().join("tests/cases")).unwrap() {
        let entry = entry.unwrap();
        let name = entry.file_name().into_string().unwrap();
        if name.starts_with("sbatch-") || name.starts_with("disbatch-") {
            check(&entry.path());
            checked += 1;
        }
    }
    assert!(checked >= 8);
}

fn check(case: &Path) {
    let expected = fs::read_to_string(case.join("expected.txt")).unwrap();
    let facts: Vec<_> = expected.lines().filter_map(|line| line.split_once(": ")).collect();
    let typed = Some(case.join("command.txt")).filter(|command| command.exists());
    let input = formats::open(typed.unwrap_or(case.join(facts[0].1))).unwrap();
    let submission = input.submission();
    let job = || if let Input::Slurm(job) = &input { job } else { panic!("not for Slurm") };
    let leave_reason = submission.leave_reason.as_ref();
    for &(key, value) in &facts[1..] {
        let found = match (key, value) {
            ("why" | "checked", _) => continue,
            (_, "not a workflow") => submission.workflow.is_none().then(|| value.to_owned()),
            ("tasks", _) => tasks(submission).map(|tasks| tasks.to_string()),
            ("edges", _) => Some(edges(submission).to_string()),
            ("user_limit", _) => submission.user_limit.map(|limit| limit.to_string()),
            ("nodes", _) => request(job()).nodes.map(|nodes| nodes.to_string()),
            ("array", _) => request(job()).array.clone().or(Some("none".into())),
            ("time_limit_minutes", _) => {
                request(job()).time_limit.map(|limit| (limit.0 / 60.0).to_string())
            }
            ("action", "leave unchanged") => leave_reason.map(|_| value.to_owned()),
            ("action", "advise only") => leave_reason
                .filter(|leave_reason| {
                    leave_reason.cause == Cause::Rigid && leave_reason.advice.is_some()
                })
                .map(|_| value.to_owned()),
            ("action", "keep 9 ranks") => {
                let has_master = farm(job()).unwrap().reserved_tasks == Slots(1);
                let plan = dagfit_tests::artefacts::json(&[&"plan", &case.join(facts[0].1)]);
                let ranks = request(job()).tasks.unwrap();
                (has_master && plan["action"] == "leave").then(|| format!("keep {ranks} ranks"))
            }
            _ => panic!("{}: `{key}` is not checked", case.display()),
        };
        assert_eq!(found.as_deref(), Some(value), "{}: {key}", case.display());
    }
}
