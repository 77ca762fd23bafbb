//! File operations that either happen whole or leave things as they were.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use orogen_addr::clean_file_path;
use orogen_platform::file::{self, Access, real_path};
use tempfile::TempDir;

use crate::error::{IoContext, Result};

/// The folder that holds `path`, made if need be.
pub(crate) fn make_parent(path: &Path) -> Result<&Path> {
    let parent = orogen_platform::private::folder_of(path);
    fs::create_dir_all(parent).doing("create", parent)?;
    Ok(parent)
}

pub(crate) fn read_if_present(path: &Path) -> Result<Option<String>> {
    match fs::read(path).and_then(|bytes| Ok(orogen_text::decode(&bytes)?.into_owned())) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).doing("read", path),
    }
}

/// Replaces a file in one step. A link to a file stays a link.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = &real_path(path).unwrap_or_else(|_| path.to_owned());
    let mut file = tempfile::Builder::new()
        .make_in(make_parent(path)?, |draft| file::create(draft, Access::Public))
        .doing("write", path)?;
    file.write_all(bytes).doing("write", path)?;
    file::rename(&file.into_temp_path(), path).doing("write", path)
}

/// Removes whatever is at `path`, without following a link.
pub(crate) fn remove(path: &Path) -> Result<()> {
    let removed = match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Ok(metadata) if metadata.is_symlink() => file::remove_link(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    };
    removed.doing("remove", path)
}

/// Waits for other processes that work on `path`, and keeps them out until the result is dropped.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let path = &path.with_added_extension("lock");
    make_parent(path)?;
    let file = File::options().create(true).read(true).append(true).open(path);
    let file = file.doing("create", path)?;
    match file.lock() {
        // Some network file systems have no locks. Renames still keep each package whole.
        Err(error) if error.kind() == ErrorKind::Unsupported => Ok(file),
        locked => locked.map(|()| file).doing("lock", path),
    }
}

/// A file or folder that is being built beside its final place. Dropping it leaves no trace.
pub(crate) struct StagedPath {
    holder: TempDir,
    target: PathBuf,
}

impl StagedPath {
    pub fn beside(target: &Path) -> Result<Self> {
        let parent = make_parent(target)?;
        let holder = tempfile::tempdir_in(parent).doing("write in", parent)?;
        Ok(Self { holder, target: target.to_owned() })
    }

    /// Gives the path at which to build. Nothing is there at first.
    pub fn path(&self) -> PathBuf {
        self.holder.path().join("new")
    }

    /// Puts it in place of whatever is at the target.
    pub fn commit(self) -> Result<()> {
        if fs::symlink_metadata(&self.target).is_ok() {
            let old = self.holder.path().join("old");
            // An overlay file system cannot rename a folder of a lower layer.
            if file::rename(&self.target, &old).is_err() {
                remove(&self.target)?;
            }
        }
        file::rename(&self.path(), &self.target).doing("replace", &self.target)
    }
}

/// Makes `link` lead to the absolute path of the folder `original`.
pub(crate) fn link(original: &Path, link: &Path) -> Result<()> {
    let original = real_path(original).doing("find", original)?;
    if real_path(link).is_ok_and(|present| present == original) {
        return Ok(());
    }
    let staged = StagedPath::beside(link)?;
    file::link_folder(&original, &staged.path()).doing("create", link)?;
    staged.commit()
}

pub(crate) fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to).map(drop).doing("copy", from)
}

/// Repeats the folders and links of `from` at `to`, and has `place` do each file. At any depth, it
/// passes over the names that are `left_out`.
pub(crate) fn copy_tree(
    from: &Path,
    to: &Path,
    left_out: fn(&str) -> bool,
    place: &dyn Fn(&Path, &Path) -> Result<()>,
) -> Result<()> {
    fs::create_dir_all(to).doing("create", to)?;
    for entry in fs::read_dir(from).doing("read", from)? {
        let entry = entry.doing("read", from)?;
        if left_out(&entry.file_name().to_string_lossy()) {
            continue;
        }
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        let kind = entry.file_type().doing("read", &from)?;
        if kind.is_symlink() {
            file::copy_link(&from, &to).doing("create", &to)?;
        } else if kind.is_dir() {
            copy_tree(&from, &to, left_out, place)?;
        } else {
            place(&from, &to)?;
        }
    }
    Ok(())
}

/// The names in a folder, sorted. One that cannot be read has none.
pub(crate) fn names_in(dir: &Path) -> Vec<String> {
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).sorted().collect()
}

/// Whether a path reaches outside the folder that it is taken from.
pub(crate) fn escapes(path: &str) -> bool {
    // On Windows a colon names a drive, or a hidden stream of a file.
    cfg!(windows) && path.contains(':')
        || matches!(clean_file_path(path).split('/').next(), Some("" | ".."))
}

/// Whether files can be made in a folder, which is created if need be.
pub(crate) fn is_writable(dir: &Path) -> bool {
    fs::create_dir_all(dir).is_ok() && tempfile::tempfile_in(dir).is_ok()
}
