//! The operating system's lock on a whole file, of the kind that Terraform and OpenTofu take.

use std::fs::File;
use std::io;

/// Whether the lock was free. It lasts until `file` is closed.
///
/// On Linux `flock` does not exclude the `F_SETLK` of Terraform and OpenTofu, and `F_SETLK` itself is lost when the
/// process closes any descriptor of the file, as `file("terraform.tfstate")` would. A lock on the open
/// file description has neither fault.
#[cfg(target_os = "linux")]
pub fn try_lock(file: &File) -> io::Result<bool> {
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
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(errno) => Err(errno.into()),
    }
}

/// On macOS and the BSDs `flock` and `fcntl` exclude each other.
#[cfg(not(target_os = "linux"))]
pub fn try_lock(file: &File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(std::fs::TryLockError::WouldBlock) => Ok(false),
        Err(std::fs::TryLockError::Error(error)) => Err(error),
    }
}
