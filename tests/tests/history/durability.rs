use std::io::Write;
use std::process::{Command, Stdio};

use dagfit_tests::artefacts::{built, stdout_of};
use dagfit_tests::slurm::wait_for;

use crate::{Desk, joblog};

#[test]
fn a_killed_learn_loses_nothing_that_was_learned() {
    let desk = Desk::new();
    let first = desk.write("first.log", joblog(1000, 50));
    desk.learn(&first);
    let before = desk.own_snapshot();
    let size = || desk.path("history/store/history.db").metadata().unwrap().len();
    let committed = size();

    // More than SQLite's cache holds, so the open transaction reaches the store's file.
    let mut learn = desk.learn_command().arg("-").stdin(Stdio::piped()).spawn().unwrap();
    learn.stdin.as_mut().unwrap().write_all(joblog(9000, 40_000).as_bytes()).unwrap();
    wait_for("uncommitted pages in the store", || (size() > committed).then_some(()));
    learn.kill().unwrap();
    learn.wait().unwrap();

    assert_eq!(desk.own_snapshot(), before);
    std::fs::remove_dir_all(desk.path("history/users")).unwrap();
    assert_eq!(desk.learn(&first)["new_records"], 0);
    assert_eq!((desk.own_snapshot(), size()), (before, committed));
}

/// A limit on the size of files makes writes fail part way, as a full disk does.
#[test]
fn a_write_that_fails_loses_nothing_that_was_learned() {
    let desk = Desk::new();
    desk.learn(desk.write("first.log", joblog(1000, 50)));
    let before = desk.own_snapshot();
    let large = desk.write("large.log", joblog(9000, 5000));

    let mut limited = Command::new("bash");
    limited.args(["-c", r#"trap "" XFSZ; ulimit -f 128; exec "$@""#, "-"]).arg(built("dagfit"));
    let output = limited.arg("learn").arg("--history").args([desk.path("history"), large.clone()]);
    let output = output.output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(1) && complaint.contains("history.db"), "{complaint}");

    assert_eq!(desk.own_snapshot(), before);
    assert_eq!(desk.learn(&large)["new_records"], 5000);
    let attempts: Vec<_> = desk.own_snapshot().runs.iter().map(|run| run.attempts).collect();
    assert_eq!(attempts, [5000, 50]);
}

#[test]
fn a_snapshot_that_could_not_be_written_is_written_next_time() {
    let desk = Desk::new();
    desk.learn(desk.write("first.log", joblog(1000, 5)));
    let second = desk.write("second.log", joblog(9000, 5));
    std::fs::create_dir(desk.path("history/users/draft")).unwrap();
    assert_eq!(desk.learn_command().arg(&second).output().unwrap().status.code(), Some(1));
    assert_eq!(desk.own_snapshot().runs.len(), 1);
    std::fs::remove_dir(desk.path("history/users/draft")).unwrap();
    stdout_of(desk.learn_command().arg("-").stdin(Stdio::null()));
    assert_eq!(desk.own_snapshot().runs.len(), 2);
}

#[test]
fn learners_that_run_at_once_all_count() {
    let desk = Desk::new();
    let start = |n: u64| {
        let log = desk.write(&format!("{n}.log"), joblog(n * 1000, 300));
        desk.learn_command().arg(log).stdout(Stdio::null()).spawn().unwrap()
    };
    for mut learn in [1, 2, 3, 4].map(start) {
        assert!(learn.wait().unwrap().success());
    }
    assert_eq!(desk.own_snapshot().runs.len(), 4);
}
