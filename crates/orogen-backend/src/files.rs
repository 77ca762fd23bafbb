//! Small files that must be private, whole, or on the disk.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use orogen_platform::file::{self, Access};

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

/// Creates a file that must not exist yet, for this user alone.
pub fn create_private(path: &Path) -> io::Result<File> {
    file::create(path, Access::Private)
}

/// Puts a private file at `path`, whole or not at all, and leaves it open for appending. `prepare`
/// is given it, written, before it takes its name.
pub fn replace(
    path: &Path,
    bytes: &[u8],
    prepare: impl FnOnce(&File) -> io::Result<()>,
) -> io::Result<File> {
    let draft = with_suffix(path, ".tmp");
    remove(&draft)?;
    let mut file = create_private(&draft)?;
    let written = (file.write_all(bytes))
        .and_then(|()| prepare(&file))
        .and_then(|()| file.sync_data())
        .and_then(|()| fs::rename(&draft, path));
    if let Err(error) = written {
        let _ = fs::remove_file(&draft);
        return Err(error);
    }
    sync_folder_of(path);
    Ok(file)
}

/// Makes a new name last. Not every system can, and the data is safe from `kill -9` without it.
pub fn sync_folder_of(path: &Path) {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let _ = File::open(folder.unwrap_or(Path::new("."))).and_then(|folder| folder.sync_all());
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
    let found = from.symlink_metadata()?;
    if !file::is_own(&found) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    if !found.is_file() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    create_folder_of(to)?;
    replace(to, &fs::read(from)?, |_| Ok(()))?;
    remove(from)
}
