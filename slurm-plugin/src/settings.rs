//! The policy and the site description, read again whenever their files change.
//!
//! New settings are parsed whole and then swapped in, so a broken edit keeps the last good ones.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use dagfit::Policy;
use dagfit::policy::Mode;
use dagfit::site::Site;

pub struct Settings {
    pub policy: Policy,
    pub site: Site,
    pub audit_dir: PathBuf,
}

/// The settings in force. `None` while dagfit is off, or has never had a good policy.
pub fn current() -> Option<Arc<Settings>> {
    static WATCH: LazyLock<Mutex<Watch>> =
        LazyLock::new(|| Mutex::new(Watch::new(dagfit::policy::slurm::policy_path())));
    WATCH.lock().unwrap_or_else(PoisonError::into_inner).current()
}

/// What tells one state of a file from the next. `None` if there is no such file.
type Stamp = Option<(u64, u64, i64, i64)>;

fn stamp(path: &Path) -> Stamp {
    fs::metadata(path).ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

struct Watch {
    policy_file: PathBuf,
    stop_file: PathBuf,
    /// The files of the last attempt, as they were just before it.
    seen: Vec<(PathBuf, Stamp)>,
    good: Option<Arc<Settings>>,
}

impl Watch {
    fn new(policy_file: PathBuf) -> Self {
        let stop_file = Policy::stop_file(&policy_file);
        Self { policy_file, stop_file, seen: Vec::new(), good: None }
    }

    fn current(&mut self) -> Option<Arc<Settings>> {
        if self.stop_file.exists() {
            return None;
        }
        if self.seen.is_empty() || self.seen.iter().any(|(path, seen)| stamp(path) != *seen) {
            self.reload();
        }
        self.good.clone().filter(|settings| settings.policy.keys().mode != Mode::Off)
    }

    fn reload(&mut self) {
        self.seen.clear();
        match self.read() {
            Ok(settings) => {
                let mode = format!("{:?}", settings.policy.keys().mode).to_lowercase();
                match settings.policy.path() {
                    Some(path) => log::info!("read {}; the mode is {mode}", path.display()),
                    None => log::info!("no {}; the mode is {mode}", self.policy_file.display()),
                }
                self.good = Some(Arc::new(settings));
            }
            Err(error) if self.good.is_some() => {
                log::error!("{error}; keeping the last good policy")
            }
            Err(error) => log::error!("{error}; changing no job until this is mended"),
        }
    }

    fn read(&mut self) -> dagfit::Result<Settings> {
        let policy = match self.note(self.policy_file.clone()) {
            Some(_) => Policy::open(&self.policy_file)?,
            None => Policy::default(),
        };
        // The policy may have been read just as `dagfit off` ran, and so hold the stop.
        if policy.keys().mode == Mode::Off {
            self.seen.push((self.stop_file.clone(), stamp(&self.stop_file)));
        }
        if let Some(site_file) = &policy.keys().site_file {
            self.note(policy.resolve(site_file));
        }
        Ok(Settings { site: policy.site()?, audit_dir: policy.audit_dir(), policy })
    }

    fn note(&mut self, path: PathBuf) -> Stamp {
        let now = stamp(&path);
        self.seen.push((path, now));
        now
    }
}
