use super::*;
use crate::workflow::{Builder, Vertex};

fn workflow(names: &[&str]) -> Workflow {
    let mut builder = Builder::new();
    for name in names {
        builder.add(name, Vertex::TASK).unwrap();
    }
    builder.build().unwrap()
}

fn table(text: &str, workflow: &Workflow) -> Result<Table> {
    read(&Source::from_text("t.csv", text), workflow)
}

fn seconds(table: &Table) -> Vec<Option<f64>> {
    table.runtimes.iter().map(|runtime| runtime.map(|seconds| seconds.0)).collect()
}

#[test]
fn every_way_of_saving_a_table_gives_the_same_runtimes() {
    for text in [
        "a,1.5\nb,5400\n",
        "task,seconds\r\n\r\na , 1.5s\r\n\"b\",01:30:00",
        "Runtimes, measured in May\n;\nAufgabe;Dauer\na;1,5\nb;1,5h\n",
        "Runtimes\na\t1,5\nb\t5.400,0\n",
        "Exported,2024-01-02\n,Runtime (min),cores,Task name\n0,0.025,4,a\n1,90,8,b\n",
        "Runtimes in hours\na,1.5s\nb,1.5\n",
        "# by hand\nname,time\na,\"1,5\",slow disk\nname,time\nb,\"5,400.00\"\nend of table\n",
        "a;1,5\nb;5\u{A0}400\n",
        ",,\n,a,1.5,\n,b,5.4e3,\n",
    ] {
        let table = table(text, &workflow(&["a", "b"])).unwrap();
        assert_eq!(seconds(&table), [Some(1.5), Some(5400.0)], "{text}");
        assert_eq!(table.warnings, [], "{text}");
    }
}

#[test]
fn an_ambiguous_or_bad_value_is_refused_with_its_line() {
    for (text, line, cause) in [
        ("a;2\r\n\r\nb;1,234", 3, "may have decimals or thousands"),
        ("a;2\nb;1.234", 2, "may have decimals or thousands"),
        ("a;2,5\nb;1.234", 2, "may have decimals or thousands"),
        ("task,time\na,1,5", 2, "may be one number or two"),
        ("a,1,5", 1, "may be one number or two"),
        ("a,01:30", 1, "may be in hours or minutes"),
        ("task,cpu time,wall time\na,1,2", 1, "may be the durations"),
        ("a,fast\nb,1", 1, "is not a duration"),
        ("a,-3", 1, "is not a duration"),
        ("a,1.2.3", 1, "is not a duration"),
        ("a,1\nb,", 2, "has no duration"),
        ("a,1\na,2", 2, "another duration"),
    ] {
        let error = table(text, &workflow(&["a", "b"])).unwrap_err();
        assert!(error.line() == Some(line) && error.cause().contains(cause), "{text}: {error}");
    }
}

#[test]
fn three_decimals_are_read_where_the_table_shows_its_decimal_mark() {
    for text in ["a;1,234\nb;2,5", "a;1.234\nb;2.5", "a,1.234\nb,2500ms"] {
        let table = table(text, &workflow(&["a", "b"])).unwrap();
        assert_eq!(seconds(&table), [Some(1.234), Some(2.5)], "{text}");
    }
}

#[test]
fn thousands_are_read_where_the_table_shows_that_it_marks_them() {
    for text in ["a;1.200,5\nb;3.600", "a\t1,200.5\nb\t3,600"] {
        let table = table(text, &workflow(&["a", "b"])).unwrap();
        assert_eq!(seconds(&table), [Some(1200.5), Some(3600.0)], "{text}");
    }
}

#[test]
fn the_most_exact_row_wins_in_any_order() {
    let workflow = workflow(&["fit[0]", "fit[1]", "fit1", "fit_big[0]", "sum"]);
    let mut rows = ["*,1", "fit*,2", "fit,3", "fit[1],4", "*_big,5"];
    for _ in 0..2 {
        let table = table(&rows.join("\n"), &workflow).unwrap();
        assert_eq!(seconds(&table), [3.0, 4.0, 2.0, 5.0, 1.0].map(Some));
        rows.reverse();
    }
}

#[test]
fn a_row_may_name_a_program_and_leaves_finished_tasks_alone() {
    let mut builder = Builder::new();
    let program = builder.program("/bin/fit");
    builder.add("ID1", Vertex { program, ..Vertex::TASK }).unwrap();
    builder.add("done", Vertex::JOINT).unwrap();
    let table = table("fit,7\ndone,9", &builder.build().unwrap()).unwrap();
    assert_eq!((seconds(&table), table.warnings), (vec![Some(7.0), None], vec![]));
}

#[test]
fn rows_that_match_nothing_are_warned_of_briefly() {
    let text: String = (0..9).map(|row| format!("z{row}*,1\n")).collect();
    let warnings = table(&text, &workflow(&["a"])).unwrap().warnings;
    assert_eq!(warnings[0].to_string(), "t.csv:1: \"z0*\" matches no task");
    assert_eq!(warnings[5].to_string(), "t.csv: 4 more rows match no task");
}

#[test]
fn the_table_is_found_with_or_without_the_workflows_extension() {
    let folder = tempfile::tempdir().unwrap();
    let workflow = folder.path().join("w.dag");
    assert_eq!(beside([&workflow]).first(), None);
    for name in ["w.runtimes.csv", "w.dag.runtimes.csv"] {
        std::fs::write(folder.path().join(name), "").unwrap();
        assert_eq!(beside([&workflow])[0], folder.path().join(name));
    }
}
