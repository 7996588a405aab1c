//! Input that is large, or that would multiply without end.

use dagfit::read::RawGraph;

use crate::*;

fn names(prefix: &str, count: usize) -> Vec<String> {
    (0..count).map(|number| format!("{prefix}{number}")).collect()
}

fn jobs(names: &[String]) -> String {
    names.iter().map(|name| format!("JOB {name} t.sub\n")).collect()
}

/// The error for files `0`, `1`, ..., in each of which `@` stands for the next.
fn error_of_nest(depth: usize, text: &str) -> String {
    let file = |n: usize| (n.to_string(), text.replace('@', &(n + 1).to_string()));
    let files: Vec<_> = (0..depth).map(file).chain([(depth.to_string(), String::new())]).collect();
    error(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>())
}

#[test]
fn ten_thousand_parents_of_ten_thousand_children_take_twenty_thousand_edges() {
    let (parents, children) = (names("p", 10_000), names("c", 10_000));
    let line = format!("PARENT {} CHILD {}\n", parents.join(" "), children.join(" "));
    let submission = read(&[("w.dag", &[jobs(&parents), jobs(&children), line].concat())]);
    assert_eq!(submission.raw, Some(RawGraph { nodes: 20_000, edges: 100_000_000 }));
    assert_eq!(submission.submission.workflow.unwrap().stored_edges(), 20_000);
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let names = names("n", 50_000);
    let lines = names.windows(2).map(|pair| format!("PARENT {} CHILD {}\n", pair[0], pair[1]));
    let dag = jobs(&names) + &lines.collect::<String>() + "PARENT n49999 CHILD n0";
    assert!(error(&[("w.dag", &dag)]).starts_with("w.dag:100000: the dependencies form a cycle"));
}

#[test]
fn too_many_jobs_are_refused_before_any_is_made() {
    for statement in ["queue 2000000000", "queue 1e300", "queue 6000000 in (a b)"] {
        let message = error(&[("w.dag", "JOB a n.sub"), ("n.sub", statement)]);
        assert_eq!(message, "n.sub:1: more than the limit of 10000000 tasks");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for text in ["INCLUDE @", "SPLICE s @", "SUBDAG EXTERNAL s @"] {
        assert!(error_of_nest(70, text).ends_with("deeper than the limit of 64"), "{text}");
    }
    assert!(error(&[("s.sub", "include : s.sub")]).contains("limit of 64 levels"));
}

#[test]
fn files_that_double_at_each_level_are_refused() {
    for text in ["SPLICE a @\nSPLICE b @", "SUBDAG EXTERNAL a @\nSUBDAG EXTERNAL b @"] {
        assert!(error_of_nest(40, text).ends_with("splices, includes and sub-DAGs"), "{text}");
    }
}
