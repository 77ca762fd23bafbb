//! Ends a program if this process dies without doing so, however it dies.

#![expect(unsafe_code, reason = "the standard library has no Job Objects")]

use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr::null;

use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    SetInformationJobObject,
};
use windows_sys::Win32::System::Threading::{PROCESS_SET_QUOTA, PROCESS_TERMINATE};

use super::system::open_process;
use crate::win32::check;

/// A Job Object, whose processes Windows ends when it closes our handle of it. Dropping the guard dismisses it.
pub struct Guard(OwnedHandle);

impl Guard {
    /// No program has a folder to remove here.
    pub fn start(_folder: Option<&Path>) -> io::Result<Self> {
        // SAFETY: a handle that is not null is open, and ours to close.
        let guard = Self(unsafe {
            let job = CreateJobObjectW(null(), null());
            check((!job.is_null()).into())?;
            OwnedHandle::from_raw_handle(job)
        });
        guard.set_limits(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE).map(|()| guard)
    }

    /// Names the process to end. Those that it starts from now on are ended too.
    pub fn watch(&mut self, pid: u32, _leads_group: bool) -> io::Result<()> {
        let process = open_process(pid, PROCESS_SET_QUOTA | PROCESS_TERMINATE)?;
        // SAFETY: both handles are open.
        check(unsafe { AssignProcessToJobObject(self.0.as_raw_handle(), process.as_raw_handle()) })
    }

    fn set_limits(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags;
        let (kind, size) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and the structure is of that kind and size.
        check(unsafe {
            SetInformationJobObject(self.0.as_raw_handle(), kind, (&raw const limits).cast(), size)
        })
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let _ = self.set_limits(0);
    }
}
