//! The throttle of a queued job array, in slurmctld's own record.
//!
//! Slurm stores a new `ArrayTaskThrottle` before it calls job_modify, and keeps it even if the
//! update is refused, so a ceiling can only be kept by correcting the record. No installed header
//! describes it, so nothing is followed or written until the values in it prove its layout.

use std::ffi::{c_char, c_void};
use std::ops::Range;

use crate::memory::bytes;

const JOB_MAGIC: u32 = 0xf0b7_392c;

/// Where [`Head`] and [`ArrayFields`] lie in the `job_record_t` of some versions.
struct Layout {
    versions: Range<u32>,
    head: usize,
    array: usize,
}

/// The magic number tells only where the head is, so rows that share a version differ in `head`.
const LAYOUTS: [Layout; 3] = [
    // The same in 22.05 and 24.11.
    Layout { versions: 0x16_05_00..0x19_05_00, head: 0x00, array: 0x30 },
    // 25.05 put `alloc_tls_cert` between the two.
    Layout { versions: 0x19_05_00..0x1a_05_00, head: 0x00, array: 0x38 },
    // By 26.05, other fields came before the head. 25.11 may have either layout.
    Layout { versions: 0x19_0b_00..0x1a_06_00, head: 0x18, array: 0x50 },
];

#[repr(C)]
struct Head {
    magic: u32,
    account: *mut c_char,
    admin_comment: *mut c_char,
}

#[repr(C)]
struct ArrayFields {
    array_job_id: u32,
    array_task_id: u32,
    array_recs: *mut ArrayRecord,
}

/// The start of `job_array_struct_t`.
#[repr(C)]
struct ArrayRecord {
    task_cnt: u32,
    task_id_bitmap: *mut c_void,
    task_id_str: *mut c_char,
    array_flags: u32,
    max_run_tasks: u32,
}

/// The waiting tasks of a job array.
pub struct QueuedArray<'a> {
    pub admin_comment: Option<&'a [u8]>,
    /// Zero for no limit.
    pub throttle: &'a mut u32,
}

/// The record is not laid out as this build expects.
pub struct UnknownLayout;

impl QueuedArray<'_> {
    /// The array that an update of job `id` has just given `throttle`. `None` if `record` is any
    /// other job, such as a task that has already started.
    ///
    /// # Safety
    /// `record` is the one that job_modify was called with, and that call lasts.
    pub unsafe fn of(
        record: *mut c_void,
        id: u32,
        throttle: u32,
    ) -> Result<Option<Self>, UnknownLayout> {
        // SAFETY: as the caller promises.
        unsafe { Self::in_version(crate::DAGFIT_SLURM_VERSION, record, id, throttle) }
    }

    /// # Safety
    /// `record` is null or a job record of Slurm `version`, which lasts as long as the result.
    unsafe fn in_version(
        version: u32,
        record: *mut c_void,
        id: u32,
        throttle: u32,
    ) -> Result<Option<Self>, UnknownLayout> {
        // No job has the id zero, but padding and unset fields would match it.
        if record.is_null() || id == 0 {
            return Err(UnknownLayout);
        }
        // SAFETY: in any version the record is far longer than these fields, for which every bit
        // pattern is valid. The pointers in it are followed only once the numbers around them match.
        unsafe {
            let head_of = |layout: &Layout| &*record.byte_add(layout.head).cast::<Head>();
            let layout = (LAYOUTS.iter())
                .find(|l| l.versions.contains(&version) && head_of(l).magic == JOB_MAGIC)
                .ok_or(UnknownLayout)?;
            let job = &*record.byte_add(layout.array).cast::<ArrayFields>();
            if job.array_recs.is_null() {
                return Ok(None);
            }
            if job.array_job_id != id || (*job.array_recs).max_run_tasks != throttle {
                return Err(UnknownLayout);
            }
            let throttle = &mut (*job.array_recs).max_run_tasks;
            Ok(Some(Self { admin_comment: bytes(&head_of(layout).admin_comment), throttle }))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::ptr::null_mut;

    use super::*;

    const ID: u32 = 7;
    const THROTTLE: u32 = 50;

    /// The start of `job_record_t`, with `BEFORE` words before it and `TLS` for `alloc_tls_cert`.
    #[repr(C)]
    struct Record<const BEFORE: usize, const TLS: usize> {
        before: [usize; BEFORE],
        head: Head,
        alias_list_and_alloc_node: [usize; 2],
        alloc_tls_cert: [usize; TLS],
        alloc_resp_port: u16,
        alloc_sid: u32,
        array: ArrayFields,
    }

    /// The throttle that is found in such a record, if the record is understood.
    fn throttle_in<const BEFORE: usize, const TLS: usize>(version: u32, id: u32) -> Option<u32> {
        let mut tasks = ArrayRecord {
            task_cnt: 100,
            task_id_bitmap: null_mut(),
            task_id_str: null_mut(),
            array_flags: 0,
            max_run_tasks: THROTTLE,
        };
        let mut record = Record::<BEFORE, TLS> {
            before: [0; BEFORE],
            head: Head { magic: JOB_MAGIC, account: null_mut(), admin_comment: null_mut() },
            alias_list_and_alloc_node: [0; 2],
            alloc_tls_cert: [0; TLS],
            // It lies where older versions have the id.
            alloc_resp_port: ID as u16,
            alloc_sid: 1,
            array: ArrayFields { array_job_id: ID, array_task_id: !1, array_recs: &mut tasks },
        };
        // SAFETY: the record is laid out as that version's, and outlives the call.
        let found =
            unsafe { QueuedArray::in_version(version, (&raw mut record).cast(), id, THROTTLE) };
        found.ok().flatten().map(|array| *array.throttle)
    }

    #[test]
    fn the_throttle_is_found_in_the_record_of_each_version() {
        for version in [0x16_05_08, 0x17_02_07, 0x17_0b_05, 0x18_05_00, 0x18_0b_05] {
            assert_eq!(throttle_in::<0, 0>(version, ID), Some(THROTTLE), "{version:x}");
        }
        for version in [0x19_05_00, 0x19_0b_02] {
            assert_eq!(throttle_in::<0, 1>(version, ID), Some(THROTTLE), "{version:x}");
        }
        for version in [0x19_0b_02, 0x1a_05_05] {
            assert_eq!(throttle_in::<3, 1>(version, ID), Some(THROTTLE), "{version:x}");
        }
    }

    #[test]
    fn another_job_or_an_unknown_version_is_not_touched() {
        assert_eq!(throttle_in::<0, 0>(0x16_05_08, ID + 1), None);
        assert_eq!(throttle_in::<0, 0>(0x15_08_00, ID), None);
        assert_eq!(throttle_in::<3, 1>(0x1a_0b_00, ID), None);
    }
}
