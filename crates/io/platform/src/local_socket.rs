//! Connections to a program on this machine that is known by a path: a Unix socket, or on Windows a named pipe.

pub use system::{SSH_AGENT, connect, connect_blocking, private_folder, remove};

#[cfg(unix)]
mod system {
    use std::fs::{self, Permissions};
    use std::io;
    use std::os::unix::fs::{FileTypeExt, PermissionsExt};
    use std::os::unix::net::UnixStream;
    use std::path::Path;
    use std::time::Duration;

    use tempfile::TempDir;

    /// Where the system's SSH agent listens if `SSH_AUTH_SOCK` names none.
    pub const SSH_AGENT: Option<&str> = None;

    /// A socket's path has about 104 bytes, and a plugin adds a name of 17.
    const LONGEST_TEMP_DIR: usize = 64;

    /// Connects on Tokio's runtime.
    pub async fn connect(path: &Path) -> io::Result<tokio::net::UnixStream> {
        tokio::net::UnixStream::connect(path).await
    }

    /// Connects for reads and writes that each block for at most `timeout`.
    pub fn connect_blocking(path: &Path, timeout: Duration) -> io::Result<UnixStream> {
        let stream = UnixStream::connect(path)?;
        stream.set_read_timeout(Some(timeout)).and(stream.set_write_timeout(Some(timeout)))?;
        Ok(stream)
    }

    /// Makes a folder for sockets that no other user can reach, where the system has such sockets.
    pub fn private_folder() -> io::Result<Option<TempDir>> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("orogen-").permissions(Permissions::from_mode(0o700));
        let temp = std::path::absolute(std::env::temp_dir())?;
        let is_short = temp.as_os_str().len() <= LONGEST_TEMP_DIR;
        builder.tempdir_in(if is_short { &temp } else { Path::new("/tmp") }).map(Some)
    }

    /// Removes the socket that a dead program has left, and nothing else that may be at `path`.
    pub fn remove(path: &Path) {
        if path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket()) {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(windows)]
mod system {
    use std::io;
    use std::net::TcpStream;
    use std::path::Path;
    use std::time::Duration;

    use tempfile::TempDir;
    use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeClient};

    /// Where the system's SSH agent listens if `SSH_AUTH_SOCK` names none.
    pub const SSH_AGENT: Option<&str> = Some(r"\\.\pipe\openssh-ssh-agent");

    /// Connects on Tokio's runtime.
    pub async fn connect(path: &Path) -> io::Result<NamedPipeClient> {
        ClientOptions::new().open(path)
    }

    /// Always fails.
    pub fn connect_blocking(_: &Path, _: Duration) -> io::Result<TcpStream> {
        Err(io::Error::new(io::ErrorKind::Unsupported, "Unix sockets are not supported on Windows"))
    }

    /// Gives no folder: programs listen on TCP here.
    pub fn private_folder() -> io::Result<Option<TempDir>> {
        Ok(None)
    }

    /// Does nothing: a pipe goes with its program.
    pub fn remove(_: &Path) {}
}
