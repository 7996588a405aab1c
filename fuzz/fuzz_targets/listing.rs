//! Slurm's and HTCondor's listings of machines, and the site description made from them.

#![no_main]

use dagfit::site::Site;
use dagfit::source::Source;

/// These parsers belong to the command, which has no library to link.
#[expect(dead_code, reason = "nothing here asks a live system")]
#[path = "../../cli/src/site"]
mod site {
    pub mod classify;
    pub mod hostlist;
    pub mod htcondor;
    pub mod slurm;
}
#[path = "../../cli/src/tool.rs"]
mod tool;

libfuzzer_sys::fuzz_target!(init: dagfit_fuzz::confine(), |bytes: &[u8]| {
    let sources = dagfit_fuzz::sources(bytes);
    _ = Site::parse(&sources[0]).map(|site| site.speeds());
    for read in [site::slurm::read, site::htcondor::read] {
        if let Ok(Ok(text)) = read(&sources, &[]).map(|site| site.to_toml()) {
            _ = Site::parse(&Source::from_text("site.toml", text)).map(|site| site.speeds());
        }
    }
});
