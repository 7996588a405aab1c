//! Batch scripts, with the files that their runners read.

#![no_main]

use dagfit::read::script::{self, Invocation};
use dagfit_fuzz::{check, has_large_count, unpack};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    if !has_large_count(bytes) {
        check(script::read(&unpack(bytes), &Invocation::default()));
    }
});
