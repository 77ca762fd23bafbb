//! Names for the files around a state, and small operations on them.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use orogen_platform::{file, private};

/// `.NAME.SUFFIX` beside `path`. A leading dot is not doubled.
pub fn hidden_sibling(path: &Path, suffix: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.strip_prefix('.').unwrap_or(&name);
    path.with_file_name(format!(".{name}.{suffix}"))
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// `PATH.SECONDS` and then `suffix`, for the first second from now on that names no file yet.
pub fn dated_name(path: &Path, suffix: &str) -> PathBuf {
    let mut second = jiff::Timestamp::now().as_second();
    loop {
        let name = with_suffix(path, &format!(".{second}{suffix}"));
        if !name.exists() {
            return name;
        }
        second += 1;
    }
}

pub fn create_folder_of(path: &Path) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Turns "there is no such file" into `None`.
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

pub fn remove(path: &Path) -> io::Result<()> {
    if_present(fs::remove_file(path)).map(drop)
}

/// Moves a plain file of this user's, even to another file system. Anything else is left alone.
pub fn move_own(from: &Path, to: &Path) -> io::Result<()> {
    if !file::is_own(from)? {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    if !from.symlink_metadata()?.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    create_folder_of(to)?;
    private::replace(to, &fs::read(from)?, |_| {})?;
    remove(from)
}
