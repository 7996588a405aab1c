//! What the commands of the DAG language mean for the work.

use dagfit::cause::Cause;
use dagfit::htcondor::dagman;
use dagfit::htcondor::dagman::{Invocation, Rescue};
use dagfit::read::RawGraph;
use dagfit::source::Source;
use dagfit::units::Slots;
use dagfit::workflow::Gate;

use crate::*;

const PAIR: &str = "JOB a t.sub\nJOB b t.sub\nPARENT a CHILD b\nPIN_IN b 1\nPIN_OUT a 1\n";

#[test]
fn a_splice_stands_for_its_first_or_last_nodes_on_every_line() {
    let dag = "JOB x t.sub\nJOB y t.sub\nJOB z t.sub\nSPLICE S s.dag\n\
               PARENT x CHILD S\nPARENT S CHILD y\nPARENT S CHILD z";
    let workflow = workflow(&[("w.dag", dag), ("s.dag", PAIR)]);
    assert_eq!(edges(&workflow), ["S+a>S+b", "S+b>y", "S+b>z", "x>S+a"]);
}

#[test]
fn pins_join_two_splices() {
    let dag = "SPLICE S s.dag\nSPLICE T s.dag\nCONNECT S T";
    let workflow = workflow(&[("w.dag", dag), ("s.dag", PAIR)]);
    assert_eq!(edges(&workflow), ["S+a>S+b", "S+a>T+b", "T+a>T+b"]);
    let unmatched = read(&[("w.dag", &dag.replace("T s", "T t")), ("s.dag", PAIR), ("t.dag", "")]);
    assert_eq!(leave_reason(&unmatched), Some(Cause::NotUnderstood));
}

#[test]
fn folders_add_up_but_an_include_does_not_change_them() {
    let workflow = workflow(&[
        ("w.dag", "SPLICE S s.dag DIR one"),
        ("one/s.dag", "SPLICE T t.dag DIR two"),
        ("one/two/t.dag", "INCLUDE inc/nodes"),
        ("one/two/inc/nodes", "JOB a n.sub DIR three"),
        ("one/two/three/n.sub", "queue from list"),
        ("one/two/three/list", "1\n2\n"),
    ]);
    assert_eq!(task_names(&workflow), ["S+T+a[0]", "S+T+a[1]"]);
}

#[test]
fn a_sub_dag_runs_between_its_parents_and_children_with_their_priority() {
    let dag = "SUBDAG EXTERNAL sub s.dag\nJOB z t.sub\nPARENT sub CHILD z\nPRIORITY sub 5";
    let inner =
        format!("{PAIR}JOB old t.sub DONE\nPARENT b CHILD old\nPRIORITY a 2\nFINAL f t.sub");
    let workflow = workflow(&[("w.dag", dag), ("s.dag", &inner)]);
    assert_eq!(edges(&workflow), ["sub/a>sub/b", "sub/b>sub/f", "sub/f>z"]);
    assert_eq!(["sub/a", "sub/b", "z"].map(|name| task(&workflow, name).priority), [7, 5, 0]);
}

#[test]
fn a_sub_dag_that_is_broken_or_starts_itself_spoils_only_the_count() {
    for inner in ["JOB a", "SUBDAG EXTERNAL again s.dag"] {
        let submission = read(&[("w.dag", "SUBDAG EXTERNAL sub s.dag"), ("s.dag", inner)]);
        assert!(submission.workflow.is_none() && facts(&submission).has_subdags, "{inner}");
        assert!(
            submission.submission.leave_reason.unwrap().text.starts_with("s.dag:1: "),
            "{inner}"
        );
    }
}

#[test]
fn a_finished_node_holds_nothing_back_but_a_noop_does() {
    let dag = "JOB a t.sub\nJOB b t.sub\nJOB c t.sub\nJOB done gone.sub\nDONE done\nJOB noop gone.sub NOOP\n\
               PARENT a CHILD done noop\nPARENT done CHILD b\nPARENT noop CHILD c";
    assert_eq!(edges(&workflow(&[("w.dag", dag)])), ["a>c"]);
}

#[test]
fn the_final_node_comes_last_and_services_take_no_slot() {
    let dag = format!("FINAL f t.sub\nSERVICE s t.sub\nPROVISIONER p t.sub\nJOB c t.sub\n{PAIR}");
    let submission = read(&[("w.dag", &dag)]);
    assert_eq!(facts(&submission).service_nodes, ["s", "p"]);
    assert_eq!(edges(&submission.submission.workflow.unwrap()), ["a>b", "b>f", "c>f"]);
}

#[test]
fn the_last_word_wins_between_a_node_and_all_nodes() {
    let dag = "JOB a n.sub\nJOB b n.sub\nFINAL f n.sub\nSPLICE S s.dag\n\
               VARS a t=\"1\"\nVARS ALL_NODES t=\"2\"\nVARS b t=\"3\"\n\
               PRIORITY a 1\nPRIORITY all_nodes 2\nPRIORITY b 3";
    let workflow = workflow(&[
        ("w.dag", dag),
        ("s.dag", "JOB c n.sub"),
        ("n.sub", "+DagfitRuntime = $(t:9)\nqueue"),
    ]);
    assert_eq!(runtimes(&workflow), [2.0, 3.0, 9.0, 9.0].map(Some));
    assert_eq!(["a", "b", "f", "S+c"].map(|name| task(&workflow, name).priority), [2, 3, 0, 0]);
}

#[test]
fn the_submit_file_overrides_vars_unless_they_are_appended() {
    let dag = "JOB a n.sub\nJOB b n.sub\nJOB c n.sub\n\
               VARS a +DagfitRuntime=\"1\"\nVARS b APPEND My.dagfitruntime = '2'\nVARS c PREPEND +DagfitRuntime=3\n";
    let submit = ("n.sub", "+DagfitRuntime = 9\nqueue");
    assert_eq!(runtimes(&workflow(&[("w.dag", dag), submit])), [9.0, 2.0, 9.0].map(Some));
    let configured =
        [("w.dag", &*format!("{dag}CONFIG c")), ("c", "DAGMAN_DEFAULT_APPEND_VARS = True"), submit];
    assert_eq!(runtimes(&workflow(&configured)), [1.0, 2.0, 9.0].map(Some));
}

#[test]
fn a_category_belongs_to_its_splice_unless_it_starts_with_a_plus() {
    let inner =
        "JOB a t.sub\nJOB b t.sub\nCATEGORY a own\nCATEGORY b +all\nMAXJOBS own 2\nMAXJOBS +all 3";
    let dag = "MAXJOBS S+own 7\nSPLICE S s.dag\nSPLICE T s.dag";
    let workflow = workflow(&[("w.dag", dag), ("s.dag", inner)]);
    let limits = ["S+a", "T+a", "S+b"].map(|name| match task(&workflow, name).gate {
        Gate::Holds(throttle) => workflow.throttles()[throttle as usize].limit,
        other => panic!("{name} is {other:?}"),
    });
    assert_eq!(limits, [7, 2, 3]);
    assert_eq!(task(&workflow, "S+b").gate, task(&workflow, "T+b").gate);
}

#[test]
fn max_jobs_counts_a_node_of_many_jobs_once() {
    let dag = "JOB a n.sub\nSET_JOB_ATTR DAGMan_MaxJobs = 1";
    let submission = read(&[("w.dag", dag), ("n.sub", "max_materialize = 2\nqueue 5")]);
    assert!(submission.user_limit.is_none() && facts(&submission).has_many_job_nodes);
    let workflow = submission.submission.workflow.unwrap();
    let job = workflow.find("a[4]").unwrap();
    let gates = [workflow.parents(job)[0], job, workflow.children(job)[0]]
        .map(|id| workflow.vertex(id).gate);
    assert_eq!(gates, [Gate::Takes(0), Gate::Holds(1), Gate::Frees(0)]);
    assert_eq!(
        workflow.throttles().iter().map(|throttle| throttle.limit).collect::<Vec<_>>(),
        [1, 2]
    );
}

#[test]
fn the_command_line_overrides_the_config_file() {
    let config = "N = 4\nDAGMAN_MAX_JOBS_SUBMITTED = $(N)\ndagman_max_jobs_idle = 2 * $(N)";
    let folder = folder_with(&[("w.dag", PAIR), ("t.sub", ONE_JOB), ("c", config)]);
    let limits = |max_jobs| {
        let (directory, files) = (folder.path().into(), vec!["w.dag".into()]);
        let invocation = Invocation {
            directory,
            files,
            max_jobs,
            config: Some("c".into()),
            ..Invocation::default()
        };
        let submission = dagman::read(&invocation).unwrap();
        (submission.user_limit, facts(&submission).max_idle)
    };
    assert_eq!(limits(None), (Some(Slots(4)), Some(Slots(8))));
    assert_eq!(limits(Some(Slots(6))), (Some(Slots(6)), Some(Slots(8))));
}

#[test]
fn several_files_are_numbered_and_share_a_rescue_file() {
    let folder = folder_with(&[
        ("one/w.dag", PAIR),
        ("one/t.sub", ONE_JOB),
        ("one/w.dag_multi.rescue001", "DONE 0.a"),
        ("two/w.dag", "SPLICE S s.dag"),
        ("two/s.dag", "JOB a t.sub"),
        ("two/t.sub", "queue 2"),
    ]);
    let (directory, files) = (folder.path().into(), vec!["one/w.dag".into(), "two/w.dag".into()]);
    let invocation = Invocation { directory, files, use_dag_dir: true, ..Invocation::default() };
    let workflow = dagman::read(&invocation).unwrap().submission.workflow.unwrap();
    assert_eq!(task_names(&workflow), ["0.b", "1.S+1.a[0]", "1.S+1.a[1]"]);
}

#[test]
fn the_rescue_file_is_the_one_that_dagman_would_take() {
    let folder = folder_with(&[
        ("w.dag", "SPLICE S s.dag\nJOB c t.sub"),
        ("s.dag", PAIR),
        ("t.sub", ONE_JOB),
        ("w.dag.rescue001", "# Rescue DAG file\nDONE S+a\nRETRY c 2\n"),
        ("w.dag.rescue003", "DONE S+a\nDONE S+b\nDONE removed\n"),
        ("save_files/half.save", "DONE c"),
    ]);
    let left = |rescue| {
        let (directory, files) = (folder.path().into(), vec!["w.dag".into()]);
        let submission =
            dagman::read(&Invocation { directory, files, rescue, ..Invocation::default() })
                .unwrap();
        task_names(&submission.submission.workflow.unwrap()).join(" ")
    };
    assert_eq!(left(Rescue::Newest), "c");
    assert_eq!(left(Rescue::Number(1)), "S+b c");
    assert_eq!(left(Rescue::Never), "S+a S+b c");
    assert_eq!(left(Rescue::File("half.save".into())), "S+a S+b");
}

#[test]
fn what_is_unknown_or_missing_leaves_the_raw_counts() {
    let cases = [
        ("FUTURE a b", Cause::NotUnderstood, 2),
        ("PARENT b \\", Cause::NotUnderstood, 2),
        ("JOB c absent.sub", Cause::UnknownCount, 3),
        (
            "JOB c {\nuniverse = scheduler\nexecutable = /usr/bin/condor_dagman\n}",
            Cause::UnknownCount,
            3,
        ),
    ];
    for (line, kind, nodes) in cases {
        let submission = read(&[("w.dag", &format!("{PAIR}{line}"))]);
        assert_eq!(
            (leave_reason(&submission), submission.raw),
            (Some(kind), Some(RawGraph { nodes, edges: 1 }))
        );
        assert!(
            submission.workflow.is_none()
                && submission.submission.leave_reason.unwrap().text.starts_with("w.dag:6: ")
        );
    }
}

#[test]
fn directives_are_read_from_comments() {
    assert!(read(&[("w.dag", "JOB a t.sub\n#DAGFIT off")]).directives.off);
    let inner = [("w.dag", "SUBDAG EXTERNAL s s.dag"), ("s.dag", "#DAGFIT off\nJOB a t.sub")];
    assert_eq!(
        read(&inner).submission.leave_reason.unwrap().text,
        "w.dag:1: s.dag says #DAGFIT off"
    );
}

#[test]
fn faults_name_their_file_line_and_cause() {
    let cases = [
        ("PARENT b CHILD a", "the dependencies form a cycle: a -> b -> a"),
        ("PARENT b CHILD b", "the dependencies form a cycle: b -> b"),
        ("PARENT a CHILD c", "the node \"c\" is not defined"),
        ("JOBB c t.sub\nPARENT a CHILD c", "\"JOBB\" is not a known DAG command"),
        ("PARENT a b", "CHILD is missing"),
        ("JOB a t.sub", "\"a\" is defined twice, first at w.dag:1"),
        ("JOB c t.sub # why", "unexpected \"#\"; a comment needs a line of its own"),
        ("JOB c+d t.sub", "the name \"c+d\" has a +, which is kept for splices"),
        ("JOB c {\nqueue", "the submit description is not closed by \"}\""),
        ("PARENT a CHILD f\nFINAL f t.sub", "the FINAL node \"f\" cannot have dependencies"),
        ("VARS a x=\"1", "the value of \"x\" has no closing quote"),
        ("PRIORITY a high", "the priority must be a whole number, not \"high\""),
        ("INCLUDE w.dag", "w.dag includes or splices itself"),
        ("SPLICE S gone.dag", "cannot read the splice gone.dag: no such file"),
        ("#DAGFIT off=1", "#DAGFIT off: takes no value"),
        ("REJECT", "the DAG is marked REJECT"),
    ];
    for (line, cause) in cases {
        assert_eq!(error(&[("w.dag", &format!("{PAIR}{line}"))]), format!("w.dag:6: {cause}"));
    }
}

#[test]
fn the_content_tells_the_format() {
    let cases = [
        ("x.submit", "# generated\nconfig my.conf\nJob a a.sub", (true, false)),
        ("x", "INCLUDE nodes.inc", (true, false)),
        ("x.dag", "# nothing yet", (true, false)),
        ("x.dag", "TASK a /bin/true\nEDGE a b", (false, false)),
        ("x", "job = a b\npriority = 3\nQueue 3", (false, true)),
        ("x", "include : common.inc\nqueue", (false, true)),
        ("x", "CATEGORY=\"a\"\nqueue: in\n\tcp in queue", (false, false)),
        ("x", "#!/bin/sh\n#SBATCH -n 4\nn=1\njob a b\nqueue", (false, false)),
        ("x", "env A=1 ./run\ndot -Tpng a.dot", (false, false)),
    ];
    for (name, text, expected) in cases {
        let source = Source::from_text(name, text);
        assert_eq!((dagman::is_dag(&source), dagman::is_submit_file(&source)), expected, "{text}");
    }
    let is_sure = |text| dagman::is_surely_dag(&Source::from_text("x", text));
    assert_eq!(
        ["JOB a a.sub", "job a b: c\n\tmake", "a b\nJOB a a.sub"].map(is_sure),
        [true, false, false]
    );
}

#[test]
fn the_logs_of_sub_dags_are_pointed_out() {
    let dag = "SUBDAG EXTERNAL a s.dag\nSUBDAG EXTERNAL b s.dag\nSUBDAG EXTERNAL c new.dag";
    let submission =
        read(&[("w.dag", dag), ("s.dag", PAIR), ("new.dag", PAIR), ("s.dag.nodes.log", "")]);
    assert_eq!(submission.logs, [Path::new("s.dag.nodes.log")]);
}

#[test]
fn lines_that_end_in_a_carriage_return_alone_are_refused() {
    for name in ["w.dag", "s.sub"] {
        let message = error(&[(name, "# mine\rJOB a t.sub\r")]);
        assert_eq!(
            message,
            format!("{name}:1: the lines end in CR alone; HTCondor needs LF or CRLF")
        );
    }
}
