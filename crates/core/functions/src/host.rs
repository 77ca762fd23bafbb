//! All that functions may learn about the world outside their arguments.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// The phase of the run that expressions are being evaluated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Validation, and whatever is evaluated while the configuration loads.
    Validate,
    Plan,
    Apply,
    Console,
}

/// What a path leads to once links are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    Folder,
    /// A device, pipe or socket.
    Other,
}

/// All that a function may know of the world: files, and the phase of the run. A relative path is
/// relative to [`Host::working_dir`].
pub trait Host: Send + Sync {
    /// Returns the phase of the run. Impure functions give an unknown value before
    /// [`Phase::Apply`].
    fn phase(&self) -> Phase;
    /// Returns when the plan being made or applied was started. Without that, `plantimestamp` is
    /// unknown.
    fn plan_timestamp(&self) -> Option<SystemTime>;
    /// Returns the folder that relative paths start from.
    fn working_dir(&self) -> io::Result<PathBuf>;
    /// Returns the folder that `~` stands for, if there is one.
    fn home_dir(&self) -> Option<PathBuf>;
    /// Opens a file for reading.
    fn open(&self, path: &Path) -> io::Result<Box<dyn Read>>;
    /// Tells what a path leads to, following links.
    fn file_kind(&self, path: &Path) -> io::Result<FileKind>;
    /// Lists the names in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    /// Whether the user has asked to stop, so that long work should be given up.
    fn is_interrupted(&self) -> bool {
        false
    }
}

/// A [`Host`] that reads the real file system.
#[derive(Clone, Debug)]
pub struct DiskHost {
    phase: Phase,
    plan_timestamp: Option<SystemTime>,
    /// The folder that relative paths start from. It is empty for the process's own working folder.
    folder: PathBuf,
    home: Option<PathBuf>,
}

impl DiskHost {
    /// A host that works in the folder of the process, and knows no home folder.
    pub fn new(phase: Phase) -> Self {
        Self { phase, plan_timestamp: None, folder: PathBuf::new(), home: None }
    }

    /// Sets the time that `plantimestamp` gives.
    pub fn with_plan_timestamp(self, time: SystemTime) -> Self {
        Self { plan_timestamp: Some(time), ..self }
    }

    /// Sets the folder that a leading `~` stands for.
    pub fn with_home(self, home: Option<PathBuf>) -> Self {
        Self { home, ..self }
    }

    /// Resolves relative paths against `folder` instead.
    pub fn in_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), ..self }
    }
}

impl Host for DiskHost {
    fn phase(&self) -> Phase {
        self.phase
    }

    fn plan_timestamp(&self) -> Option<SystemTime> {
        self.plan_timestamp
    }

    fn working_dir(&self) -> io::Result<PathBuf> {
        std::path::absolute(self.folder.join("."))
    }

    fn home_dir(&self) -> Option<PathBuf> {
        self.home.clone()
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Read>> {
        Ok(Box::new(std::fs::File::open(self.folder.join(path))?))
    }

    fn file_kind(&self, path: &Path) -> io::Result<FileKind> {
        Ok(match std::fs::metadata(self.folder.join(path))? {
            found if found.is_file() => FileKind::File,
            found if found.is_dir() => FileKind::Folder,
            _ => FileKind::Other,
        })
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        std::fs::read_dir(self.folder.join(folder))?
            .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()))
            .collect()
    }
}
