//! The throttle of a queued job array, in slurmctld's own record.
//!
//! Slurm stores a new `ArrayTaskThrottle` before it calls job_modify, and keeps it even if the
//! update is refused, so a ceiling can only be kept by correcting the record. No installed header
//! describes it, so nothing is followed or written until the values in it prove its layout.

use std::ffi::{c_char, c_void};
use std::ops::Range;

use crate::memory::bytes;

const KNOWN_VERSIONS: Range<u32> = 0x16_05_00..0x1a_06_00;
const JOB_MAGIC: u32 = 0xf0b7_392c;

/// Where [`Head`] and [`ArrayFields`] lie in `job_record_t`: in 22.05 and 24.11, and in 26.05.
const OFFSETS: [(usize, usize); 2] = [(0x00, 0x30), (0x18, 0x50)];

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
        // SAFETY: in any version the record is far longer than these fields, for which every bit
        // pattern is valid. The pointers in it are followed only once the numbers around them match.
        unsafe {
            if record.is_null() || !KNOWN_VERSIONS.contains(&crate::DAGFIT_SLURM_VERSION) {
                return Err(UnknownLayout);
            }
            let parts = OFFSETS.map(|(head, array)| {
                (
                    &*record.byte_add(head).cast::<Head>(),
                    &*record.byte_add(array).cast::<ArrayFields>(),
                )
            });
            let found = parts.into_iter().find(|(head, _)| head.magic == JOB_MAGIC);
            let (head, job) = found.ok_or(UnknownLayout)?;
            if job.array_recs.is_null() {
                return Ok(None);
            }
            if job.array_job_id != id || (*job.array_recs).max_run_tasks != throttle {
                return Err(UnknownLayout);
            }
            let throttle = &mut (*job.array_recs).max_run_tasks;
            Ok(Some(Self { admin_comment: bytes(&head.admin_comment), throttle }))
        }
    }
}
