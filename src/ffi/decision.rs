//! Planning, and the decision handle.

use std::ffi::{CString, c_char};

use super::error::{dagfit_error, dagfit_result, guard};
use super::policy::dagfit_policy;
use super::{c_string, free, path_from};
use crate::{Action, Decision, Planner};

/// A flag of `dagfit_plan`: unlimited identical hosts, any order, and no delays.
pub const DAGFIT_PLAN_IDEAL: u32 = 1;

/// What enforce mode does with a request.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum dagfit_action {
    DAGFIT_LEAVE = 0,
    DAGFIT_REWRITE = 1,
}

/// What a workflow should ask for, and why.
pub struct dagfit_decision {
    decision: Decision,
    reason: CString,
    json: CString,
}

/// Plans the workflow file or batch script at `path`, in this process and with its rights.
/// `flags` is 0 or `DAGFIT_PLAN_IDEAL`. A decision to leave the request is a success.
///
/// On success `*out` is to be freed with `dagfit_decision_free`. On failure `*error`, unless
/// `error` is NULL, is to be freed with `dagfit_error_free`.
///
/// # Safety
/// `path` is NULL or a C string. `out` and `error` are each NULL or valid for a write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagfit_plan(
    policy: Option<&dagfit_policy>,
    path: *const c_char,
    flags: u32,
    out: *mut *mut dagfit_decision,
    error: *mut *mut dagfit_error,
) -> dagfit_result {
    // SAFETY: the caller vouches for the string.
    let path = unsafe { path_from(path) };
    let plan = || {
        let policy = policy.ok_or_else(|| dagfit_error::bad_argument("the policy is NULL"))?;
        let path = path.ok_or_else(|| dagfit_error::bad_argument("the path is NULL"))?;
        if flags & !DAGFIT_PLAN_IDEAL != 0 {
            return Err(dagfit_error::bad_argument("a flag is not known"));
        }
        let decision = Planner::new(policy.0.clone())?.ideal(flags != 0).plan(path)?;
        let json = serde_json::to_string(&decision).expect("a decision has only text for keys");
        Ok(dagfit_decision { reason: c_string(&decision.reason), json: c_string(json), decision })
    };
    // SAFETY: the caller vouches for both outputs.
    unsafe { guard(out, error, plan) }
}

/// What enforce mode does. NULL gives `DAGFIT_LEAVE`.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_decision_action(decision: Option<&dagfit_decision>) -> dagfit_action {
    match decision.map(|handle| handle.decision.action) {
        Some(Action::Rewrite) => dagfit_action::DAGFIT_REWRITE,
        Some(Action::Leave) | None => dagfit_action::DAGFIT_LEAVE,
    }
}

/// The recommended count, also when leaving. 0 if the tasks cannot be counted.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_decision_slots(decision: Option<&dagfit_decision>) -> u32 {
    decision.and_then(|handle| handle.decision.slots).map_or(0, |slots| slots.0)
}

/// The count that the user would get without dagfit. 0 if it is not known.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_decision_baseline_slots(decision: Option<&dagfit_decision>) -> u32 {
    decision.and_then(|handle| handle.decision.baseline_slots).map_or(0, |slots| slots.0)
}

/// The expected time with the recommended count. -1 if the runtimes are not known.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_decision_predicted_seconds(decision: Option<&dagfit_decision>) -> f64 {
    decision.and_then(|handle| handle.decision.predicted_seconds).map_or(-1.0, |time| time.0)
}

/// The expected time without dagfit. -1 if the runtimes are not known.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_decision_baseline_seconds(decision: Option<&dagfit_decision>) -> f64 {
    decision.and_then(|handle| handle.decision.baseline_seconds).map_or(-1.0, |time| time.0)
}

/// A sentence for a person, in UTF-8. The string lives as long as `decision`. NULL gives NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_decision_reason(decision: Option<&dagfit_decision>) -> *const c_char {
    decision.map_or(std::ptr::null(), |handle| handle.reason.as_ptr())
}

/// The whole decision, with the keys of `dagfit plan --json`. The string lives as long as
/// `decision`. NULL gives NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_decision_json(decision: Option<&dagfit_decision>) -> *const c_char {
    decision.map_or(std::ptr::null(), |handle| handle.json.as_ptr())
}

/// Frees a decision and its strings.
///
/// # Safety
/// `decision` is NULL, or a decision that has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagfit_decision_free(decision: *mut dagfit_decision) {
    // SAFETY: as this function's own contract.
    unsafe { free(decision) }
}
