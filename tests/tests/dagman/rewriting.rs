//! When a file that exists now may be the last run's.

use dagfit::cause::Cause;

use crate::*;

/// Whether the node `work` is doubted in a DAG that also has these lines.
#[track_caller]
fn is_doubted(work: &str, lines: &str) -> bool {
    let submission = read(&[
        ("w.dag", &format!("{work}\n{lines}")),
        ("list.sub", "queue x from in/list.txt"),
        ("glob.sub", "queue x matching in/*.txt"),
        ("count.sub", "include : n.inc\nqueue $(n)"),
        ("work.sub", "queue 2"),
        ("n.inc", "n = 2"),
        ("in/list.txt", "a\nb\n"),
        ("s.dag", "JOB a t.sub"),
        ("boxed.sub", "should_transfer_files = YES\ntransfer_output_files = result.dat\nqueue"),
        ("lister.sub", "should_transfer_files = YES\ntransfer_output_files = in\nqueue"),
        ("writer.sub", "arguments = --out work.sub\nqueue"),
        ("generate.sh", "#!/bin/sh\necho queue 9 >work.sub"),
    ]);
    assert!(submission.workflow.is_some(), "{:?}", submission.leave_reason);
    leave_reason(&submission).inspect(|&kind| assert_eq!(kind, Cause::MayBeRewritten)).is_some()
}

#[test]
fn lists_and_sub_dags_are_doubted_once_anything_runs_before_them() {
    for work in [
        "JOB work list.sub",
        "JOB work glob.sub",
        "JOB work count.sub",
        "SUBDAG EXTERNAL work s.dag",
    ] {
        let cases = [
            ("", false),
            ("JOB next t.sub\nPARENT work CHILD next\nSCRIPT POST work tidy.sh", false),
            ("JOB p t.sub DONE\nJOB q t.sub NOOP\nPARENT p q CHILD work", false),
            ("SCRIPT PRE work any.sh", true),
            ("JOB p t.sub\nJOB q t.sub NOOP\nPARENT p CHILD q\nPARENT q CHILD work", true),
            ("JOB p t.sub NOOP\nSCRIPT POST p any.sh\nPARENT p CHILD work", true),
            ("SUBDAG EXTERNAL p s.dag\nPARENT p CHILD work", true),
        ];
        for (lines, expected) in cases {
            assert_eq!(is_doubted(work, lines), expected, "{work}\n{lines}");
        }
    }
}

#[test]
fn a_sandboxed_parent_can_rewrite_only_what_it_names() {
    assert!(!is_doubted("JOB work list.sub", "JOB p boxed.sub\nPARENT p CHILD work"));
    assert!(is_doubted("JOB work list.sub", "JOB p lister.sub\nPARENT p CHILD work"));
}

#[test]
fn a_submit_file_is_doubted_only_if_something_names_it() {
    let cases = [
        ("JOB p t.sub\nPARENT p CHILD work\nSCRIPT PRE work check.sh $JOB", false),
        ("SCRIPT PRE work edit.sh work.sub", true),
        ("SCRIPT PRE ALL_NODES edit.sh $JOB.sub", true),
        ("SCRIPT PRE work generate.sh", true),
        ("JOB p writer.sub\nPARENT p CHILD work", true),
        ("JOB p writer.sub\nPARENT work CHILD p", false),
    ];
    for (lines, expected) in cases {
        assert_eq!(is_doubted("JOB work work.sub", lines), expected, "{lines}");
    }
}

#[test]
fn a_node_whose_pattern_matches_nothing_yet_is_unknown() {
    let submission = read(&[("w.dag", "JOB a n.sub"), ("n.sub", "queue x matching *.part")]);
    assert!(submission.workflow.is_none());
    assert_eq!(leave_reason(&submission), Some(Cause::UnknownCount));
}
