//! Run logs of every kind, and the history snapshot.

#![no_main]

use std::path::Path;

use dagfit::history::Snapshot;
use dagfit::slurm::accounting::sacct;
use dagfit::source::Source;

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    dagfit::formats::log(Path::new("input"), bytes).into_iter().flatten().for_each(drop);
    let source = Source::from_bytes("input", bytes);
    _ = Snapshot::parse(&source);
    if sacct::is_listing(&source) && !dagfit_fuzz::has_large_count(bytes) {
        dagfit_fuzz::check(sacct::submission(&source));
    }
});
