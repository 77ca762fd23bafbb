//! What tells one process from any other, on Linux.

use std::fs::{self, File};

use super::Status;

const OWN_NAMESPACE: &str = "/proc/self/ns/pid";

/// Text that two processes share only if IDs and times of starting mean the same to both: it stands for
/// one boot of one machine, and their namespaces. `None` where it cannot be told.
pub fn space() -> Option<String> {
    // A /proc of another namespace would show other processes under our numbers.
    if fs::read_link("/proc/self").ok()?.to_str()? != std::process::id().to_string() {
        return None;
    }
    Some(format!(
        "{}{}{:?}{:?}",
        fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?,
        // Machines that are restored from one snapshot share a boot.
        fs::read_to_string("/proc/sys/kernel/hostname").ok()?,
        fs::read_link(OWN_NAMESPACE).ok()?,
        fs::read_link("/proc/self/ns/time").unwrap_or_default(),
    ))
}

/// Opens a file that every process of this [`space`] can open and lock.
pub fn file_of_space() -> Option<File> {
    File::open(OWN_NAMESPACE).ok()
}

/// Looks up a process. It gives `None` if there is no such process, or if it is hidden from this user.
pub fn status(id: i32) -> Option<Status> {
    let stat = fs::read_to_string(format!("/proc/{id}/stat")).ok()?;
    let mut fields = stat.rsplit_once(')')?.1.split_whitespace();
    let has_ended = matches!(fields.next()?, "Z" | "X");
    Some(Status { started: fields.nth(18)?.parse().ok()?, has_ended })
}
