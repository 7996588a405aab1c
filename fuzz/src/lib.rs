//! What the fuzz targets share.
//!
//! An input is a *bundle*: the file under test, and after it any files that it may name, each
//! headed by a line `=== NAME`.

use std::fs;
use std::path::Path;

use dagfit::Result;
use dagfit::read::Submission;
use dagfit::source::Source;
use dagfit::workflow::Characteristics;
use nix::sched::{CloneFlags, unshare};
use nix::unistd::{chroot, geteuid};

/// Where a bundle is unpacked, inside the scratch folder.
pub const FOLDER: &str = "/files";

/// Makes the working directory the root of the file system, so that no path in an input can lead
/// out of it.
///
/// # Panics
/// Unless `fuzz/run.sh` has made that directory.
pub fn confine() {
    assert!(Path::new("is-scratch").exists(), "start the targets with fuzz/run.sh");
    if !geteuid().is_root() {
        unshare(CloneFlags::CLONE_NEWUSER).expect("chroot needs root or a user namespace");
    }
    chroot(".").expect("the scratch folder becomes the root");
}

/// The files of a bundle. The first is called `input`.
pub fn sources(bundle: &[u8]) -> Vec<Source> {
    let whole = Source::from_bytes("", bundle);
    let mut parts = whole.text().split("\n=== ");
    let first = ("input", parts.next().unwrap_or_default());
    let is_plain = |name: &str| !name.contains(['/', '\0']) && !matches!(name, "" | "." | "..");
    let others = parts.filter_map(|part| part.split_once('\n')).filter(|(name, _)| is_plain(name));
    let source = |(name, text)| Source::from_text(Path::new(FOLDER).join(name), text);
    [first].into_iter().chain(others).map(source).collect()
}

/// Writes a bundle's other files in place of the last bundle's, and gives its first.
pub fn unpack(bundle: &[u8]) -> Source {
    for entry in fs::read_dir(FOLDER).expect("the scratch folder is set up").flatten() {
        fs::remove_file(entry.path()).expect("a reader changes no file");
    }
    let mut sources = sources(bundle);
    for source in &sources[1..] {
        // The name may be too long for a file.
        _ = fs::write(source.path(), source.text());
    }
    sources.swap_remove(0)
}

/// Whether the input has a number that could be a valid count of 10,000 tasks or more. Building
/// those takes the fuzzer's time and shows nothing new. Longer numbers are over the limit.
pub fn has_large_count(bundle: &[u8]) -> bool {
    bundle.split(|byte| !byte.is_ascii_digit()).any(|digits| (5..=7).contains(&digits.len()))
}

/// What every reader owes its callers, whatever the input.
pub fn check(read: Result<impl Into<Submission>>) {
    let submission = match read {
        Ok(submission) => submission.into(),
        Err(error) => return assert!(!error.cause().is_empty() && error.line() != Some(0)),
    };
    let Some(workflow) = submission.workflow else { return };
    for runtime in workflow.vertices().iter().filter_map(|vertex| vertex.runtime) {
        assert!(runtime.0.is_finite() && runtime.0 >= 0.0, "a runtime of {runtime:?}");
    }
    for task in workflow.tasks() {
        assert!(workflow.vertex(task).demand.cores.0 > 0, "a task of no cores");
        assert_eq!(workflow.find(workflow.name(task)), Some(task));
    }
    assert_eq!(Characteristics::of(&workflow).tasks, workflow.task_count() as u64);
}
