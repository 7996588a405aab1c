//! `dagfit config htcondor`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dagfit::Policy;
use dagfit::source::Source;
use dagfit_condor::config::{self, Installation};

use super::{check, tools};
use crate::output::warn;

const DEFAULT_POLICY: &str = "/etc/dagfit/dagfit.toml";
const HOOK: &str = "libdagfit_condor.so";

#[derive(Debug, clap::Args)]
pub struct Config {
    /// The policy that the hook will read [default: the one configured now, or /etc/dagfit/dagfit.toml]
    #[arg(long, value_name = "FILE", env = "DAGFIT_POLICY")]
    policy: Option<PathBuf>,
}

impl Config {
    pub fn run(self) -> anyhow::Result<()> {
        let named = self.policy.is_some();
        let configured = || check::policy_path().unwrap_or(DEFAULT_POLICY.into());
        let path = std::path::absolute(self.policy.unwrap_or_else(configured))?;
        let policy = if named || path.exists() {
            // Not `Policy::open`: the file must not depend on whether dagfit is stopped just now.
            Policy::parse(&Source::open(&path)?)?
        } else {
            warn(format!("{} does not exist yet, so dagfit will only observe", path.display()));
            Policy::default()
        };
        let hook = installed_hook()?;
        if !hook.exists() {
            warn(format!("{} does not exist; `make install` puts it there", hook.display()));
        }
        let installation = Installation { hook, policy: path, version: check::version() };
        Ok(io::stdout().write_all(config::render(&installation, &policy, &members)?.as_bytes())?)
    }
}

/// The `DAGFIT_DIGEST` of a file printed now.
pub(super) fn digest(policy: &Policy) -> String {
    config::digest(policy, &members)
}

/// In `PREFIX/lib/dagfit`, or beside the command in a build folder.
fn installed_hook() -> io::Result<PathBuf> {
    let command = std::env::current_exe()?;
    let prefix = command.ancestors().nth(2).unwrap_or(Path::new("/"));
    let built = command.with_file_name(HOOK);
    Ok(if built.exists() { built } else { prefix.join("lib/dagfit").join(HOOK) })
}

/// The users who are listed in `group`, and those whose primary group it is.
fn members(group: &str) -> Vec<String> {
    let Ok(Some(group)) = nix::unistd::Group::from_name(group) else { return Vec::new() };
    let (gid, accounts) = (group.gid.to_string(), tools::run("getent", &["passwd"]));
    let primary = accounts.iter().flat_map(|all| all.lines()).filter_map(|account| {
        let mut fields = account.split(':');
        fields.next().filter(|_| fields.nth(2) == Some(&gid)).map(String::from)
    });
    primary.chain(group.mem).collect()
}
