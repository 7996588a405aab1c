//! Slurm's and HTCondor's listings of machines, and the site description made from them.

#![no_main]

use dagfit::site::Site;
use dagfit::source::Source;

/// These parsers belong to the command, which has no library to link.
#[expect(dead_code, reason = "nothing here asks a live system")]
#[path = "../../cli/src/batch"]
mod batch {
    pub mod classify;
    pub mod hostlist;
    pub mod tool;
}

#[expect(dead_code, reason = "nothing here asks a live system")]
#[path = "../../cli/src/htcondor/discovery.rs"]
mod htcondor;

#[expect(dead_code, reason = "nothing here asks a live system")]
#[path = "../../cli/src/slurm/discovery/mod.rs"]
mod slurm;

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    let sources = dagfit_fuzz::sources(bytes);
    _ = Site::parse(&sources[0]).map(|site| site.speeds());
    for read in [slurm::read, htcondor::read] {
        if let Ok(Ok(text)) = read(&sources, &[]).map(|site| site.to_toml()) {
            _ = Site::parse(&Source::from_text("site.toml", text)).map(|site| site.speeds());
        }
    }
});
