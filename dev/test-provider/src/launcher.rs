//! The file in a package that starts this program as a plugin, and tells it which one to be.

pub use system::{log, role, write};

/// The launcher is a script.
#[cfg(unix)]
mod system {
    use std::os::unix::fs::PermissionsExt;
    use std::path::{Path, PathBuf};
    use std::{env, fs, io};

    use crate::LOG_VARIABLE;

    const ROLE_VARIABLE: &str = "OROGEN_TEST_PROVIDER";

    pub fn write(folder: &Path, name: &str, role: &str, log: Option<&Path>) -> io::Result<PathBuf> {
        let quote = |path: &Path| format!("'{}'", path.to_string_lossy().replace('\'', r"'\''"));
        let log = log.map_or(String::new(), |log| format!(" {LOG_VARIABLE}={}", quote(log)));
        let (program, path) = (quote(&env::current_exe()?), folder.join(name));
        fs::write(
            &path,
            format!("#!/bin/sh\nexport {ROLE_VARIABLE}={role}{log}\nexec {program}\n"),
        )?;
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        Ok(path)
    }

    pub fn role() -> Option<String> {
        env::var(ROLE_VARIABLE).ok()
    }

    pub fn log() -> Option<PathBuf> {
        env::var_os(LOG_VARIABLE).map(PathBuf::from)
    }
}

/// The launcher is the program itself, so that a plugin is one process as a real one is. Files beside it say the rest.
#[cfg(windows)]
mod system {
    use std::path::{Path, PathBuf};
    use std::{env, fs, io};

    use crate::LOG_VARIABLE;

    pub fn write(folder: &Path, name: &str, role: &str, log: Option<&Path>) -> io::Result<PathBuf> {
        let (program, path) = (env::current_exe()?, folder.join(format!("{name}.exe")));
        // No link leads to another drive.
        if fs::hard_link(&program, &path).is_err() {
            fs::copy(program, &path)?;
        }
        fs::write(folder.join("role"), role)?;
        if let Some(log) = log {
            fs::write(folder.join("log"), log.display().to_string())?;
        }
        Ok(path)
    }

    fn beside(name: &str) -> Option<String> {
        fs::read_to_string(env::current_exe().ok()?.with_file_name(name)).ok()
    }

    pub fn role() -> Option<String> {
        beside("role")
    }

    pub fn log() -> Option<PathBuf> {
        beside("log").map(PathBuf::from).or_else(|| env::var_os(LOG_VARIABLE).map(PathBuf::from))
    }
}
