//! Files on Windows.

#![expect(
    unsafe_code,
    reason = "the standard library sets no access list, and gives no file's number"
)]

use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::windows::fs::{FileTypeExt, OpenOptionsExt, symlink_dir};
use std::os::windows::io::{AsRawHandle, FromRawHandle};
use std::path::{Component, Path, PathBuf, Prefix};
use std::time::{Duration, Instant};

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, GENERIC_READ, GENERIC_WRITE, HANDLE,
    INVALID_HANDLE_VALUE,
};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL, FILE_BASIC_INFO,
    FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_GENERIC_WRITE,
    FILE_READ_ATTRIBUTES, FILE_SHARE_DELETE, FILE_SHARE_READ, FILE_SHARE_WRITE, FILE_TYPE_DISK,
    FILE_WRITE_DATA, FileBasicInfo, GetFileInformationByHandle, GetFileInformationByHandleEx,
    GetFileType, OPEN_ALWAYS, READ_CONTROL, ReOpenFile, WRITE_DAC,
};

use super::access_list::AccessList;
use super::{Access, Opening, Status};
use crate::win32::{check, is_error, wide};

/// As on Unix, others may use, move and remove a file that is open.
const SHARED: u32 = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
/// Longer paths work only in their verbatim form, which starts with `\\?\`.
const LONGEST_PLAIN_PATH: usize = 247;
/// How long another program, such as a virus scanner, may keep a file from being replaced.
const PATIENCE: Duration = Duration::from_secs(3);
/// From 1601, where Windows' times start, to 1970.
const TICKS_TO_1970: u64 = 116_444_736_000_000_000;

/// Opens a file. `access` counts only if it has to be created, and holds from its first moment.
pub fn open(path: &Path, opening: Opening, access: Access) -> io::Result<File> {
    let (rights, disposition) = match opening {
        Opening::New => (GENERIC_READ | GENERIC_WRITE, CREATE_NEW),
        Opening::Append => (FILE_GENERIC_WRITE & !FILE_WRITE_DATA, OPEN_ALWAYS),
        Opening::Truncate => (GENERIC_WRITE | FILE_READ_ATTRIBUTES, OPEN_ALWAYS),
        Opening::Update => (GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS),
    };
    let list = (access == Access::Private).then(AccessList::private).transpose()?;
    let attributes = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: list.as_ref().map_or(std::ptr::null_mut(), AccessList::descriptor),
        bInheritHandle: 0,
    };
    // A new file is never made through a link that someone has left in its place.
    let flags = match opening {
        Opening::New => FILE_FLAG_OPEN_REPARSE_POINT,
        _ => FILE_ATTRIBUTE_NORMAL,
    };
    let (name, template) = (wide(long_form(path)?)?, std::ptr::null_mut());
    // SAFETY: the name ends in NUL, and `list` outlives the call.
    let file = own(unsafe {
        CreateFileW(name.as_ptr(), rights, SHARED, &attributes, disposition, flags, template)
    })?;
    if matches!(opening, Opening::Truncate) && is_on_disk(&file) {
        file.set_len(0)?;
    }
    Ok(file)
}

/// Takes the handle that a call has just given.
fn own(handle: HANDLE) -> io::Result<File> {
    if handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is open, and nothing else has it.
    Ok(unsafe { File::from_raw_handle(handle) })
}

fn is_on_disk(file: &File) -> bool {
    // SAFETY: the handle is open.
    unsafe { GetFileType(file.as_raw_handle()) == FILE_TYPE_DISK }
}

fn long_form(path: &Path) -> io::Result<PathBuf> {
    let absolute = std::path::absolute(path)?;
    let text = absolute.to_str().filter(|text| text.len() > LONGEST_PLAIN_PATH);
    Ok(match text.zip(prefix_of(&absolute)) {
        Some((text, Prefix::Disk(_))) => format!(r"\\?\{text}").into(),
        Some((text, Prefix::UNC(..))) => format!(r"\\?\UNC{}", &text[1..]).into(),
        _ => path.to_owned(),
    })
}

fn prefix_of(path: &Path) -> Option<Prefix<'_>> {
    match path.components().next()? {
        Component::Prefix(prefix) => Some(prefix.kind()),
        _ => None,
    }
}

/// Opens a file or a folder only to ask about it.
fn inspect(path: &Path, rights: u32, flags: u32) -> io::Result<File> {
    let flags = flags | FILE_FLAG_BACKUP_SEMANTICS;
    OpenOptions::new().access_mode(rights).custom_flags(flags).open(path)
}

/// Does nothing: a program is known by its extension.
pub fn make_executable(_: &Path) -> io::Result<()> {
    Ok(())
}

/// Tells whether a file, or a link itself, belongs to the user who runs this process.
pub fn is_own(path: &Path) -> io::Result<bool> {
    AccessList::of(&inspect(path, READ_CONTROL, FILE_FLAG_OPEN_REPARSE_POINT)?)?.is_own()
}

/// Tells whether nobody but its owner and the system may use a file. A link is never private.
pub fn is_private(path: &Path) -> bool {
    let check = || AccessList::of(&inspect(path, READ_CONTROL, 0)?)?.is_private();
    !path.is_symlink() && check().unwrap_or(false)
}

/// Keeps all but its owner and the system from a file. A pipe or a device is left as it is.
pub fn make_private(file: &File) -> io::Result<()> {
    if is_on_disk(file) { set_access(file, &AccessList::private()?) } else { Ok(()) }
}

/// Gives `file` the access list of the one at `path`, or else leaves it private.
pub fn keep_access(file: &File, path: &Path) -> io::Result<()> {
    if let Ok(list) = inspect(path, READ_CONTROL, 0).and_then(|old| AccessList::of(&old)) {
        // Some file systems have no access lists, and refuse this.
        let _ = set_access(file, &list);
    }
    Ok(())
}

fn set_access(file: &File, list: &AccessList) -> io::Result<()> {
    // SAFETY: the handle is open.
    let again = unsafe { ReOpenFile(file.as_raw_handle(), READ_CONTROL | WRITE_DAC, SHARED, 0) };
    list.apply_to(&own(again)?)
}

/// Gives the absolute path that goes through no link. It is never in the verbatim form, in which a slash is
/// no separator, and which users and most programs do not know.
#[expect(clippy::disallowed_methods, reason = "this is what takes its place")]
pub fn real_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let verbatim = fs::canonicalize(path)?;
    Ok(match verbatim.to_str().zip(prefix_of(&verbatim)) {
        Some((text, Prefix::VerbatimDisk(_))) => text[r"\\?\".len()..].into(),
        Some((text, Prefix::VerbatimUNC(..))) => format!(r"\{}", &text[r"\\?\UNC".len()..]).into(),
        _ => verbatim,
    })
}

/// Moves a file or folder, in place of any file at `to`. It waits a while for a program that has either open.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    let is_busy = |error: &io::Error| {
        is_error(error, ERROR_ACCESS_DENIED) || is_error(error, ERROR_SHARING_VIOLATION)
    };
    let started = Instant::now();
    loop {
        match fs::rename(from, to) {
            Err(error) if is_busy(&error) && started.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(20));
            }
            result => return result,
        }
    }
}

/// Copies a file with the time at which it was modified.
pub fn copy_with_time(from: &Path, to: &Path) -> io::Result<()> {
    fs::copy(from, to).map(drop)
}

/// Stands in for a symbolic link, which only some users may make: a file gets a second name. A relative
/// `target` starts from the link's folder.
pub fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let link = link.as_ref();
    let original = link.with_file_name("").join(&target);
    if original.is_file() {
        return fs::hard_link(original, link);
    }
    symlink_dir(target.as_ref().components().collect::<PathBuf>(), link).map_err(|error| {
        io::Error::new(error.kind(), format!("a link to a folder needs Developer Mode: {error}"))
    })
}

/// Repeats the link `from` at `to`. One that leads to a file becomes a copy of that file.
pub fn copy_link(from: &Path, to: &Path) -> io::Result<()> {
    if from.is_file() { fs::copy(from, to).map(drop) } else { symlink(fs::read_link(from)?, to) }
}

/// Makes a junction to the absolute path of a folder, which any user may.
pub fn link_folder(folder: &Path, link: &Path) -> io::Result<()> {
    junction::create(folder, link)
}

/// Removes a link or a junction, and leaves what it leads to.
pub fn remove_link(link: &Path) -> io::Result<()> {
    let is_to_folder = link.symlink_metadata()?.file_type().is_symlink_dir();
    if is_to_folder { fs::remove_dir(link) } else { fs::remove_file(link) }
}

pub fn status_of(file: &File) -> io::Result<Status> {
    let (mut numbers, mut times) =
        (BY_HANDLE_FILE_INFORMATION::default(), FILE_BASIC_INFO::default());
    let (handle, size) = (file.as_raw_handle(), size_of_val(&times) as u32);
    // SAFETY: the handle is open, and each call is given the structure that it fills.
    unsafe {
        check(GetFileInformationByHandle(handle, &mut numbers))?;
        check(GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size))?;
    }
    let index = u64::from(numbers.nFileIndexHigh) << 32 | u64::from(numbers.nFileIndexLow);
    // FAT keeps no time of change.
    let ticks = times.ChangeTime.max(times.LastWriteTime).unsigned_abs();
    let metadata = file.metadata()?;
    Ok(Status {
        identity: (numbers.dwVolumeSerialNumber.into(), index),
        length: metadata.len(),
        modified: metadata.modified()?,
        changed: Duration::from_nanos(ticks.saturating_sub(TICKS_TO_1970).saturating_mul(100)),
    })
}

pub fn status_at(path: &Path) -> io::Result<Status> {
    status_of(&inspect(path, FILE_READ_ATTRIBUTES, 0)?)
}
