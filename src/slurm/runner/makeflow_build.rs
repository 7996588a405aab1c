//! Which build of Makeflow a script starts, since each takes waiting rules in an order of its own.
//!
//! The program is only read. `docs/programmers/design.md` lists the orders that were measured.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::CallSite;
use crate::simulate::Turn;
use crate::source::read_regular_file;

/// The builds known here have up to 10 MB.
const MAX_PROGRAM_BYTES: u64 = 32 << 20;

/// The orders in which `program` may start its rules.
pub(super) fn turns(here: &CallSite, program: &str) -> &'static [Turn] {
    let is_small = |path: &PathBuf| path.metadata().is_ok_and(|f| f.len() <= MAX_PROGRAM_BYTES);
    let bytes = locate(here, program).filter(is_small).and_then(|at| read_regular_file(&at).ok());
    let bytes = bytes.unwrap_or_default();
    let has = |text: &str| memchr::memmem::find(&bytes, text.as_bytes()).is_some();
    // Every snapshot calls itself 8.0.0. Debian's is from before TaskVine.
    if has("8.0.0 DEVELOPMENT\0") && !has("taskvine") {
        Turn::STACK
    } else if has("7.16.4 FINAL\0") {
        &[Turn::FromTheEnd]
    } else {
        Turn::UNKNOWN
    }
}

/// The file that the shell would run, if that is sure before the job starts.
fn locate(here: &CallSite, program: &str) -> Option<PathBuf> {
    if program.contains('/') {
        return here.resolve(program);
    }
    let is_program = |path: &Path| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    // A folder that the script adds may exist on the nodes alone, and hold another build.
    let known = |folder: &str| {
        let is_inherited = || here.inherited_path.split(':').any(|own| own == folder);
        here.resolve(folder).filter(|found| found.is_dir() || is_inherited())
    };
    let folders = here.variable("PATH")?.split(':').map_while(known);
    folders.map(|folder| folder.join(program)).find(|path| is_program(path))
}
