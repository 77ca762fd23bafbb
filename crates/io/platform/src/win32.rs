//! The conventions that calls of the Windows API share.

use std::ffi::OsStr;
use std::io;
use std::os::windows::ffi::OsStrExt;

/// Reads the result of a call that gives zero when it fails.
pub fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Reads the result of a call that gives an error's code, or else zero.
pub fn check_code(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

/// Tells whether an error has this code of the API.
pub fn is_error(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code.cast_signed())
}

/// Gives text in UTF-16, ending in NUL.
pub fn wide(text: impl AsRef<OsStr>) -> io::Result<Vec<u16>> {
    let units: Vec<u16> = text.as_ref().encode_wide().chain([0]).collect();
    if units[..units.len() - 1].contains(&0) {
        return Err(io::Error::new(io::ErrorKind::InvalidInput, "a name cannot hold a NUL"));
    }
    Ok(units)
}
