//! Public workflow files, against the counts in their manifest.

use std::path::PathBuf;

use dagfit::read::{Format, Submission};

const FOLDERS: [&str; 4] = ["wfformat/", "dax/", "pmc/", "dot/"];

#[test]
#[ignore = "needs a corpus: set DAGFIT_CORPUS to the folder that holds MANIFEST.tsv"]
fn every_workflow_in_the_corpus_has_the_manifests_counts() {
    let corpus = PathBuf::from(std::env::var_os("DAGFIT_CORPUS").expect("DAGFIT_CORPUS is set"));
    let manifest = std::fs::read_to_string(corpus.join("MANIFEST.tsv")).unwrap();
    let mut checked = 0;
    for row in manifest.lines().filter(|row| FOLDERS.iter().any(|folder| row.starts_with(folder))) {
        let [file, .., tasks, edges, notes] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("a short row: {row}");
        };
        if file.ends_with(".rescue") {
            continue;
        }
        match dagfit::formats::submission(corpus.join(file)) {
            Ok(submission) => check(file, &submission, [tasks, edges], notes),
            Err(error) => {
                assert!(file.contains("cycle") && error.cause().contains("cycle"), "{error}")
            }
        }
        checked += 1;
    }
    assert!(checked > 0);
    println!("{checked} files agree");
}

fn check(file: &str, submission: &Submission, counts: [&str; 2], notes: &str) {
    assert_eq!(submission.format == Format::Pmc, file.starts_with("pmc/"), "{file}");
    let workflow = submission.workflow.as_ref().unwrap();
    if !counts[0].is_empty() {
        let found = [workflow.task_count(), workflow.stored_edges()].map(|count| count.to_string());
        assert_eq!(found, counts, "{file}");
    }
    let work = notes.split_once("work=").and_then(|(_, rest)| rest.split_once('s'));
    if let Some((work, _)) = work.filter(|_| !notes.contains("NEGATIVE")) {
        let sum: f64 = workflow.vertices().iter().map(|task| task.runtime.unwrap().0).sum();
        assert_eq!(format!("{sum:.0}"), work, "{file}");
    }
    let warned = |flaw| submission.warnings.iter().any(|warning| warning.cause().contains(flaw));
    assert_eq!(warned("negative runtime"), notes.contains("NEGATIVE runtimes"), "{file}");
    assert!(warned("no runtime") || !notes.contains("no runtime"), "{file}");
}
