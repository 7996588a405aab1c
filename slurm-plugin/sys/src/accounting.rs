//! slurmctld's copy of the accounting database, through the calls that job_submit/lua uses.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ptr::null_mut;

use crate::memory::bytes;
use crate::{slurmdb_assoc_rec_t, slurmdb_qos_rec_t, slurmdb_user_rec_t};

/// The account that `uid` gets without `--account`.
pub fn default_account(uid: u32) -> Option<String> {
    let mut user = slurmdb_user_rec_t { uid, ..Default::default() };
    // SAFETY: the function takes this record, and leaves in it a string that slurmctld keeps.
    unsafe {
        fill_in(c"assoc_mgr_fill_in_user", &mut user)?;
        Some(String::from_utf8_lossy(bytes(&user.default_acct)?).into_owned())
    }
}

/// The QOS that `uid` gets without `--qos`, if the association has a default.
pub fn default_qos(uid: u32, account: &str, partition: Option<&str>) -> Option<String> {
    let (account, partition) = (CString::new(account).ok()?, partition.map(CString::new));
    let partition = partition.transpose().ok()?;
    let mut association = slurmdb_assoc_rec_t {
        uid,
        acct: account.as_ptr().cast_mut(),
        partition: partition.as_ref().map_or(null_mut(), |name| name.as_ptr().cast_mut()),
        ..Default::default()
    };
    // SAFETY: each function takes that record, only reads the strings given, and leaves in it
    // strings that slurmctld keeps.
    unsafe {
        fill_in(c"assoc_mgr_fill_in_assoc", &mut association)?;
        let id = Some(association.def_qos_id).filter(|&id| id != 0)?;
        let mut qos = slurmdb_qos_rec_t { id, ..Default::default() };
        fill_in(c"assoc_mgr_fill_in_qos", &mut qos)?;
        Some(String::from_utf8_lossy(bytes(&qos.name)?).into_owned())
    }
}

/// Completes `record` from memory. Without accounting it stays as it is.
///
/// # Safety
/// `function` is the `assoc_mgr_fill_in_` function for `T`, in the Slurm whose headers gave `T`.
unsafe fn fill_in<T>(function: &CStr, record: &mut T) -> Option<()> {
    /// A connection, the record, what to enforce, a place for the original, whether locks are held.
    type FillIn<T> = unsafe extern "C" fn(*mut c_void, *mut T, c_int, *mut *mut T, bool) -> c_int;
    let function = crate::symbol(function)?.as_ptr();
    // SAFETY: as the caller promises. With nothing to enforce, the connection is not used.
    let status = unsafe {
        std::mem::transmute::<*mut c_void, FillIn<T>>(function)(
            null_mut(),
            record,
            0,
            null_mut(),
            false,
        )
    };
    (status == 0).then_some(())
}
