//! The `local` backend: files in the working folder.

mod file;

use std::fs;
use std::path::{Path, PathBuf};

use crate::files::{dated_name, if_present, with_suffix};
use crate::{Backend, DEFAULT_WORKSPACE, Storage, StorageError};

const STATE_FILE: &str = "terraform.tfstate";

/// The `local` backend, which keeps each workspace's state in a file.
pub struct LocalBackend {
    default_state: PathBuf,
    workspace_dir: PathBuf,
    paths: LocalPaths,
}

/// The state files that the command line names. They override the backend's settings and the workspace.
#[derive(Clone, Debug, Default)]
pub struct LocalPaths {
    /// The file to read, from `-state`.
    pub state: Option<PathBuf>,
    /// The file to write, from `-state-out`.
    pub state_out: Option<PathBuf>,
    /// The file for the previous state, from `-backup`. With `-`, none is kept.
    pub backup: Option<PathBuf>,
    /// Without `-backup`, put the time in the backup's name, so that it replaces no earlier one.
    pub dated_backup: bool,
}

impl LocalBackend {
    /// Makes the backend from its settings. It touches no file yet.
    pub fn new(path: Option<PathBuf>, workspace_dir: Option<PathBuf>, paths: LocalPaths) -> Self {
        Self {
            default_state: path.unwrap_or(STATE_FILE.into()),
            workspace_dir: workspace_dir.unwrap_or("terraform.tfstate.d".into()),
            paths,
        }
    }

    /// The same backend, with its relative paths taken from `folder`.
    #[must_use]
    pub fn in_folder(self, folder: &Path) -> Self {
        let Self { default_state, workspace_dir, mut paths } = self;
        let backup = paths.backup.as_mut().filter(|path| path.as_os_str() != "-");
        for path in [paths.state.as_mut(), paths.state_out.as_mut(), backup].into_iter().flatten() {
            *path = folder.join(&path);
        }
        Self {
            default_state: folder.join(default_state),
            workspace_dir: folder.join(workspace_dir),
            paths,
        }
    }
}

impl Backend for LocalBackend {
    fn workspaces(&self) -> Result<Vec<String>, StorageError> {
        let failed = |error| StorageError::io("list", &self.workspace_dir, &error);
        let entries = if_present(fs::read_dir(&self.workspace_dir)).map_err(failed)?;
        let mut names = Vec::new();
        for entry in entries.into_iter().flatten() {
            let entry = entry.map_err(failed)?;
            if entry.path().is_dir() && entry.file_name() != DEFAULT_WORKSPACE {
                names.push(entry.file_name().to_string_lossy().into_owned());
            }
        }
        names.sort();
        names.insert(0, DEFAULT_WORKSPACE.into());
        Ok(names)
    }

    fn create_workspace(&self, name: &str) -> Result<(), StorageError> {
        if name == DEFAULT_WORKSPACE {
            return Ok(());
        }
        let folder = self.workspace_dir.join(name);
        fs::create_dir_all(&folder).map_err(|error| StorageError::io("create", &folder, &error))
    }

    fn storage(&self, workspace: &str) -> Result<Box<dyn Storage>, StorageError> {
        let has_folder = self.paths.state.is_none() && workspace != DEFAULT_WORKSPACE;
        let folder = has_folder.then(|| self.workspace_dir.join(workspace));
        let input = match &folder {
            Some(folder) => folder.join(STATE_FILE),
            None => self.paths.state.as_ref().unwrap_or(&self.default_state).clone(),
        };
        let output = (self.paths.state_out.clone()).unwrap_or_else(|| input.clone());
        let backup = match &self.paths.backup {
            Some(path) => (path.as_os_str() != "-").then(|| path.clone()),
            None if self.paths.dated_backup => Some(dated_name(&output, ".backup")),
            None => Some(with_suffix(&output, ".backup")),
        };
        Ok(Box::new(file::StateOnDisk::new(input, output, backup, folder)))
    }
}
