//! What tells one process from any other, on macOS.

use std::fs::File;
use std::mem::MaybeUninit;

use nix::libc;

use super::Status;

/// Text that two processes share only if IDs and times of starting mean the same to both: it stands for
/// one boot of one machine. `None` where it cannot be told.
pub fn space() -> Option<String> {
    let boot = String::from_utf8(crate::sysctl::read(c"kern.bootsessionuuid")?).ok()?;
    // Machines that are restored from one snapshot share a boot.
    Some(boot + &crate::user::host_name())
}

/// Opens a file that every process of this [`space`] can open and lock.
pub fn file_of_space() -> Option<File> {
    File::open("/private/var/tmp").ok()
}

/// Looks up a process. It gives `None` if there is no such process, or if it is hidden from this user.
#[expect(unsafe_code, reason = "the standard library tells nothing of other processes")]
pub fn status(id: i32) -> Option<Status> {
    /// Asks for a process that has ended, too.
    const OR_ZOMBIE: u64 = 1;
    let mut facts = MaybeUninit::<libc::proc_bsdinfo>::zeroed();
    let (buffer, size) = (facts.as_mut_ptr().cast(), size_of_val(&facts) as i32);
    // SAFETY: the buffer has `size` bytes, and any bytes are a valid `proc_bsdinfo`.
    let (filled, facts) = unsafe {
        (
            libc::proc_pidinfo(id, libc::PROC_PIDTBSDINFO, OR_ZOMBIE, buffer, size),
            facts.assume_init(),
        )
    };
    (filled == size).then(|| Status {
        started: facts.pbi_start_tvsec * 1_000_000 + facts.pbi_start_tvusec,
        has_ended: facts.pbi_status == libc::SZOMB,
    })
}
