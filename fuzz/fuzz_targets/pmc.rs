//! pegasus-mpi-cluster's files, with their rescue files.

#![no_main]

use dagfit::read::pmc::{self, Run};
use dagfit_fuzz::{check, unpack};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    check(pmc::read(&unpack(bytes), &Run::default()));
});
