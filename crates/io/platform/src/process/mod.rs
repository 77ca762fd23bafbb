//! Starting other programs, signals, and telling whether a process still lives.

#[cfg_attr(unix, path = "guard_unix.rs")]
#[cfg_attr(windows, path = "guard_windows.rs")]
mod guard;
#[cfg_attr(target_os = "linux", path = "identity_linux.rs")]
#[cfg_attr(target_os = "macos", path = "identity_macos.rs")]
#[cfg_attr(windows, path = "identity_windows.rs")]
mod identity;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub use guard::Guard;
pub use identity::{file_of_space, space, status};
pub(crate) use system::command;
pub use system::{
    BROWSER, SHELL, allow_many_open_files, in_own_group, is_absent, on_interrupt, shell,
};

/// The facts that the system reports about a process.
pub struct Status {
    /// When it started, in the system's own units. This tells it from a later process with its ID.
    pub started: u64,
    /// It is listed only until its parent waits for it.
    pub has_ended: bool,
}
