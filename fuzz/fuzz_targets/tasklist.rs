//! Lists of commands, with disBatch's directives.

#![no_main]

use dagfit::source::Source;
use dagfit_fuzz::{check, has_large_count};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    if !has_large_count(bytes) {
        check(dagfit::read::tasklist::read(&Source::from_bytes("input", bytes)));
    }
});
