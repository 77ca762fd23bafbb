//! Who runs this, and where.

pub use system::{documents, home, host_name, name};

#[cfg(unix)]
mod system {
    use nix::unistd::{Uid, User, gethostname};

    /// Gives the user's name, or their number where the system has no name for it.
    pub fn name() -> String {
        let user = User::from_uid(Uid::current()).ok().flatten();
        user.map_or_else(|| Uid::current().to_string(), |user| user.name)
    }

    /// The user's home folder in the system's list of users.
    pub fn home() -> Option<std::path::PathBuf> {
        Some(User::from_uid(Uid::current()).ok()??.dir)
    }

    /// Gives this machine's name.
    pub fn host_name() -> String {
        gethostname().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The folder for the user's documents, which only Windows moves about.
    pub fn documents() -> Option<std::path::PathBuf> {
        None
    }
}

#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library gives neither name")]
mod system {
    use std::path::PathBuf;

    use known_folders::{KnownFolder, get_known_folder_path};
    use windows_sys::Win32::System::SystemInformation::{
        ComputerNamePhysicalDnsHostname, GetComputerNameExW,
    };
    use windows_sys::Win32::System::WindowsProgramming::GetUserNameW;

    /// Gives the user's name.
    pub fn name() -> String {
        // SAFETY: `ask` gives a buffer and its length.
        ask(|buffer, length| unsafe { GetUserNameW(buffer, length) })
    }

    /// The user's home folder in the system's list of users.
    pub fn home() -> Option<PathBuf> {
        get_known_folder_path(KnownFolder::Profile)
    }

    /// Gives this machine's name.
    pub fn host_name() -> String {
        let kind = ComputerNamePhysicalDnsHostname;
        // SAFETY: `ask` gives a buffer and its length.
        ask(|buffer, length| unsafe { GetComputerNameExW(kind, buffer, length) })
    }

    /// The folder for the user's documents, which OneDrive may have moved.
    pub fn documents() -> Option<PathBuf> {
        get_known_folder_path(KnownFolder::Documents)
    }

    /// The name is empty if the call fails.
    fn ask(call: impl FnOnce(*mut u16, &mut u32) -> i32) -> String {
        let mut buffer = [0; 512];
        let mut length = buffer.len() as u32;
        call(buffer.as_mut_ptr(), &mut length);
        String::from_utf16_lossy(buffer.split(|unit| *unit == 0).next().unwrap_or_default())
    }
}
