//! Ends a plugin if orogen dies without doing so, even by `kill -9`.

use std::io::{PipeWriter, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use orogen_platform::process::{SHELL, in_own_group};

/// Reads what to kill, then waits for its input to close, which the kernel does when we die.
const SCRIPT: &str =
    r#"read -r target; read -r _; [ -z "$target" ] || kill -s KILL -- "$target"; rm -rf -- "$1""#;

/// A sleeping shell. Unlike Linux's parent-death signal, it works on every Unix, reaches the
/// plugin's children, and removes the socket folder. Dropping the guard dismisses it.
pub(super) struct Watchdog {
    shell: Child,
    input: PipeWriter,
}

impl Watchdog {
    /// Fails where there is no `/bin/sh`.
    pub fn start(socket_folder: &Path) -> std::io::Result<Self> {
        let (reader, input) = std::io::pipe()?;
        let mut command = Command::new(SHELL[0]);
        command
            .args([SHELL[1], SCRIPT, "orogen-plugin-guard"])
            .arg(socket_folder)
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        in_own_group(&mut command);
        Ok(Self { shell: command.spawn()?, input })
    }

    pub fn watch(&mut self, pid: u32, leads_group: bool) -> std::io::Result<()> {
        let sign = if leads_group { "-" } else { "" };
        self.input.write_all(format!("{sign}{pid}\n").as_bytes())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if self.shell.kill().is_ok() {
            let _ = self.shell.wait();
        }
    }
}
