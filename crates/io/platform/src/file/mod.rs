//! Permissions, owners, links, and what tells one file from another.

#[cfg(windows)]
mod access_list;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

pub(crate) use system::keep_access;
pub use system::{
    copy_link, copy_with_time, is_own, is_private, link_folder, make_executable, make_private,
    open, real_path, remove_link, rename, symlink,
};

/// Whether any user can make symbolic links, on any file system that the system runs from.
pub const HAS_SYMLINKS: bool = cfg!(unix);

/// Whether a file can always be replaced while this process has it open. Windows allows that only on NTFS.
pub const REPLACES_OPEN_FILES: bool = cfg!(unix);

/// Who may use a new file.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Its owner alone.
    Private,
    /// Whoever the umask, or on Windows the folder, admits.
    Public,
    /// As `Public`, and it can be run.
    PublicProgram,
}

/// What a file is opened for. Each way creates it if it is missing.
#[derive(Clone, Copy)]
pub enum Opening {
    /// To write a file that must not exist yet.
    New,
    /// To add to its end.
    Append,
    /// To write it afresh.
    Truncate,
    /// To read it, and write anywhere in it.
    Update,
}

/// Creates a file that must not exist yet.
pub fn create(path: &Path, access: Access) -> io::Result<File> {
    open(path, Opening::New, access)
}

/// Which file this is, and when it changed.
pub struct Status {
    /// The numbers of its device, and of the file on that device.
    pub identity: (u64, u64),
    pub length: u64,
    pub modified: SystemTime,
    /// The time since 1970 at which anything about it last changed. Programs that restore `modified` leave this.
    pub changed: Duration,
}

impl Status {
    /// Describes an open file.
    pub fn of(file: &File) -> io::Result<Self> {
        system::status_of(file)
    }

    /// Describes the file or folder that `path` leads to.
    pub fn at(path: &Path) -> io::Result<Self> {
        system::status_at(path)
    }

    /// Gives a text that differs after any change to the file.
    pub fn stamp(&self) -> String {
        let modified = self.modified.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        format!("{} {} {}", self.length, modified.as_nanos(), self.changed.as_nanos())
    }
}

/// Tells whether `path` still leads to `file`, which someone may have removed or replaced.
pub fn is_at(file: &File, path: &Path) -> bool {
    matches!(
        (Status::of(file), Status::at(path)),
        (Ok(open), Ok(named)) if open.identity == named.identity
    )
}
