use super::*;
use crate::units::Cores;
use crate::workflow::Demand;

fn read_text(text: &str) -> Result<Submission> {
    read(&Source::from_text("w.mf", text), &Run::default())
}

fn workflow(text: &str) -> Workflow {
    read_text(text).unwrap().workflow.unwrap()
}

fn refusal(text: &str) -> String {
    read_text(text).unwrap_err().to_string()
}

#[test]
fn edges_follow_file_names_through_variables_quotes_and_renames() {
    let workflow = workflow(
        "PARTS=a.out\nPARTS += b.out\nTOOL=./fit\n\
         all: $(PARTS) \\\n  \"c d\" -> c\n\tLOCAL cat $PARTS > all # gather\n\
         a.out->out: in\n\t$TOOL 1\n\
         b.out: in\n    N=2 ${TOOL} 2\n\
         c\\ d: a.out\n\n# why\n\techo '#'",
    );
    assert_eq!([0, 1, 2, 3].map(|id| workflow.name(id)), ["all", "a.out", "b.out", "c d"]);
    assert_eq!([0, 1, 2, 3].map(|id| workflow.program(id)), ["cat", "./fit", "./fit", "echo"]);
    assert_eq!((workflow.parents(0), workflow.parents(3)), (&[1, 2, 3][..], &[1][..]));
    assert_eq!(workflow.tasks().collect::<Vec<_>>(), [1, 2, 3]);
}

#[test]
fn a_category_keeps_its_last_resources_and_a_rule_may_override_them() {
    let workflow = workflow(
        "a:\n\tx\nCATEGORY=big\nCORES=2\nb:\n\tx\n.MAKEFLOW CORES 4\nMEMORY=100\nDISK=1\n\
         c:\n@CORES=1\n\tx\n.MAKEFLOW CATEGORY other\nd:\n@CATEGORY=big\n\tx\n",
    );
    let sized = |cores| Demand { cores: Cores(cores), memory_mib: 100, disk_mib: 1 };
    let demands = [0, 1, 2, 3].map(|id| workflow.vertex(id).demand);
    assert_eq!(demands, [Demand::WHOLE_HOST, sized(4), sized(1), sized(4)]);
}

#[test]
fn local_rules_count_as_nodes_but_not_as_tasks() {
    let submission = read_text("a:\n@BATCH_LOCAL=1\n\tx\nb c: a\n\tx\n: b c\n\tx\n").unwrap();
    assert_eq!(submission.raw, Some(RawGraph { nodes: 3, edges: 2 }));
    assert_eq!(submission.workflow.unwrap().tasks().collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn what_cannot_be_followed_is_an_obstacle() {
    for (text, kind, counted) in [
        ("a:\n\tMAKEFLOW inner.mf\n", Cause::UnknownCount, false),
        ("{\"rules\": [{} for i in range(9)]}", Cause::NotUnderstood, false),
        ("X=$ELSEWHERE\na: $X\n\tx\n", Cause::NotUnderstood, true),
        ("CORES=$N\na:\n\tx\n", Cause::NotUnderstood, true),
        ("CORES=1 # few\nMEMORY=9\na:\n\tx\n", Cause::NotUnderstood, true),
    ] {
        let submission = read_text(text).unwrap();
        assert_eq!(submission.leave_reason.map(|reason| reason.cause), Some(kind), "{text}");
        assert_eq!(submission.workflow.is_some(), counted, "{text}");
    }
    assert_eq!(read_text("a:\n\t$ELSEWHERE/x\n").unwrap().leave_reason, None);
}

#[test]
fn faults_are_named_with_their_line() {
    assert!(refusal("all: a\na:\n\tx\n").starts_with("w.mf:1: the rule has no command"));
    assert!(refusal("a:\n\tx\n\ty\n").starts_with("w.mf:3: a command without a rule"));
    assert_eq!(refusal("a:\n\tx\na:\n\tx\n"), "w.mf:3: \"a\" is also made by the rule on line 1");
    assert!(refusal("a: b\n\tx\nb: a\n\tx\n").starts_with("w.mf:1: the dependencies form a cycle"));
    assert!(refusal("\n'': ''\n\tx\n").starts_with("w.mf:2: the dependencies form a cycle"));
}

#[test]
fn variables_that_double_or_name_themselves_are_refused() {
    let doubling = format!("X={}\n{}", "x".repeat(1000), "X=$X$X\n".repeat(64));
    assert!(refusal(&doubling).ends_with("variables expand to over the limit of 64MiB"));
    assert!(refusal("X=\\$X\na: $X\n\tx\n").ends_with("deeper than the limit of 64"));
    assert!(refusal("X=a $X b $X\n$X: in\n\tx\n").ends_with("grow past the limit of 1MiB"));
}

#[test]
fn the_lower_of_the_users_limits_throttles_remote_rules() {
    let environment = [("MAKEFLOW_MAX_REMOTE_JOBS".into(), "3".into())].into();
    let run = Run { max_remote: Some(Slots(5)), environment, ..Run::default() };
    let submission = read(&Source::from_text("w.mf", "a:\n\tx\n"), &run).unwrap();
    assert_eq!(submission.user_limit, Some(Slots(3)));
    assert_eq!(submission.workflow.unwrap().vertex(0).gate, Gate::Holds(0));
}
