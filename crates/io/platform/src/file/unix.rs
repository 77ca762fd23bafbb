//! Files on Linux and macOS.

use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Access, Opening, Status};

const PRIVATE: u32 = 0o600;

/// Opens a file. `access` counts only if it has to be created.
pub fn open(path: &Path, opening: Opening, access: Access) -> io::Result<File> {
    let mut options = OpenOptions::new();
    match opening {
        Opening::New => options.append(true).create_new(true),
        Opening::Append => options.append(true).create(true),
        Opening::Truncate => options.write(true).create(true).truncate(true),
        Opening::Update => options.read(true).write(true).create(true),
    };
    options.mode(match access {
        Access::Private => PRIVATE,
        Access::Public => 0o644,
        Access::PublicProgram => 0o755,
    });
    options.open(path)
}

/// If nobody may run the file, lets all run it who may read it.
pub fn make_executable(path: &Path) -> io::Result<()> {
    match path.metadata()?.mode() {
        mode if mode & 0o111 != 0 => Ok(()),
        mode => fs::set_permissions(path, Permissions::from_mode(mode | (mode & 0o444) >> 2)),
    }
}

/// Tells whether a file, or a link itself, belongs to the user who runs this process.
pub fn is_own(path: &Path) -> io::Result<bool> {
    Ok(path.symlink_metadata()?.uid() == nix::unistd::Uid::effective().as_raw())
}

/// Tells whether nobody but its owner may use a file. A link is never private.
pub fn is_private(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|found| found.mode() & 0o077 == 0)
}

/// Keeps all but its owner from a file. A pipe or a device is left as it is.
pub fn make_private(file: &File) -> io::Result<()> {
    match file.metadata()? {
        found if !found.is_file() || found.mode() & 0o077 == 0 => Ok(()),
        _ => file.set_permissions(Permissions::from_mode(PRIVATE)),
    }
}

/// Gives `file` the mode of the one at `path`. It stays private if it cannot have the same group, as
/// that mode would then admit other people.
pub fn keep_access(file: &File, path: &Path) -> io::Result<()> {
    let Ok(old) = path.metadata() else {
        return Ok(());
    };
    if old.gid() == file.metadata()?.gid() || fchown(file, None, Some(old.gid())).is_ok() {
        // Some file systems have no modes, and refuse this.
        let _ = file.set_permissions(old.permissions());
    }
    Ok(())
}

/// Gives the absolute path that goes through no link.
#[expect(clippy::disallowed_methods, reason = "this is what takes its place")]
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    fs::canonicalize(path)
}

/// Moves a file or folder, in place of any file at `to`.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)
}

/// Copies a file with the time at which it was modified.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    let time = from.metadata()?.modified()?;
    fs::copy(from, to)?;
    File::open(to)?.set_modified(time)
}

/// Makes a symbolic link. A relative `target` starts from the link's folder.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    std::os::unix::fs::symlink(target, link)
}

/// Repeats the link `from` at `to`.
pub fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    symlink(fs::read_link(from)?, to)
}

/// Makes a link to the absolute path of a folder.
pub fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    symlink(folder, link)
}

/// Removes a link, and leaves what it leads to.
pub fn remove_link(link: &Path) -> io::Result<()> {
    fs::remove_file(link)
}

pub fn status_of(file: &File) -> io::Result<Status> {
    status(&file.metadata()?)
}

pub fn status_at(path: &Path) -> io::Result<Status> {
    status(&path.metadata()?)
}

fn status(file: &Metadata) -> io::Result<Status> {
    Ok(Status {
        identity: (file.dev(), file.ino()),
        length: file.len(),
        modified: file.modified()?,
        changed: Duration::from_secs(file.ctime().unsigned_abs())
            + Duration::from_nanos(file.ctime_nsec().unsigned_abs()),
    })
}
