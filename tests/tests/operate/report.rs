//! `dagfit report` on records that are written here, so that every total is known.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::process::{Command, Output};

use dagfit::audit::{Journal, Record, System};
use dagfit::cause::Cause;
use dagfit::decide::Decision;
use dagfit::policy::Mode;
use dagfit::{Seconds, Slots};
use dagfit_tests::artefacts::{built, dagfit, stdout_of};
use tempfile::TempDir;

const HOSTILE: &str = "=cmd|'<script>alert(\"x\")</script>',\n&";

/// Ten hours on eight nodes, cut to eleven hours on two: 58 node-hours.
fn shrunk(mode: Mode) -> Record {
    let mut decision = Decision::failed(Cause::Slowdown, HOSTILE);
    decision.change(dagfit::decide::Field::Nodes, Some(8), 2);
    (decision.mode, decision.baseline_slots, decision.slots) =
        (mode, Some(Slots(16)), Some(Slots(4)));
    decision.baseline_seconds = Some(Seconds(36_000.0));
    decision.predicted_seconds = Some(Seconds(39_600.0));
    Record { name: HOSTILE.into(), ..Record::new(System::Slurm, HOSTILE.into(), decision) }
}

fn site() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("dagfit.toml"), "audit_dir = '.'").unwrap();
    let left = Record::new(System::Slurm, "u".into(), Decision::failed(Cause::Rigid, HOSTILE));
    let mut old = shrunk(Mode::Enforce);
    old.time.0 -= 40 * 86_400;
    for record in [old, shrunk(Mode::Enforce), shrunk(Mode::Enforce), shrunk(Mode::Observe), left] {
        Journal::default().append(folder.path(), &record).unwrap();
    }
    folder
}

fn run(site: &TempDir, arguments: &[&str]) -> Output {
    let mut command: Command = dagfit();
    let output =
        command.args(arguments).args(["--policy", "dagfit.toml"]).current_dir(site).output();
    output.unwrap()
}

fn report(site: &TempDir, format: &str) -> String {
    String::from_utf8(run(site, &["report", "--format", format]).stdout).unwrap()
}

#[test]
fn metrics_count_the_window_and_hold_no_users_text() {
    let metrics = report(&site(), "prometheus");
    for line in [
        "dagfit_host_hours_saved{system=\"slurm\",fate=\"rewritten\"} 116",
        "dagfit_host_hours_saved{system=\"slurm\",fate=\"observed\"} 58",
        "dagfit_decisions{system=\"slurm\",fate=\"rewritten\"} 2",
        "dagfit_left{cause=\"rigid\"} 1",
    ] {
        let (name, value) = line.rsplit_once(' ').unwrap();
        let found = metrics.lines().find_map(|line| line.strip_prefix(name)).expect(name);
        assert!(
            (found.trim().parse::<f64>().unwrap() - value.parse::<f64>().unwrap()).abs() < 1e-9,
            "{found}"
        );
    }
    assert!(metrics.contains("\ndagfit_heartbeat_timestamp_seconds 1") && !metrics.contains("cmd"));
}

#[test]
fn names_stay_text_in_the_page_and_the_table() {
    let site = site();
    let page = report(&site, "html");
    assert!(page.contains("&lt;script&gt;alert(&quot;x&quot;)") && page.contains("<svg"));
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("href="));
    let cell = format!("\"'{}\"", HOSTILE.replace('"', "\"\""));
    assert_eq!(report(&site, "csv").matches(&cell).count(), 3 * 3 + 1);
}

#[test]
fn a_report_that_names_jobs_respects_the_umask_and_the_file_that_it_replaces() {
    let site = site();
    let write = |umask: &str, format: &str| {
        let line = format!("umask {umask}; \"$0\" report --format {format} -o {format}");
        let mut shell = Command::new("sh");
        shell.envs(dagfit().get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.args(["-c", &line]).arg(built("dagfit")).env("DAGFIT_POLICY", "dagfit.toml");
        stdout_of(shell.current_dir(&site));
        let file = site.path().join(format).metadata().unwrap();
        assert!(file.len() > 0);
        (file.mode() & 0o777, file.gid())
    };
    for format in ["csv", "html"] {
        assert_eq!(write("077", format).0, 0o600);
        let path = site.path().join(format);
        fs::write(&path, "").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        chown(&path, None, Some(65534)).unwrap();
        assert_eq!(write("022", format), (0o640, 65534));
    }
    assert_eq!(write("077", "prometheus").0, 0o644);
}

#[test]
fn a_user_cannot_forge_savings_and_damage_hides_no_other_record() {
    let site = site();
    let forged = site.path().join("65534.jsonl");
    fs::write(&forged, serde_json::to_string(&shrunk(Mode::Enforce)).unwrap() + "\n{\"ver")
        .unwrap();
    chown(&forged, Some(65534), None).unwrap();
    let output = run(&site, &["report", "--json"]);
    let totals: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(totals["systems"]["slurm"]["rewritten"]["jobs"], 2);
    let warning = String::from_utf8_lossy(&output.stderr);
    assert!(warning.contains("65534.jsonl:1: nobody cannot vouch for this record"), "{warning}");
}

#[test]
fn doctor_names_the_line_and_the_nearest_key() {
    let site = site();
    fs::write(site.path().join("dagfit.toml"), "mode = 'enforce'\n[slurm]\ntime_margn = '5%'")
        .unwrap();
    let output = run(&site, &["doctor", "--json"]);
    let answer: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let what = "dagfit.toml:3: unknown key `time_margn`; the nearest valid key is `time_margin`";
    assert_eq!((output.status.code(), &answer["findings"][0]["what"]), (Some(1), &what.into()));
}
