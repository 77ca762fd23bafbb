//! The operating system's locks on files. Each lasts until its file is closed, and keeps nobody from reading.

use std::fs::{File, TryLockError};
use std::io;

/// Takes a lock that excludes the one that Terraform and OpenTofu take on a state. Tells whether it was free.
pub fn try_lock(file: &File) -> io::Result<bool> {
    was_free(system::lock_state(file))
}

/// Shows other processes that this one is writing the file.
pub fn mark_as_written(file: &File) -> io::Result<bool> {
    was_free(system::lock(file))
}

/// Tells whether a living process has called [`mark_as_written`].
pub fn has_writer(file: &File) -> bool {
    matches!(system::lock_shared(file), Err(TryLockError::WouldBlock))
}

fn was_free(result: Result<(), TryLockError>) -> io::Result<bool> {
    match result {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

#[cfg(unix)]
mod system {
    use std::fs::{File, TryLockError};

    pub fn lock(file: &File) -> Result<(), TryLockError> {
        file.try_lock()
    }

    pub fn lock_shared(file: &File) -> Result<(), TryLockError> {
        file.try_lock_shared()
    }

    // On macOS `flock` excludes the `F_SETLK` of Terraform and OpenTofu.
    #[cfg(target_os = "macos")]
    pub use lock as lock_state;

    /// On Linux `flock` does not exclude the `F_SETLK` of Terraform and OpenTofu, and `F_SETLK` itself is lost when the
    /// process closes any descriptor of the file, as `file("terraform.tfstate")` would. A lock on the open
    /// file description has neither fault.
    #[cfg(target_os = "linux")]
    pub fn lock_state(file: &File) -> Result<(), TryLockError> {
        use nix::errno::Errno;
        use nix::fcntl::{FcntlArg, fcntl};
        use nix::libc;

        let whole_file = libc::flock {
            l_type: libc::F_WRLCK as libc::c_short,
            l_whence: libc::SEEK_SET as libc::c_short,
            l_start: 0,
            l_len: 0,
            l_pid: 0,
        };
        match fcntl(file, FcntlArg::F_OFD_SETLK(&whole_file)) {
            Ok(_) => Ok(()),
            Err(Errno::EAGAIN | Errno::EACCES) => Err(TryLockError::WouldBlock),
            Err(errno) => Err(TryLockError::Error(errno.into())),
        }
    }
}

/// A lock on Windows keeps others from reading the bytes that it covers. So ours cover one byte that no file
/// reaches, and that the lock of Terraform and OpenTofu covers too.
#[cfg(windows)]
mod system {
    use std::fs::{File, TryLockError};
    use std::os::windows::io::AsRawHandle;

    pub use lock as lock_state;
    use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
    use windows_sys::Win32::Storage::FileSystem::{
        LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx,
    };
    use windows_sys::Win32::System::IO::OVERLAPPED;

    use crate::win32::{check, is_error};

    const FAR_BYTE: u64 = 1 << 60;

    pub fn lock(file: &File) -> Result<(), TryLockError> {
        lock_range(file, LOCKFILE_EXCLUSIVE_LOCK, FAR_BYTE, 1)
    }

    pub fn lock_shared(file: &File) -> Result<(), TryLockError> {
        lock_range(file, 0, FAR_BYTE, 1)
    }

    #[expect(unsafe_code, reason = "the standard library locks only whole files")]
    fn lock_range(file: &File, kind: u32, start: u64, length: u64) -> Result<(), TryLockError> {
        let halves = |number: u64| (number as u32, (number >> 32) as u32);
        let mut place = OVERLAPPED::default();
        (place.Anonymous.Anonymous.Offset, place.Anonymous.Anonymous.OffsetHigh) = halves(start);
        let (flags, (low, high)) = (kind | LOCKFILE_FAIL_IMMEDIATELY, halves(length));
        // SAFETY: the handle is open, and the call has ended when it returns.
        match check(unsafe { LockFileEx(file.as_raw_handle(), flags, 0, low, high, &mut place) }) {
            Err(error) if is_error(&error, ERROR_LOCK_VIOLATION) => Err(TryLockError::WouldBlock),
            result => result.map_err(TryLockError::Error),
        }
    }

    #[test]
    fn ours_and_terraforms_exclude_each_other() {
        let state = tempfile::NamedTempFile::new().unwrap();
        let theirs =
            |file: &File| lock_range(file, LOCKFILE_EXCLUSIVE_LOCK, 0, u64::from(u32::MAX) << 32);
        let locks: [&dyn Fn(&File) -> _; 2] = [&lock_state, &theirs];
        for [first, second] in [locks, [locks[1], locks[0]]] {
            let (holder, other) = (state.reopen().unwrap(), state.reopen().unwrap());
            first(&holder).unwrap();
            assert!(matches!(second(&other), Err(TryLockError::WouldBlock)));
        }
    }
}
