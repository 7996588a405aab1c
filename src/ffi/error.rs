//! Result codes, error handles, and the one panic guard.

use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::{c_string, free};

/// How a call ended. The numbers never change; later releases may add more.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum dagfit_result {
    DAGFIT_OK = 0,
    /// A required pointer was NULL, or a flag is not known.
    DAGFIT_BAD_ARGUMENT = 1,
    /// A file is missing or not valid.
    DAGFIT_BAD_INPUT = 2,
    /// A bug in dagfit. The handles stay usable.
    DAGFIT_INTERNAL_ERROR = 3,
}

/// Why a call failed.
pub struct dagfit_error {
    message: CString,
    line: u32,
    result: dagfit_result,
}

impl dagfit_error {
    pub(super) fn bad_argument(message: &str) -> Self {
        Self { message: c_string(message), line: 0, result: dagfit_result::DAGFIT_BAD_ARGUMENT }
    }
}

impl From<crate::Error> for dagfit_error {
    fn from(error: crate::Error) -> Self {
        let line = error.line().unwrap_or(0);
        Self { message: c_string(error), line, result: dagfit_result::DAGFIT_BAD_INPUT }
    }
}

/// Runs `make`, and hands its result to C through `out` or its failure through `error`.
///
/// # Safety
/// `out` and `error` are each NULL or valid for a write.
pub(super) unsafe fn guard<T>(
    out: *mut *mut T,
    error: *mut *mut dagfit_error,
    make: impl FnOnce() -> Result<T, dagfit_error>,
) -> dagfit_result {
    let made = match out.is_null() {
        true => Err(dagfit_error::bad_argument("the output pointer is NULL")),
        false => catch_unwind(AssertUnwindSafe(make)).unwrap_or_else(|panic| {
            let message = c_string(crate::sandbox::panic_text(&*panic));
            Err(dagfit_error { message, line: 0, result: dagfit_result::DAGFIT_INTERNAL_ERROR })
        }),
    };
    match made {
        Ok(value) => {
            // SAFETY: `out` is not NULL here, so the caller vouches for it.
            unsafe { out.write(Box::into_raw(Box::new(value))) };
            dagfit_result::DAGFIT_OK
        }
        Err(failure) => {
            let result = failure.result;
            if !error.is_null() {
                // SAFETY: the caller vouches for a pointer that is not NULL.
                unsafe { error.write(Box::into_raw(Box::new(failure))) };
            }
            result
        }
    }
}

/// "FILE:LINE: CAUSE". The string lives as long as `error`. NULL gives NULL.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_error_message(error: Option<&dagfit_error>) -> *const c_char {
    error.map_or(std::ptr::null(), |error| error.message.as_ptr())
}

/// The line at fault, counted from 1, or 0 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_error_line(error: Option<&dagfit_error>) -> u32 {
    error.map_or(0, |error| error.line)
}

/// Frees an error.
///
/// # Safety
/// `error` is NULL, or an error that has not been freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dagfit_error_free(error: *mut dagfit_error) {
    // SAFETY: as this function's own contract.
    unsafe { free(error) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_leaves_the_output_alone() {
        let (mut out, mut error) = (std::ptr::null_mut::<u8>(), std::ptr::null_mut());
        // SAFETY: both pointers are to locals, and the error is freed once.
        let (result, error) =
            unsafe { (guard(&mut out, &mut error, || panic!("bug")), Box::from_raw(error)) };
        assert_eq!((result, &*error.message), (dagfit_result::DAGFIT_INTERNAL_ERROR, c"bug"));
        assert!(out.is_null());
    }
}
