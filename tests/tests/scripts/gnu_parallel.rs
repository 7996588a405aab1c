//! Our count of GNU parallel's jobs, against its own `--dry-run`.

use std::process::Command;

use dagfit_tests::artefacts::stdout_of;

use crate::{Folder, names};

const FORMS: [&str; 40] = [
    "P ::: a b c",
    "P ::: {1..3} ::: lo hi",
    "P {1} {2} ::: {01..10..3} ::: x{a,b}{c,d}",
    "P ::: 'a b' \"c d\" e\\ f ''",
    "P ::: a b c :::+ x y",
    "P ::: a b c :::+ x y z ::: 1 2 :::+ 3 4 5",
    "P ::: a b :::",
    "P ::: $(seq 5) ::: `seq 2 2 9`",
    "P ::: $(cat list)",
    "P ::: in/*.dat",
    "P :::: list",
    "P :::: list 'sub dir/list'",
    "P :::: list ::::+ 'sub dir/list'",
    "P :::: list ::: a b",
    "P :::: blanks",
    "P :::: empty",
    "P :::: empty ::: a b",
    "P :::: - ::: a b < list",
    "P < blanks",
    "P <<< one",
    "P <<END\na\nb\nEND",
    "P < <(seq 7)",
    "cat list | P",
    "seq 0 9 | P",
    "printf '%s\\n' a b c | P",
    "x=(a 'b c' d); P ::: \"${x[@]}\" ::: ${x[@]}",
    "O='-a list' P",
    "O='-a list -a blanks' P ::: a b",
    "O='--link' P ::: a b c ::: x y",
    "O='--link -a list' P ::: x",
    "O='-r' P :::: blanks",
    "O='-N 3' P :::: list",
    "O='-n2' P ::: a b c d e",
    "O='-N0' P ::: a b c",
    "O='--header :' P :::: list",
    "O='--header :' P ::: n 1 2 ::: m 3 4 5",
    "O='--skip-first-line' P :::: list",
    "O='--colsep ,' P :::: table",
    "O='-d ,' P :::: table",
    "O='-0' P :::: list",
];

/// The script for a form, where `P` stands for parallel and its command, and `O` for options.
fn script(form: &str, own_options: &str) -> String {
    let with_options = form.strip_prefix("O='").and_then(|form| form.split_once("' "));
    let (options, form) = with_options.unwrap_or(("", form));
    form.replacen('P', &format!("parallel {own_options} {options} srun --exact -N1 -n1 ./fit"), 1)
}

fn dry_run(folder: &Folder, form: &str) -> usize {
    let mut bash = Command::new("bash");
    bash.args(["-c", &script(form, "--will-cite --dry-run")]).current_dir(folder.path());
    let printed = stdout_of(bash.env("HOME", folder.path()));
    printed.lines().filter(|line| line.starts_with("srun ")).count()
}

#[test]
fn counts_equal_a_dry_run() {
    let folder = Folder::new();
    folder.write("blanks", "a\n\n  \n# b\nc");
    folder.write("table", "a,1\nb,2\nc,3\n");
    folder.write("empty", "");
    let differing: Vec<_> = FORMS
        .iter()
        .map(|form| {
            (form, folder.resizable(&script(form, "-j $SLURM_NTASKS")), dry_run(&folder, form))
        })
        .filter(|(_, ours, theirs)| ours != theirs)
        .collect();
    assert_eq!(differing, []);
}

#[test]
fn a_resumed_run_counts_what_its_log_has_not_finished() {
    let folder = Folder::new();
    let mut first = Command::new("parallel");
    first.args(["--will-cite", "--joblog", "log", "exit", ":::", "0", "1", "0"]);
    first.current_dir(folder.path()).env("HOME", folder.path()).status().unwrap();
    let again = |option| script("P ::: a b c d", &format!("--joblog log {option}"));
    assert_eq!(names(&folder.submit(&again("--resume"))), ["fit_4"]);
    assert_eq!(names(&folder.submit(&again("--resume-failed"))), ["fit_2", "fit_4"]);
    assert_eq!(folder.resizable(&again("")), 4);
    assert_eq!(folder.resizable(&format!("rm -f log\n{}", again("--resume"))), 4);
    assert_eq!(folder.submit(&again("")).logs, [folder.path().join("log")]);
}
