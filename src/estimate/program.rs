//! Whether a past task ran the same program as one of today's.
//!
//! Names such as `run.sh` and `job7` recur in unrelated projects. So a run of another workflow
//! counts only if its program is the same file.

use std::path::{Component, Path, PathBuf};

use super::matching::Past;
use crate::read::command::{base_name, is_interpreter};

/// Either of `today` and `then` may be a path, a bare name, or empty where the file does not say.
pub(crate) fn is_same(today: &str, then: &str, past: &Past) -> bool {
    let is_named = !today.is_empty() && !then.is_empty();
    if is_named && base_name(today) != base_name(then) {
        return false;
    }
    let folder = Path::new(&past.run.workflow).parent().filter(|folder| folder.is_absolute());
    match folder.filter(|_| !past.is_same_workflow && !past.folders_today.is_empty()) {
        Some(_) if !is_named || runs_anything(today) || runs_anything(then) => false,
        Some(folder) => {
            let file = located(folder, then);
            past.folders_today.iter().any(|folder| located(folder, today) == file)
        }
        // A trace comes from elsewhere, so only the names can be compared.
        None if today.starts_with('/') && then.starts_with('/') => {
            located(Path::new(""), today) == located(Path::new(""), then)
        }
        None => true,
    }
}

/// The work of `python3`, `env` or `apptainer` is in their arguments.
fn runs_anything(program: &str) -> bool {
    is_interpreter(base_name(program))
        || ["/bin/", "/usr/bin/"].iter().any(|p| program.starts_with(p))
}

/// The file may be gone, so links are not followed.
fn located(folder: &Path, program: &str) -> PathBuf {
    let mut path = PathBuf::new();
    for part in folder.join(program).components() {
        match part {
            Component::ParentDir => _ = path.pop(),
            part => path.push(part),
        }
    }
    path
}
