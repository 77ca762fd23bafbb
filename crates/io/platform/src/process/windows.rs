//! Programs and Ctrl-C on Windows.

#![expect(unsafe_code, reason = "the standard library has no Ctrl-C handler, and opens no process")]

use std::ffi::OsStr;
use std::io;
use std::os::windows::io::{FromRawHandle, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::process::Command;
use std::sync::{OnceLock, mpsc};

use windows_sys::Win32::Foundation::ERROR_INVALID_PARAMETER;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::Win32::System::Threading::{
    CREATE_NEW_PROCESS_GROUP, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
};

use crate::Environment;
use crate::win32::{check, is_error};

/// The words before a line that the system's shell is to run.
pub const SHELL: [&str; 2] = ["cmd", "/C"];

/// The words before an address that the user's browser is to open. Unlike `start`, this leaves an `&` alone.
pub const BROWSER: &[&str] = &["rundll32", "url.dll,FileProtocolHandler"];

/// Windows itself would find only `.exe` files, where `az` is `az.cmd`, and take a relative path from our folder.
pub fn command(program: &OsStr, environment: &Environment) -> Command {
    let folder = std::path::absolute(environment.resolve(".")).unwrap_or_default();
    let found = which::which_in(program, environment.get_os("PATH"), folder);
    let mut command = Command::new(found.as_ref().map_or(program, |path| path.as_os_str()));
    // No program can use the network without this.
    command.env_clear().envs(std::env::var_os("SystemRoot").map(|it| ("SystemRoot", it)));
    command
}

/// A command by which the system's shell runs `line` as it is written.
pub fn shell(environment: &Environment, line: &str) -> Command {
    let mut command = environment.command(SHELL[0]);
    // With /S, only the outermost quotes are removed.
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{line}\""));
    command
}

/// Keeps Ctrl-C from the program.
pub fn in_own_group(command: &mut Command) {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}

/// Calls `handler`, on another thread, for each Ctrl-C and Ctrl-Break, and when the console is closed.
pub fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    static INTERRUPTS: OnceLock<mpsc::Sender<()>> = OnceLock::new();

    extern "system" fn on_event(event: u32) -> i32 {
        let is_heard = INTERRUPTS.get().is_some_and(|sender| sender.send(()).is_ok());
        // After any other event, Windows ends the process when this returns, or else after some seconds.
        if is_heard && !matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT) {
            std::thread::sleep(std::time::Duration::from_secs(60));
        }
        is_heard.into()
    }

    let (sender, interrupts) = mpsc::channel();
    INTERRUPTS.set(sender).map_err(|_| io::Error::other("there is a handler already"))?;
    let listener = std::thread::Builder::new().name("signals".into());
    listener.spawn(move || interrupts.iter().for_each(|()| handler()))?;
    // SAFETY: the handler is a function, which lives as long as the process.
    unsafe {
        // Whoever started this process may have turned Ctrl-C off for it.
        SetConsoleCtrlHandler(None, 0);
        check(SetConsoleCtrlHandler(Some(on_event), 1))
    }
}

/// Tells whether it is certain that no user has a process with this ID.
pub fn is_absent(id: i32) -> bool {
    let opened = open_process(id.cast_unsigned(), PROCESS_QUERY_LIMITED_INFORMATION);
    opened.is_err_and(|error| is_error(&error, ERROR_INVALID_PARAMETER))
}

/// Does nothing: Windows has no such limit.
pub fn allow_many_open_files() {}

pub fn open_process(id: u32, rights: u32) -> io::Result<OwnedHandle> {
    // SAFETY: a handle that is not null is open, and ours to close.
    unsafe {
        let handle = OpenProcess(rights, 0, id);
        check((!handle.is_null()).into()).map(|()| OwnedHandle::from_raw_handle(handle))
    }
}
