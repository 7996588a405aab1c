//! Runtime tables.

#![no_main]

use dagfit::read::table;
use dagfit::source::Source;
use dagfit::workflow::{Builder, Vertex};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    let mut builder = Builder::new();
    for name in ["a", "b", "fit[0]", "fit[1]", "é_12"] {
        builder.add(name, Vertex::TASK).unwrap();
    }
    if let Ok(table) = table::read(&Source::from_bytes("input", bytes), &builder.build().unwrap()) {
        assert!(table.runtimes.iter().flatten().all(|time| time.0.is_finite() && time.0 >= 0.0));
    }
});
