//! The small cases with printed answers, through the command.

use dagfit_tests::artefacts::{dagfit, json, repository};

/// Checks each number in the case's `expected.txt`, to the three decimals that it has.
fn check(case: &str) {
    let folder = repository().join("tests/cases").join(case);
    let expected = std::fs::read_to_string(folder.join("expected.txt")).unwrap();
    let mut fields = expected.lines().filter_map(|line| line.split_once(": "));
    let answer = json(&[&"inspect", &folder.join(fields.next().unwrap().1)]);
    for (key, value) in fields.filter(|(key, _)| !["why", "checked"].contains(key)) {
        let error = answer[key].as_f64().unwrap() - value.parse::<f64>().unwrap();
        assert!(error.abs() < 0.0005, "{key} is {}, not {value}", answer[key]);
    }
}

#[test]
fn the_dissertations_example_has_its_printed_characteristics() {
    check("dissertation-example");
}

#[test]
fn negative_numbers_in_a_dax_are_clamped_with_a_warning() {
    check("dax-negative-runtime");
    let file = repository().join("tests/cases/dax-negative-runtime/w.xml");
    let stderr = dagfit().arg("inspect").arg(file).output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&stderr).contains("w.xml:3: 1 task has a negative runtime"));
}
