//! The number of jobs, beside `condor_submit -dry-run`.

use dagfit::htcondor::dagman::read_submit_file;
use dagfit::source::Source;

use crate::{folder_with, htcondor, read, task_names};

const STATEMENTS: &[&str] = &[
    "queue",
    "QUEUE 7",
    "queue 2 * 3",
    "queue (7/2) + 1",
    "queue 2.7",
    "queue $(unset)",
    "queue $(unset:3)",
    "n =\nqueue $(n:2)",
    "n = 2 + 3\nqueue $INT(n)",
    "n = 2\nn = $(n)1\nqueue $(N)",
    "n = 1\\\n  2\nqueue $(n)",
    "n @=end\n3\n@end\nqueue $(n)",
    "+N = 3\nqueue $(My.N)",
    "# a comment \\\nqueue 2",
    "queue $CHOICE(1, 4, 5, 6)",
    "include : four.inc\nqueue $(n)",
    "include ifexist : absent.inc\nqueue $(n:2)",
    "if defined n\nm = 2\nelif $(unset)\nm = 3\nelse\nm = 4\nendif\nqueue $(m)",
    "n = 5\nif ! defined n\nn = 2\nendif\nqueue $(n)",
    "n = 5\nif defined $(n)\nn = 2\nendif\nqueue $(n)",
    "n = word\nif defined $(n)\nm = 2\nendif\nqueue $(m:3)",
    "if false\nif true\nn = 2\nelse\nn = 3\nendif\nelif yes\nn = 4\nendif\nqueue $(n)",
    "a = 4\nbig = $(a) > 3\nif $INT(big)\nn = 6\nendif\nqueue $(n)",
    "if version >= 8.4\nn = 2\nendif\nqueue $(n)",
    "queue x in a, b",
    "queue in(a b)",
    "queue x in (a,,b c)",
    "queue x in ()",
    "queue x, y in (a b, c d)",
    "queue x in (a b\n# not this\nc,d\n\n)",
    "queue 1 x in a, \\\n  b, \\\n  c",
    "l = a b c\nqueue x in ($(l))",
    "l = a b c\nqueue x in (\n$(l)\n)",
    "n = 3\nqueue $(n)*2 x in (a b)",
    "queue 2 x in [1:] (a b c)",
    "queue x in [::2] (a b c)",
    "queue x in [-1:] (a b c)",
    "queue x in [1:-1:2] (a b c d e f)",
    "queue x in [1] (a b c)",
    "queue x from blanks.txt",
    "queue 2 x,y from blanks.txt",
    "queue x from [2:5] blanks.txt",
    "queue from crlf.txt",
    "queue x from continued.txt",
    "queue x from empty.txt",
    "queue x from my list.txt",
    "initialdir = d.dat\nf = blanks\nqueue x from $(f).txt",
    "queue x from (a b)",
    "queue x from (a b\nc\n)",
    "queue x from (\na\n\n# not this\nc d\n)",
    "queue x matching *.dat",
    "queue x matching (*.dat)",
    "queue x matching files *.dat a.*",
    "queue x matching dirs *.dat",
    "queue x matching files [1:] *.dat",
    "queue x matching [ab].dat",
    "queue x matching .*.dat",
    "queue x matching **/*.txt",
    "queue x matching absent a.dat",
    "queue x matching *.none",
];

const FILES: &[(&str, &str)] = &[
    ("four.inc", "n = 4\n"),
    ("blanks.txt", "a 1\n\nb 2\n  \n#c 3\nd,4\n\n"),
    ("crlf.txt", "a\r\nb\r\n\r\nc"),
    ("continued.txt", "a \\\nb\nc"),
    ("empty.txt", ""),
    ("my list.txt", "a\nb\n"),
    ("a.dat", ""),
    ("b.dat", ""),
    (".hidden.dat", ""),
    ("d.dat/inner.txt", ""),
    ("d.dat/deeper/inner.txt", ""),
];

#[track_caller]
fn assert_counts_agree(release: &str, statements: &[&str]) {
    let folder = folder_with(FILES);
    let (path, ads) = (folder.path().join("s.sub"), folder.path().join("ads"));
    let mut different = Vec::new();
    for statement in statements {
        std::fs::write(&path, format!("executable = /bin/true\n{statement}\n")).unwrap();
        std::fs::write(&ads, "").unwrap();
        let mut submit = htcondor(release, "condor_submit", folder.path());
        let output = submit.args(["-dry-run", "ads", "s.sub"]).output().unwrap();
        assert!(output.status.success(), "{statement}: {output:?}");
        let ads = std::fs::read_to_string(&ads).unwrap();
        let theirs = ads.lines().filter(|line| line.starts_with("ProcId")).count();
        let submission = read_submit_file(&Source::open(&path).unwrap()).unwrap();
        let ours = submission.submission.workflow.map(|workflow| workflow.task_count());
        if ours != Some(theirs) {
            different.push(format!("{statement}: {theirs} but {ours:?}"));
        }
    }
    assert!(different.is_empty(), "{different:#?}");
}

#[test]
fn every_form_queues_as_many_jobs_as_in_release_25() {
    assert_counts_agree("sid", STATEMENTS);
}

#[test]
fn every_form_queues_as_many_jobs_as_in_release_23() {
    assert_counts_agree("trixie", STATEMENTS);
    assert_counts_agree("trixie", &["queue 0", "queue 2\nn = 3\nqueue $(n)"]);
}

/// With `DAGMAN_USE_DIRECT_SUBMIT = false`, 23.9 submits them all and 25.14 refuses the file.
#[test]
fn a_node_has_the_jobs_of_its_first_queue_statement_and_a_later_one_leaves_the_dag_alone() {
    for (statements, is_left) in [
        ("queue 2\narguments = 2\nqueue 3", true),
        ("if true\nqueue 2\nendif\nqueue x in (a b c)", true),
        ("queue 2\nuniverse = local", false),
    ] {
        let description = format!("executable = /bin/true\n{statements}\n");
        let submission = read(&[("w.dag", "JOB a a.sub\n"), ("a.sub", &description)]);
        assert_eq!(submission.leave_reason.is_some(), is_left, "{statements}");
        assert_eq!(task_names(&submission.submission.workflow.unwrap()), ["a[0]", "a[1]"]);
    }
}
