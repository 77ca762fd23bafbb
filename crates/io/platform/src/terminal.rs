//! The terminal or console that a person may be watching.

use std::fs::File;

/// Tells whether this process has a terminal, wherever its input comes from.
pub fn exists() -> bool {
    File::open(if cfg!(windows) { "CONIN$" } else { "/dev/tty" }).is_ok()
}

/// Makes the terminal obey the escape sequences for colours and for moving the cursor. It gives false if output goes
/// to one that cannot, such as a console from before Windows 10.
#[cfg(unix)]
pub fn enable_escapes() -> bool {
    true
}

/// Makes the console obey the escape sequences for colours and for moving the cursor. It gives false if output goes
/// to one that cannot, such as a console from before Windows 10.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library sets no mode of a console")]
pub fn enable_escapes() -> bool {
    use std::os::windows::io::AsRawHandle;

    use windows_sys::Win32::System::Console::{
        ENABLE_VIRTUAL_TERMINAL_PROCESSING, GetConsoleMode, SetConsoleMode,
    };

    [std::io::stdout().as_raw_handle(), std::io::stderr().as_raw_handle()].into_iter().all(|it| {
        let mut mode = 0;
        // SAFETY: both calls fail harmlessly for a handle that is no console.
        unsafe {
            GetConsoleMode(it, &mut mode) == 0
                || SetConsoleMode(it, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) != 0
        }
    })
}
