//! The C boundary: what HTCondor calls, and what we ask of the process that loaded us.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_void};

/// The end of a list of ClassAd functions. It is all zeroes, so it depends on no C++ layout.
static NO_FUNCTIONS: [usize; 16] = [0; 16];

/// Called once, while HTCondor reads its configuration and before DAGMan reads the DAG.
#[unsafe(no_mangle)]
extern "C" fn Init() -> *const c_void {
    _ = std::panic::catch_unwind(crate::start::in_dagman);
    NO_FUNCTIONS.as_ptr().cast()
}

/// A function of the host's. Linking to it instead would tie us to one release's library.
fn function(name: &CStr) -> Option<*mut c_void> {
    // SAFETY: `name` is a C string, and the default handle is always valid.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address)
}

/// A configuration value as DAGMan sees it, or its default.
pub fn knob(name: &str) -> Option<String> {
    type Param = unsafe extern "C" fn(*const c_char) -> *mut c_char;
    let name = CString::new(name).ok()?;
    // SAFETY: the mangled name is that of `char *param(const char *)`, which returns null or a
    // string from `malloc` for the caller to free.
    unsafe {
        let param: Param = std::mem::transmute(function(c"_Z5paramPKc")?);
        let value = param(name.as_ptr());
        let text = (!value.is_null()).then(|| CStr::from_ptr(value).to_string_lossy().into_owned());
        libc::free(value.cast());
        text
    }
}

pub fn set_variable(name: &str, value: Option<&str>) {
    // SAFETY: DAGMan has one thread, so nothing reads the environment meanwhile.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
}
