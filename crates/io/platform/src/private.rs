//! Writing files that may hold secrets. A new one is its owner's alone, and one that exists keeps its permissions.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::file::{self, Access, Opening, keep_access};

/// Opens a file, which is private if it has to be created.
pub fn open(path: &Path, opening: Opening) -> io::Result<File> {
    file::open(path, opening, Access::Private)
}

/// Creates a file that must not exist yet, for appending.
pub fn create_new(path: &Path) -> io::Result<File> {
    open(path, Opening::New)
}

/// Writes in place, so `path` may also be a link, a pipe or a device.
pub fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    open(path, Opening::Truncate)?.write_all(bytes)
}

/// Opens `path` to be written afresh; it may also be a pipe or a device. Unlike elsewhere in this
/// module, a file that exists becomes private too.
pub fn overwrite(path: &Path) -> io::Result<File> {
    let file = open(path, Opening::Truncate)?;
    file::make_private(&file).map(|()| file)
}

/// Puts a file at `path`, whole or not at all, and leaves it open for appending. `prepare` is given
/// it, written, before it takes its name.
///
/// Where the system allows, the file has no name until it is whole, so a kill leaves no copy of it.
pub fn replace(path: &Path, bytes: &[u8], prepare: impl FnOnce(&File)) -> io::Result<File> {
    remove_draft(path)?;
    let (folder, draft) = (folder_of(path), draft_of(path));
    let unnamed = unnamed::create(folder).ok();
    let is_unnamed = unnamed.is_some();
    let mut file = unnamed.map_or_else(|| create_new(&draft), Ok)?;
    let finish = || {
        file.write_all(bytes)?;
        keep_access(&file, path)?;
        prepare(&file);
        file.sync_data()?;
        if is_unnamed {
            match unnamed::link(&file, path) {
                // A link cannot replace a file, so the draft's name is used for an instant.
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                    unnamed::link(&file, &draft)?;
                }
                linked => return linked,
            }
        }
        file::rename(&draft, path)
    };
    finish().inspect_err(|_| drop(remove_draft(path)))?;
    // Not every system can sync a folder, and the data is safe from `kill -9` without it.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(file)
}

/// Removes what a killed [`replace`] of `path` may have left.
pub fn remove_draft(path: &Path) -> io::Result<()> {
    match fs::remove_file(draft_of(path)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed,
    }
}

/// A file for another program of this user to read, which lasts until this is dropped. Where the
/// system allows, it has no name in any folder, so it does not outlive a kill.
pub struct Temporary(Backing);

enum Backing {
    Unnamed { _file: File, path: PathBuf },
    Named(NamedTempFile),
}

impl Temporary {
    /// Makes a temporary file that holds `bytes`.
    pub fn new(bytes: &[u8]) -> io::Result<Self> {
        if let Ok(mut file) = unnamed::create(&tempfile::env::temp_dir()) {
            file.write_all(bytes)?;
            let path = unnamed::path(&file)?;
            return Ok(Self(Backing::Unnamed { _file: file, path }));
        }
        let mut file = tempfile::Builder::new().make(create_new)?;
        file.write_all(bytes)?;
        Ok(Self(Backing::Named(file)))
    }

    /// Gives the path by which another program opens the file.
    pub fn path(&self) -> &Path {
        match &self.0 {
            Backing::Unnamed { path, .. } => path,
            Backing::Named(file) => file.path(),
        }
    }
}

/// Gives the folder that holds `path`, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}

fn draft_of(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".tmp");
    name.into()
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::{Path, PathBuf};

    use nix::fcntl::{AT_FDCWD, AtFlags};

    /// A path by which this process, or another of its user, can open the file.
    pub fn path(file: &File) -> io::Result<PathBuf> {
        Ok(crate::file::real_path("/proc/self/fd")?.join(file.as_raw_fd().to_string()))
    }

    /// Fails on a file system that has no such files, and where no /proc could give it a name.
    pub fn create(folder: &Path) -> io::Result<File> {
        let mut options = File::options();
        let file =
            options.append(true).mode(0o600).custom_flags(nix::libc::O_TMPFILE).open(folder)?;
        path(&file)?.metadata()?;
        Ok(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        let follow = AtFlags::AT_SYMLINK_FOLLOW;
        Ok(nix::unistd::linkat(AT_FDCWD, &path(file)?, AT_FDCWD, name, follow)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::fs::File;
    use std::io;
    use std::path::{Path, PathBuf};

    pub fn path(_: &File) -> io::Result<PathBuf> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
