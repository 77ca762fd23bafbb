//! What tells one process from any other, on Windows.

use std::fs::{self, File};
use std::os::windows::io::AsRawHandle;

use known_folders::{KnownFolder, get_known_folder_path};
use windows_sys::Win32::Foundation::{FILETIME, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::{
    GetProcessTimes, PROCESS_QUERY_LIMITED_INFORMATION, PROCESS_SYNCHRONIZE, WaitForSingleObject,
};

use super::Status;
use super::system::open_process;
use crate::win32::check;

/// Text that two processes share only if IDs and times of starting mean the same to both: it stands for
/// one boot of one machine or container, and one user. `None` where it cannot be told.
///
/// Machines from one image share all that Windows says about them. So the first run after a boot leaves a random
/// text in a key of the registry that is kept only in memory.
pub fn space() -> Option<String> {
    file_of_space()?;
    let mut options = windows_registry::CURRENT_USER.options();
    let key = options.read().write().create().volatile().open(r"Software\orogen-boot").ok()?;
    if key.get_string("id").is_err() {
        // Of two runs that get here at once, one loses its text. Its lock is then never taken over, which is safe.
        key.set_string("id", uuid::Uuid::new_v4().to_string()).ok()?;
    }
    // Machines that are restored from one snapshot share their memory.
    Some(key.get_string("id").ok()? + &crate::user::host_name())
}

/// Opens a file that every process of this [`space`] can open and lock.
pub fn file_of_space() -> Option<File> {
    let folder = get_known_folder_path(KnownFolder::LocalAppData)?.join("orogen");
    fs::create_dir_all(&folder).ok()?;
    File::options().read(true).append(true).create(true).open(folder.join("takeover.lock")).ok()
}

/// Looks up a process. It gives `None` if there is no such process, or if it is hidden from this user.
#[expect(unsafe_code, reason = "the standard library tells nothing of other processes")]
pub fn status(id: i32) -> Option<Status> {
    let rights = PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_SYNCHRONIZE;
    let process = open_process(id.try_into().ok()?, rights).ok()?;
    let (handle, mut times) = (process.as_raw_handle(), [FILETIME::default(); 4]);
    let [started, ended, in_kernel, in_program] = &mut times;
    // SAFETY: the handle is open.
    let has_ended = unsafe {
        check(GetProcessTimes(handle, started, ended, in_kernel, in_program)).ok()?;
        WaitForSingleObject(handle, 0) == WAIT_OBJECT_0
    };
    let started = u64::from(started.dwHighDateTime) << 32 | u64::from(started.dwLowDateTime);
    Some(Status { started, has_ended })
}
