//! The raw graph, beside `condor_dag_checker -NoJoinNodes`.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use dagfit::htcondor::dagman::{is_dag, read_dag_file};
use dagfit::source::Source;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64;

use crate::{ONE_JOB, folder_with, htcondor};

/// The checker's nodes and arcs; `None` if it finds fault with the file.
fn checked(path: &Path) -> Option<(u64, u64)> {
    let mut checker = htcondor("sid", "condor_dag_checker", path.parent().unwrap());
    let output =
        checker.args(["-NoJoinNodes", "-json"]).arg(path.file_name().unwrap()).output().unwrap();
    output.status.success().then(|| {
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        (report[0]["TotalNodes"].as_u64().unwrap(), report[0]["NumArcs"].as_u64().unwrap_or(0))
    })
}

fn counted(path: &Path) -> dagfit::Result<(u64, u64)> {
    let source = Source::open(path)?;
    assert!(is_dag(&source), "{path:?} is not recognised");
    let raw = read_dag_file(&source)?.raw.unwrap();
    Ok((raw.nodes, raw.edges))
}

/// Writes random DAG files in all the ways that the language allows.
struct Author {
    random: Pcg64,
    files: Vec<(String, String)>,
}

impl Author {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices.choose(&mut self.random).unwrap()
    }

    /// Returns the file's name.
    fn dag(&mut self, depth: u32) -> String {
        let names: Vec<String> = (0..self.random.random_range(1..14))
            .map(|number| format!("{}{number}", self.pick(&["n", "N", "fit_0.", "é-"])))
            .collect();
        let (mut commands, mut included) = (Vec::new(), String::new());
        let mut splices = HashMap::new();
        for name in &names {
            if depth < 2 && self.random.random_bool(0.15) {
                splices.insert(&**name, [false; 2]);
                commands.push(format!("SPLICE {name} {}", self.dag(depth + 1)));
            } else if self.random.random_bool(0.1) {
                writeln!(included, "JOB {name} t.sub").unwrap();
            } else {
                commands.extend([self.node(name), self.remark(name)]);
            }
        }
        for _ in 0..self.random.random_range(0..2 * names.len() - 1) {
            commands.extend(self.dependency(&names, &mut splices));
        }
        let file = format!("{}.dag", self.files.len());
        commands.push(format!("INCLUDE {file}.inc"));
        if depth == 0 {
            commands.push(
                self.pick(&["FINAL end t.sub", "SERVICE s t.sub", "PROVISIONER p t.sub"]).into(),
            );
        }
        commands.shuffle(&mut self.random);
        let text = commands.join("\n").replace('\n', self.pick(&["\n", "\r\n"]));
        self.files.extend([(format!("{file}.inc"), included), (file.clone(), text)]);
        file
    }

    fn node(&mut self, name: &str) -> String {
        let keyword = self.pick(&["JOB", "job", "  Job", "SUBDAG EXTERNAL"]);
        let inline = ["{\n executable = x\n job = y\n}", "@=end\nparent = z\n@end"];
        let body = match keyword.starts_with("SUBDAG") || self.random.random_bool(0.8) {
            true => self.pick(&["t.sub", "absent.sub", "\"a b.sub\""]),
            false => self.pick(&inline),
        };
        format!("{keyword} {name}\t{body}{}", self.pick(&["", "", " NOOP", " DONE", " DIR d done"]))
    }

    fn remark(&mut self, name: &str) -> String {
        let remarks = [
            "VARS @ a=\"x \\\" y\" b = 'z' +C=3",
            "RETRY @ 3 UNLESS-EXIT 2",
            "SCRIPT DEFER 1 10 PRE @ pre.sh $JOB \"",
            "PRIORITY @ -4",
            "CATEGORY @ big\nMAXJOBS big 2",
            "ABORT-DAG-ON @ 1 RETURN 2",
            "# JOB @ again",
            "// PARENT @ CHILD @",
            "",
        ];
        self.pick(&remarks).replace('@', name)
    }

    /// Parents come before their children, except now and then, which may close a cycle.
    ///
    /// A splice is a parent on one line at most, and likewise a child. Beyond that the checker's
    /// count depends on how an unstable sort happens to order the lines.
    fn dependency(
        &mut self,
        names: &[String],
        splices: &mut HashMap<&str, [bool; 2]>,
    ) -> Option<String> {
        let (mut early, mut late) = names.split_at(self.random.random_range(1..names.len()));
        if self.random.random_bool(0.01) {
            std::mem::swap(&mut early, &mut late);
        }
        let mut line = self.pick(&["PARENT", "parent", "WEAK PARENT"]).to_owned();
        for (side, (names, after)) in [(early, " Child"), (late, "")].into_iter().enumerate() {
            let start = line.len();
            for _ in 0..self.random.random_range(1..7) {
                let name = names.choose(&mut self.random).unwrap();
                let used = splices.get_mut(&**name);
                if !used.is_some_and(|used| std::mem::replace(&mut used[side], true)) {
                    line.extend([self.pick(&[" ", " ", "\t", " \\\n  ", "\\\n# between\n"]), name]);
                }
            }
            if line.len() == start {
                return None;
            }
            line += after;
        }
        Some(line)
    }
}

#[test]
fn random_files_count_as_the_checker_counts_them() {
    let (mut accepted, mut refused) = (0, 0);
    for seed in 0..200 {
        let mut author = Author { random: Pcg64::seed_from_u64(seed), files: Vec::new() };
        let file = author.dag(0);
        let files = author.files.iter().map(|(name, text)| (&**name, &**text));
        let folder = folder_with(&files.chain([("t.sub", ONE_JOB)]).collect::<Vec<_>>());
        let path = folder.path().join(file);
        match (checked(&path), counted(&path)) {
            (Some(theirs), Ok(ours)) if theirs == ours => accepted += 1,
            (None, Err(_)) => refused += 1,
            (theirs, ours) => panic!("seed {seed}: {theirs:?} but {ours:?} in {:?}", folder.keep()),
        }
    }
    assert!(accepted >= 150 && refused >= 3, "{accepted} accepted and {refused} refused");
}

#[test]
#[ignore = "needs $DAGFIT_CORPUS"]
fn the_corpus_counts_as_the_checker_counts_it() {
    let corpus = std::env::var_os("DAGFIT_CORPUS").expect("DAGFIT_CORPUS names the corpus folder");
    let mut paths = vec![PathBuf::from(corpus).join("dagman")];
    let (mut equal, mut different) = (0, Vec::new());
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|found| found == "dag" || found == "submit")
            && let Some(theirs) = checked(&path)
        {
            match counted(&path) {
                Ok(ours) if ours == theirs => equal += 1,
                ours => different.push(format!("{path:?}: {theirs:?} but {ours:?}")),
            }
        }
    }
    println!("{equal} DAG files count the same");
    assert!(equal > 0 && different.is_empty(), "{different:#?}");
}

#[test]
fn the_edges_that_the_checker_misses_are_not_counted() {
    let dag = "SPLICE S s.dag\nSPLICE T s.dag\nCONNECT S T\nJOB x t\nJOB y t\nJOB z t\n\
               PARENT T CHILD x\nPARENT T CHILD y z";
    let folder = folder_with(&[("w.dag", dag), ("s.dag", "JOB a t\nPIN_IN a 1\nPIN_OUT a 1")]);
    let path = folder.path().join("w.dag");
    assert_eq!((checked(&path), counted(&path)), (Some((5, 1)), Ok((5, 1))));
}
