//! WfFormat of every version.

#![no_main]

use dagfit::formats::read_as;
use dagfit::read::Format;
use dagfit::source::Source;

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    dagfit_fuzz::check(read_as(Format::Wfformat, &Source::from_bytes("input", bytes)));
});
