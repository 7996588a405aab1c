//! These tests act as the stock accounts `nobody` and `daemon`, and so need root.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use dagfit_tests::artefacts::{built, stdout_of};

use crate::{Desk, joblog, trace};

const NOBODY: u32 = 65_534;
const DAEMON: u32 = 1;

fn run_as(uid: u32, program: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program.as_ref());
    command.uid(uid).gid(uid).env_clear().current_dir("/");
    command
}

fn ad(owner: &str) -> String {
    format!(
        "ClusterId = 1\nJobStatus = 4\nOwner = \"{owner}\"\nCmd = \"{owner}.sh\"\nCommittedTime = 9\n\n"
    )
}

#[test]
fn each_user_can_read_their_own_history_and_nothing_else() {
    let desk = Desk::new();
    desk.learn(desk.write("ads", ad("nobody") + &ad("daemon")));
    let nobody =
        |program, name: &str| run_as(NOBODY, program).arg(desk.path(name)).output().unwrap();
    let own = String::from_utf8(nobody("/bin/cat", "history/users/65534.json").stdout).unwrap();
    assert!(own.contains("nobody.sh") && !own.contains("daemon"), "{own}");
    assert!(desk.snapshot(DAEMON).is_some());
    for (program, name) in [
        ("/bin/cat", "history/users/1.json"),
        ("/bin/cat", "history/store/history.db"),
        ("/bin/ls", "history/users"),
        ("/usr/bin/touch", "history/users/2.json"),
    ] {
        assert!(!nobody(program, name).status.success(), "{program} {name}");
    }
}

#[test]
fn a_users_file_speaks_for_that_user_only() {
    let desk = Desk::new();
    let files = [desk.write("ads", ad("daemon")), desk.write("job.log", joblog(1000, 3))];
    files.iter().for_each(|file| chown(file, Some(NOBODY), None).unwrap());
    let output = desk.learn_command().args(&files).output().unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(complaint.contains(r#"a job of "daemon" is passed over"#), "{complaint}");
    assert_eq!((desk.snapshot(DAEMON), desk.snapshot(0)), (None, None));
    assert_eq!(desk.snapshot(NOBODY).unwrap().runs.len(), 1);

    let policy = desk.write("dagfit.toml", "history.trusted_accounts = ['nobody']");
    stdout_of(desk.learn_command().arg("--policy").arg(policy).arg(&files[0]));
    assert!(desk.snapshot(DAEMON).is_some());
}

#[test]
fn what_another_user_could_have_written_is_refused() {
    let desk = Desk::new();
    let ads = desk.write("ads", ad("daemon"));
    std::fs::set_permissions(&ads, Permissions::from_mode(0o666)).unwrap();
    assert_eq!(desk.learn_command().arg(&ads).output().unwrap().status.code(), Some(1));
    assert_eq!(desk.snapshot(DAEMON), None);

    let log = desk.write("job.log", joblog(1000, 3));
    desk.learn(&log);
    chown(desk.path("history/users/0.json"), Some(NOBODY), None).unwrap();
    let refusal = dagfit::history::Snapshot::open(&desk.path("history"), 0).unwrap_err();
    assert_eq!(refusal.cause(), "another user could have written this history");

    chown(desk.path("history/store"), Some(NOBODY), None).unwrap();
    let complaint = desk.learn_command().arg(&log).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&complaint).contains("store: belongs to nobody"));
}

#[test]
fn an_ordinary_user_keeps_a_history_of_their_own() {
    let desk = Desk::new();
    chown(desk.path(""), Some(NOBODY), None).unwrap();
    // The checkout may be closed to other users.
    stdout_of(Command::new("cp").arg(built("dagfit")).arg(desk.path("dagfit")));
    let dagfit = |command, file| {
        let mut dagfit = run_as(NOBODY, desk.path("dagfit"));
        stdout_of(dagfit.args([command, "--history"]).arg(desk.path("history")).arg(file))
    };
    dagfit("learn", desk.write("1.json", trace(1, Some(10.0))));
    assert!(dagfit("plan", desk.write("bare.json", trace(2, None))).contains("history"));
    assert_eq!(desk.snapshot(NOBODY).unwrap().runs.len(), 1);
}
