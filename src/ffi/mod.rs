//! The C ABI. `include/dagfit.h` is generated from this module by `make header`.
//!
//! Handles are opaque, and each has one `_free`. NULL is accepted everywhere. An output is written
//! only on success, and no panic leaves a function.

// Only C calls these, and cbindgen declares only what is `pub`.
#![allow(unreachable_pub)]
#![allow(unsafe_code, non_camel_case_types)]

mod decision;
mod error;
mod policy;

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The library's version, such as "0.1.0". The string is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn dagfit_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// # Safety
/// `text` is NULL or a C string that outlives the result.
unsafe fn path_from<'a>(text: *const c_char) -> Option<&'a Path> {
    // SAFETY: the caller vouches for a pointer that is not NULL.
    let text = (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })?;
    Some(Path::new(OsStr::from_bytes(text.to_bytes())))
}

/// A user's file can put a NUL in a message, where C would take it for the end.
fn c_string(text: impl ToString) -> CString {
    CString::new(text.to_string().replace('\0', "\u{FFFD}")).unwrap_or_default()
}

/// # Safety
/// `handle` is NULL, or came from `Box::into_raw` and is not used again.
unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the caller gives up a box that this library made.
        drop(unsafe { Box::from_raw(handle) });
    }
}
