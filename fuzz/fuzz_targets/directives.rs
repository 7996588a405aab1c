//! What fits on a line: `#DAGFIT`, quantities, array indices and `--require`.

#![no_main]

use dagfit::policy::Directives;
use dagfit::slurm::request::Array;
use dagfit::spec::Requirement;
use dagfit::units::{Bandwidth, Bytes, Fraction, Seconds};

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    let line = String::from_utf8_lossy(bytes);
    _ = Directives::default().read_line(&line);
    if let Ok(seconds) = line.parse::<Seconds>() {
        assert!(seconds.0.is_finite() && seconds.0 >= 0.0 && !seconds.to_string().is_empty());
    }
    _ = line.parse::<Bytes>().map(|size| size.to_string());
    _ = line.parse::<Bandwidth>().map(|speed| assert!(speed.0 > 0.0));
    _ = line.parse::<Fraction>().map(|share| share.to_string());
    _ = line.parse::<Array>().map(|array| array.count());
    if let Ok(requirement) = line.parse::<Requirement>() {
        assert_eq!(requirement.to_string().parse(), Ok(requirement));
    }
});
