//! Programs and signals on Linux and macOS.

use std::ffi::OsStr;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use signal_hook::consts::{SIGINT, SIGTERM};

use crate::Environment;

/// The words before a line that the system's shell is to run.
pub const SHELL: [&str; 2] = ["/bin/sh", "-c"];

/// The words before an address that the user's browser is to open.
pub const BROWSER: &[&str] = &[if cfg!(target_os = "macos") { "open" } else { "xdg-open" }];

pub fn command(program: &OsStr, _: &Environment) -> Command {
    let mut command = Command::new(program);
    command.env_clear();
    command
}

/// A command by which the system's shell runs `line` as it is written.
pub fn shell(environment: &Environment, line: &str) -> Command {
    let mut command = environment.command(SHELL[0]);
    command.args([SHELL[1], line]);
    command
}

/// Keeps the signals that are sent to our process group from the program.
pub fn in_own_group(command: &mut Command) {
    command.process_group(0);
}

/// Calls `handler`, on another thread, for each SIGINT and SIGTERM.
pub fn on_interrupt(handler: impl Fn() + Send + 'static) -> io::Result<()> {
    let mut signals = signal_hook::iterator::Signals::new([SIGINT, SIGTERM])?;
    let listener = std::thread::Builder::new().name("signals".into());
    listener.spawn(move || signals.forever().for_each(|_| handler())).map(drop)
}

/// Tells whether it is certain that no user has a process with this ID.
pub fn is_absent(id: i32) -> bool {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(id), None) == Err(nix::errno::Errno::ESRCH)
}

/// Lets this process keep more files open, as far as the system allows without asking.
pub fn allow_many_open_files() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    // Some programs that inherit the limit close every possible file when they start. macOS refuses more than this.
    const ENOUGH: u64 = if cfg!(target_os = "macos") { 10_240 } else { 16_384 };
    if let Ok((soft @ ..ENOUGH, hard)) = getrlimit(RLIMIT_NOFILE) {
        // If this fails, so does opening one file too many, with an error that says why.
        let _ = setrlimit(RLIMIT_NOFILE, hard.clamp(soft, ENOUGH), hard);
    }
}
