//! Batch scripts, with the files that their runners read.

#![no_main]

use dagfit::slurm::script::Invocation;
use dagfit_fuzz::{check, has_large_count, unpack};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    if !has_large_count(bytes) {
        check(dagfit::formats::batch_script(&unpack(bytes), &Invocation::default()).map(|job| job.submission));
    }
});
