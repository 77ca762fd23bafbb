//! Ends a program if this process dies without doing so, even by `kill -9`.

use std::io::{self, PipeWriter, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use super::{SHELL, in_own_group};

/// Reads what to kill, then waits for its input to close, which the kernel does when we die.
const SCRIPT: &str =
    r#"read -r target; read -r _; [ -z "$target" ] || kill -s KILL -- "$target"; rm -rf -- "$@""#;

/// A sleeping shell. Unlike Linux's parent-death signal, it works on every Unix, reaches the
/// program's children, and removes its folder. Dropping the guard dismisses it.
pub struct Guard {
    shell: Child,
    input: PipeWriter,
}

impl Guard {
    /// `folder` is removed too if this process dies. Fails where there is no `/bin/sh`.
    pub fn start(folder: Option<&Path>) -> io::Result<Self> {
        let (reader, input) = io::pipe()?;
        let mut command = Command::new(SHELL[0]);
        command
            .args([SHELL[1], SCRIPT, "orogen-plugin-guard"])
            .args(folder)
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        in_own_group(&mut command);
        Ok(Self { shell: command.spawn()?, input })
    }

    /// Names the process to end. If it leads a group, the whole group is ended.
    pub fn watch(&mut self, pid: u32, leads_group: bool) -> io::Result<()> {
        let sign = if leads_group { "-" } else { "" };
        self.input.write_all(format!("{sign}{pid}\n").as_bytes())
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.shell.kill().is_ok() {
            let _ = self.shell.wait();
        }
    }
}
