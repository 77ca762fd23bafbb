//! The settings of macOS's kernel.

use std::ffi::CStr;

use nix::libc;

/// Reads a setting of at most 64 bytes.
#[expect(unsafe_code, reason = "the standard library has no such call")]
pub fn read(name: &CStr) -> Option<Vec<u8>> {
    let mut value = vec![0u8; 64];
    let (buffer, mut length) = (value.as_mut_ptr().cast(), value.len());
    // SAFETY: the name ends in NUL, and the buffer has `length` bytes.
    let result =
        unsafe { libc::sysctlbyname(name.as_ptr(), buffer, &mut length, std::ptr::null_mut(), 0) };
    value.truncate(length);
    (result == 0).then_some(value)
}
