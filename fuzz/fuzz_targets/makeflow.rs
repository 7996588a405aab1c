//! Makeflow files, with their logs.

#![no_main]

use dagfit::read::makeflow::{self, Run};
use dagfit_fuzz::{FOLDER, check, unpack};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    check(makeflow::read(&unpack(bytes), &Run { directory: FOLDER.into(), ..Run::default() }));
});
