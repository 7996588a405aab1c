//! Who a job belongs to, and where it goes if it does not say.

#![allow(unsafe_code)]

use std::collections::BTreeMap;
use std::ffi::{CString, c_char};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant};

use dagfit::Policy;
use dagfit::policy::{Requester, Rule};
use dagfit::slurm::request::SlurmRequest;
use dagfit_slurm_sys as sys;
use dagfit_slurm_sys::accounting::{default_account, default_qos};
use nix::unistd::{Gid, Group, User, getgrouplist};

use crate::job::Job;

/// How long a user's name and groups are remembered. Each look-up may cross the network.
const REMEMBER_FOR: Duration = Duration::from_secs(300);

/// The owner of `job`, with the partition, account and QOS that it gets if it names none.
pub fn requester(
    policy: &Policy,
    job: &Job<'_>,
    request: &SlurmRequest,
    qos_matters: bool,
) -> Requester {
    let mut who = user(policy, job.user_id);
    who.partitions.extend(default_partition());
    // These look-ups walk lists as long as the site has users, so only those who need them pay.
    let asks = |rule: &Rule| !rule.accounts.is_empty() || !rule.qos.is_empty();
    if job.is_native && (qos_matters || policy.keys().rules.iter().any(asks)) {
        who.account = request.account.clone().or_else(|| default_account(job.user_id));
        let partition = request.partitions.first().or(who.partitions.first()).map(String::as_str);
        let account = who.account.as_deref().filter(|_| request.qos.is_none());
        who.qos = account.and_then(|account| default_qos(job.user_id, account, partition));
    }
    who
}

pub fn user(policy: &Policy, uid: u32) -> Requester {
    static KNOWN: Mutex<BTreeMap<(u32, bool), (Instant, Requester)>> = Mutex::new(BTreeMap::new());
    let known = || KNOWN.lock().unwrap_or_else(PoisonError::into_inner);

    let with_groups = policy.keys().rules.iter().any(|rule| !rule.groups.is_empty());
    if let Some((since, who)) = known().get(&(uid, with_groups))
        && since.elapsed() < REMEMBER_FOR
    {
        return who.clone();
    }
    let Some(who) = look_up(uid, with_groups) else {
        return Requester { user: uid.to_string(), ..Requester::default() };
    };
    known().insert((uid, with_groups), (Instant::now(), who.clone()));
    who
}

fn look_up(uid: u32, with_groups: bool) -> Option<Requester> {
    let user = User::from_uid(uid.into()).ok()??;
    let gids = match with_groups {
        true => getgrouplist(&CString::new(user.name.as_str()).ok()?, user.gid).ok()?,
        false => Vec::new(),
    };
    let name = |gid: Gid| Group::from_gid(gid).ok().flatten().map_or(gid.to_string(), |g| g.name);
    let groups = gids.into_iter().map(name).collect();
    Some(Requester { user: user.name, groups, ..Requester::default() })
}

/// Whether `uid` is root or Slurm's own user.
pub fn is_admin(uid: u32) -> bool {
    uid == 0 || uid == nix::unistd::geteuid().as_raw()
}

/// The partition of a job that names none. The descriptor does not hold it yet.
fn default_partition() -> Option<String> {
    static NAME: LazyLock<Option<usize>> = LazyLock::new(|| {
        sys::symbol(c"default_part_name").map(|address| address.as_ptr().expose_provenance())
    });
    let name = std::ptr::with_exposed_provenance::<*mut c_char>((*NAME)?);
    // SAFETY: the variable is a string or null, and job_submit holds the partitions' read lock.
    Some(String::from_utf8_lossy(unsafe { sys::memory::bytes(&*name) }?).into_owned())
}
