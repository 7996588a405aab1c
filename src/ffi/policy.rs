//! The policy handle.

use std::ffi::c_char;

use super::error::{dagfit_error, dagfit_result, guard};
use super::{free, path_from};
use crate::Policy;

/// An admin's policy. Several threads may plan with one at the same time.
pub struct dagfit_policy(pub(super) Policy);

/// Reads the policy file at `path`. A NULL path gives every key its default.
///
/// On success `*out` is to be freed with `dagfit_policy_free`. On failure `*error`, unless `error`
/// is NULL, is to be freed with `dagfit_error_free`.
///
/// # Safety
/// `path` is NULL or a C string. `out` and `error` are each NULL or valid for a write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagfit_policy_open(
    path: *const c_char,
    out: *mut *mut dagfit_policy,
    error: *mut *mut dagfit_error,
) -> dagfit_result {
    // SAFETY: the caller vouches for the string.
    let path = unsafe { path_from(path) };
    let open = || Ok(dagfit_policy(path.map(Policy::open).transpose()?.unwrap_or_default()));
    // SAFETY: the caller vouches for both outputs.
    unsafe { guard(out, error, open) }
}

/// Frees a policy. Decisions made under it stay valid.
///
/// # Safety
/// `policy` is NULL, or a policy that has not been freed and that no thread is using.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagfit_policy_free(policy: *mut dagfit_policy) {
    // SAFETY: as this function's own contract.
    unsafe { free(policy) }
}
