//! Strings and lists that Slurm owns. It frees them with its own allocator, which aborts the
//! process when it is handed anyone else's memory.

use std::ffi::{CStr, c_char};
use std::io::Write;
use std::ptr;

/// Zeroed room for `count` values. Slurm aborts if there is none.
fn allocate<T>(count: usize) -> *mut T {
    let place = c"dagfit".as_ptr();
    // SAFETY: any count and size are valid, and `place` is a static string.
    unsafe { crate::slurm_xcalloc(count, size_of::<T>(), true, false, place, 0, place).cast() }
}

/// # Safety
/// `pointer` is null or comes from Slurm's allocator, and is not used again.
unsafe fn free<T>(pointer: *mut T) {
    // SAFETY: as the caller promises.
    unsafe { crate::slurm_xfree(&mut pointer.cast()) }
}

/// A string of `parts`, one after another.
fn joined(parts: &[&[u8]]) -> *mut c_char {
    let length = parts.iter().map(|part| part.len()).sum();
    let string = allocate::<u8>(length + 1);
    // SAFETY: `string` is new, and has room for the parts and a final zero.
    let mut room = unsafe { std::slice::from_raw_parts_mut(string, length) };
    parts.iter().for_each(|part| _ = room.write_all(part));
    string.cast()
}

/// The bytes of a string field; `None` if it is null or empty.
///
/// # Safety
/// `field` is null or a C string that lasts as long as the borrow.
pub unsafe fn bytes(field: &*mut c_char) -> Option<&[u8]> {
    // SAFETY: as the caller promises.
    let bytes = (!field.is_null()).then(|| unsafe { CStr::from_ptr(*field) }.to_bytes());
    bytes.filter(|bytes| !bytes.is_empty())
}

/// Replaces a string field.
///
/// # Safety
/// `field` is null or an unshared string from Slurm's allocator.
pub unsafe fn assign(field: &mut *mut c_char, text: &[u8]) {
    // SAFETY: the old string is Slurm's, and the field no longer points to it.
    unsafe { free(std::mem::replace(field, joined(&[text]))) }
}

/// A counted list of `NAME=value` strings, with a null after the last.
pub struct Environment<'a> {
    list: &'a mut *mut *mut c_char,
    count: &'a mut u32,
}

impl<'a> Environment<'a> {
    /// # Safety
    /// `list` is null or holds `count` entries. It and they come from Slurm's allocator.
    pub unsafe fn new(list: &'a mut *mut *mut c_char, count: &'a mut u32) -> Self {
        Self { list, count }
    }

    fn entries(&mut self) -> &mut [*mut c_char] {
        if self.list.is_null() {
            return &mut [];
        }
        // SAFETY: promised to `new`, and kept true by every method.
        unsafe { std::slice::from_raw_parts_mut(*self.list, *self.count as usize) }
    }

    fn position(&mut self, name: &str) -> Option<usize> {
        let name = Some(name.as_bytes()).filter(|name| !name.contains(&0))?;
        // The first byte rules out most entries without a call.
        let &first = name.first()?;
        // SAFETY: an entry is a C string, and one that starts with `name` has a byte after it.
        let has_name = |&entry: &*mut c_char| unsafe {
            !entry.is_null()
                && *entry.cast::<u8>() == first
                && libc::strncmp(entry, name.as_ptr().cast(), name.len()) == 0
                && *entry.cast::<u8>().add(name.len()) == b'='
        };
        self.entries().iter().position(has_name)
    }

    /// Removes a variable, and returns what `read` makes of its value.
    pub fn take<T>(&mut self, name: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let at = self.position(name)?;
        let tail = &mut self.entries()[at..];
        let entry = std::mem::replace(&mut tail[0], ptr::null_mut());
        tail.rotate_left(1);
        *self.count -= 1;
        // Slurm copies a list for each task of an array only if its count is not zero. An empty
        // list would be shared between the tasks' records, and freed once for each.
        if *self.count == 0 {
            // SAFETY: the list is Slurm's and holds no entry, and the field lets go of it.
            unsafe { free(std::mem::replace(self.list, ptr::null_mut())) };
        }
        // SAFETY: the entry is a string of Slurm's, and has just left the list.
        unsafe {
            let value = bytes(&entry).map(|entry| read(&entry[name.len() + 1..]));
            free(entry);
            value
        }
    }

    /// Changes a variable if there is one, and says whether there was.
    pub fn replace(&mut self, name: &str, value: &str) -> bool {
        let Some(at) = self.position(name) else { return false };
        // SAFETY: the old entry is Slurm's, and has just left the list.
        unsafe { free(std::mem::replace(&mut self.entries()[at], entry(name, value))) };
        true
    }

    pub fn set(&mut self, name: &str, value: &str) {
        if self.replace(name, value) {
            return;
        }
        let old = self.entries();
        let (length, longer) = (old.len(), allocate::<*mut c_char>(old.len() + 2));
        // SAFETY: `longer` has room for the old entries, the new one and a null.
        unsafe {
            ptr::copy_nonoverlapping(old.as_ptr(), longer, length);
            longer.add(length).write(entry(name, value));
            free(std::mem::replace(self.list, longer));
        }
        *self.count = length as u32 + 1;
    }
}

fn entry(name: &str, value: &str) -> *mut c_char {
    joined(&[name, "=", value].map(str::as_bytes))
}
