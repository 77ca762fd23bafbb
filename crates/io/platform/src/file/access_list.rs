//! Windows' record of who owns a file and who may use it.

#![expect(unsafe_code, reason = "the standard library knows nothing of access lists")]

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::ptr::null_mut;

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSecurityDescriptorToStringSecurityDescriptorW, ConvertSidToStringSidW,
    ConvertStringSecurityDescriptorToSecurityDescriptorW, GetSecurityInfo, SDDL_REVISION_1,
    SE_FILE_OBJECT,
};
use windows_sys::Win32::Security::{
    DACL_SECURITY_INFORMATION, GetTokenInformation, OWNER_SECURITY_INFORMATION,
    SetKernelObjectSecurity, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use crate::win32::{check, check_code, wide};

/// Windows' short names for the system, the administrators, and whoever owns the file.
const SYSTEM: &str = "SY";
const ADMINISTRATORS: &str = "BA";
const OWNER: &str = "OW";
/// The same as `OWNER`, written out.
const OWNER_ID: &str = "S-1-3-4";

/// A security descriptor that the system has allocated.
pub struct AccessList(*mut c_void);

impl AccessList {
    /// Admits this user and the system, whatever the folder admits.
    ///
    /// The user is named since an elevated program's files belong to the administrators. The owner is named since
    /// a file server may know the user under another account.
    pub fn private() -> io::Result<Self> {
        let entries = [&*user_id()?, OWNER_ID, SYSTEM].map(|who| format!("(A;;FA;;;{who})"));
        Self::parse(&format!("D:P{}", entries.concat()))
    }

    /// Reads the owner and the list of a file.
    pub fn of(file: &File) -> io::Result<Self> {
        let (handle, mut list) = (file.as_raw_handle(), Self(null_mut()));
        let parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
        let (no_id, no_list) = (null_mut(), null_mut());
        // SAFETY: the handle is open, and only the whole descriptor is asked for.
        check_code(unsafe {
            GetSecurityInfo(
                handle,
                SE_FILE_OBJECT,
                parts,
                no_id,
                no_id,
                no_list,
                no_list,
                &mut list.0,
            )
        })?;
        Ok(list)
    }

    fn parse(text: &str) -> io::Result<Self> {
        let (text, mut list) = (wide(text)?, Self(null_mut()));
        // SAFETY: the text ends in NUL.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                text.as_ptr(),
                SDDL_REVISION_1,
                &mut list.0,
                null_mut(),
            )
        })?;
        Ok(list)
    }

    /// The pointer for a call of the API. It is valid while this lives.
    pub fn descriptor(&self) -> *mut c_void {
        self.0
    }

    /// Replaces the list of a file that was opened with the right to that.
    pub fn apply_to(&self, file: &File) -> io::Result<()> {
        // SAFETY: the handle is open, and the descriptor is valid.
        check(unsafe {
            SetKernelObjectSecurity(file.as_raw_handle(), DACL_SECURITY_INFORMATION, self.0)
        })
    }

    /// Tells whether the owner is this user, or the administrators.
    pub fn is_own(&self) -> io::Result<bool> {
        let owner = self.owner()?;
        Ok(owner == ADMINISTRATORS || owner == user_name()?)
    }

    /// Tells whether the list admits nobody but this user and those who may take any file.
    pub fn is_private(&self) -> io::Result<bool> {
        let (text, user) = (self.text(DACL_SECURITY_INFORMATION)?, user_name()?);
        // Without a list, everyone is admitted.
        let Some((_, entries)) = text.split_once('(') else { return Ok(false) };
        let granting = entries.split('(').filter(|entry| !entry.starts_with("D;"));
        let mut admitted = granting.filter_map(|it| it.trim_end_matches(')').rsplit(';').next());
        Ok(admitted.all(|who| [&*user, OWNER, OWNER_ID, SYSTEM, ADMINISTRATORS].contains(&who)))
    }

    fn owner(&self) -> io::Result<String> {
        Ok(self.text(OWNER_SECURITY_INFORMATION)?.trim_start_matches("O:").to_owned())
    }

    /// Writes parts of the descriptor in Windows' notation, SDDL.
    fn text(&self, parts: u32) -> io::Result<String> {
        let mut text = null_mut();
        // SAFETY: the descriptor is valid, and the call allocates the text.
        unsafe {
            check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
                self.0,
                SDDL_REVISION_1,
                parts,
                &mut text,
                null_mut(),
            ))?;
            Ok(take_text(text))
        }
    }
}

impl Drop for AccessList {
    fn drop(&mut self) {
        // SAFETY: the system allocated it, or it is null.
        unsafe { LocalFree(self.0) };
    }
}

/// This user as SDDL writes them, which for a built-in account is a short name.
fn user_name() -> io::Result<String> {
    AccessList::parse(&format!("O:{}", user_id()?))?.owner()
}

/// The identifier of the user who runs this process, such as `S-1-5-21-…`.
fn user_id() -> io::Result<String> {
    // Room for a `TOKEN_USER` and the longest identifier, aligned for the first.
    let mut buffer = [0u64; 16];
    let (mut token, mut length, mut text) = (null_mut(), size_of_val(&buffer) as u32, null_mut());
    // SAFETY: the token is ours to close, the buffer has `length` bytes, and the last call allocates the text.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let _closed_on_drop = OwnedHandle::from_raw_handle(token);
        let user = buffer.as_mut_ptr().cast::<TOKEN_USER>();
        check(GetTokenInformation(token, TokenUser, user.cast(), length, &mut length))?;
        check(ConvertSidToStringSidW((*user).User.Sid, &mut text))?;
        Ok(take_text(text))
    }
}

/// # Safety
///
/// `text` must end in NUL, and be the system's allocation. It is freed.
unsafe fn take_text(text: *mut u16) -> String {
    // SAFETY: the caller vouches for it.
    unsafe {
        let length = (0..).take_while(|at| *text.add(*at) != 0).count();
        let copy = String::from_utf16_lossy(std::slice::from_raw_parts(text, length));
        LocalFree(text.cast());
        copy
    }
}
