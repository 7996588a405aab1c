//! DAG files, with their submit files, splices, sub-DAGs and rescue files.

#![no_main]

use dagfit::htcondor::dagman;
use dagfit::read::Format;
use dagfit_fuzz::{check, has_large_count, sources};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    if !has_large_count(bytes) {
        check(dagman::read_in_memory(&sources(bytes), Format::Dagman).map(|job| job.submission));
    }
});
