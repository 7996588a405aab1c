//! Whose history a record goes into.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

pub use dagfit::policy::user_name as name;
use nix::unistd::{User, geteuid};

pub fn uid(name: &str) -> Option<u32> {
    User::from_name(name).ok().flatten().map(|user| user.uid.as_raw()).or(name.parse().ok())
}

pub fn own_uid() -> u32 {
    geteuid().as_raw()
}

/// For whom a log may speak.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Voice {
    /// For each user that it names, and for this one where it names none.
    Anyone { otherwise: String },
    /// For this user alone, who may have written anything into it.
    Only(String),
    /// For this user, whomever it names.
    Always(String),
}

impl Voice {
    /// What the batch system itself answers, and a trace.
    pub fn trusted() -> Self {
        Self::Anyone { otherwise: name(own_uid()) }
    }

    /// Only root publishes to other users, so only root must doubt a file.
    pub fn of_file(file: &Metadata, trusted_accounts: &[String]) -> Result<Self, &'static str> {
        if own_uid() != 0 {
            return Ok(Self::trusted());
        }
        if file.mode() & 0o002 != 0 {
            return Err("anyone may write to it; to learn it all the same, give --user");
        }
        let author = name(file.uid());
        let is_trusted = file.uid() == 0 || trusted_accounts.contains(&author);
        Ok(if is_trusted { Self::trusted() } else { Self::Only(author) })
    }

    /// `None` for a record that must not be believed.
    pub fn owner<'a>(&'a self, named: Option<&'a str>) -> Option<&'a str> {
        match self {
            Self::Anyone { otherwise } => named.or(Some(otherwise)),
            Self::Only(author) => named.is_none_or(|named| named == author).then_some(author),
            Self::Always(user) => Some(user),
        }
    }
}
