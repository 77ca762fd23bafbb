//! The folder and the variables that a piece of work runs with.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

/// A working folder and a set of environment variables, in place of those of the process.
///
/// The default has no variables, and leaves relative paths to the operating system. Clones are cheap.
/// On Windows, as everywhere there, names that differ only in case are one variable.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Environment {
    variables: Arc<BTreeMap<Name, OsString>>,
    /// Absolute, or empty for the working folder of the process.
    folder: PathBuf,
}

impl Environment {
    /// Copies the variables of this process. Only a program's entry point should call it.
    pub fn of_process() -> Self {
        std::env::vars_os().collect()
    }

    /// The same variables, with relative paths taken from `folder`.
    pub fn in_folder(self, folder: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self { folder: crate::file::real_path(self.resolve(folder))?, ..self })
    }

    /// The same variables, for a folder that need not exist yet. Its path is taken as it is.
    #[must_use]
    pub fn at(self, folder: impl AsRef<Path>) -> Self {
        Self { folder: self.resolve(folder), ..self }
    }

    /// The same environment, with one variable set.
    #[must_use]
    pub fn with(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        Arc::make_mut(&mut self.variables).insert(Name(name.into()), value.into());
        self
    }

    /// The folder that relative paths start from. It is empty if that is the folder of the process.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// A path that reaches `path` from anywhere in this process.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        self.folder.join(path)
    }

    /// Every variable exactly as it is, the empty ones included.
    pub fn variables(&self) -> impl Iterator<Item = (&OsStr, &OsStr)> {
        self.variables.iter().map(|(name, value)| (name.0.as_os_str(), value.as_os_str()))
    }

    /// The variables whose names start with `prefix`, each by the rest of its name. The empty ones are included.
    pub fn with_prefix(&self, prefix: &str) -> impl Iterator<Item = (&str, &OsStr)> {
        self.variables().filter_map(move |(name, value)| {
            let (start, rest) = name.to_str()?.split_at_checked(prefix.len())?;
            compare(start.as_bytes(), prefix.as_bytes()).is_eq().then_some((rest, value))
        })
    }

    /// A variable's value, even if it is empty.
    pub fn find(&self, name: &str) -> Option<&OsStr> {
        self.variables.get(&Name(name.into())).map(OsString::as_os_str)
    }

    /// A variable's value. An empty one counts as unset.
    pub fn get_os(&self, name: &str) -> Option<&OsStr> {
        self.find(name).filter(|it| !it.is_empty())
    }

    /// A variable's value as text. One that is empty or is not UTF-8 counts as unset.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.get_os(name)?.to_str()
    }

    /// Whether a variable is set to anything but `0` or `false`.
    pub fn is_on(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    /// The variables for which [`Self::get`] has a value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let set = self.variables().filter(|(_, value)| !value.is_empty());
        set.filter_map(|(name, value)| name.to_str().zip(value.to_str()))
    }

    /// The file or folder that a variable names.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.get_os(name).map(|path| self.resolve(path))
    }

    /// The home folder that the variables name: `HOME`, or else on Windows `USERPROFILE`.
    pub fn named_home(&self) -> Option<PathBuf> {
        self.path("HOME").or_else(|| self.on_windows("USERPROFILE"))
    }

    /// The user's home folder: the named one, or else the one in the system's list of users.
    pub fn home(&self) -> Option<PathBuf> {
        self.named_home().or_else(crate::user::home)
    }

    /// The folder that `variable` names, or else `fallback` in the named home folder.
    pub fn user_dir(&self, variable: &str, fallback: &str) -> Option<PathBuf> {
        (self.path(variable)).or_else(|| Some(self.named_home()?.join(fallback)))
    }

    /// The folder that one of Windows' own variables names, such as `APPDATA`. Elsewhere they mean nothing.
    pub fn on_windows(&self, variable: &str) -> Option<PathBuf> {
        self.path(variable).filter(|_| cfg!(windows))
    }

    /// The user's cache. Each folder in it has a format version in its name.
    pub fn cache_dir(&self) -> Option<PathBuf> {
        let usual = || {
            (self.path("XDG_CACHE_HOME"))
                .or_else(|| self.on_windows("LOCALAPPDATA"))
                .or_else(|| Some(self.named_home()?.join(".cache")))
        };
        self.path("OROGEN_CACHE_DIR").or_else(|| Some(usual()?.join("orogen")))
    }

    /// A command that runs `program` in this folder, with these variables and no others.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = crate::process::command(program.as_ref(), self);
        command.envs(self.variables());
        if !self.folder.as_os_str().is_empty() {
            command.current_dir(&self.folder);
        }
        command
    }
}

impl<N: Into<OsString>, V: Into<OsString>> FromIterator<(N, V)> for Environment {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(variables: I) -> Self {
        let variables =
            variables.into_iter().map(|(name, value)| (Name(name.into()), value.into()));
        Self { variables: Arc::new(variables.collect()), folder: PathBuf::new() }
    }
}

/// A variable's name as it was first spelt.
#[derive(Clone)]
struct Name(OsString);

fn compare(a: &[u8], b: &[u8]) -> Ordering {
    match cfg!(windows) {
        true => a.iter().map(u8::to_ascii_uppercase).cmp(b.iter().map(u8::to_ascii_uppercase)),
        false => a.cmp(b),
    }
}

impl Ord for Name {
    fn cmp(&self, other: &Self) -> Ordering {
        compare(self.0.as_encoded_bytes(), other.0.as_encoded_bytes())
    }
}

impl PartialOrd for Name {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Name {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Name {}
