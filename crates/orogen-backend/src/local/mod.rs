//! The `local` backend: files in the working folder.

mod file;

use std::fs;
use std::path::PathBuf;

use crate::files::{dated_name, if_present, with_suffix};
use crate::{Backend, DEFAULT_WORKSPACE, Storage, StorageError};

const STATE_FILE: &str = "terraform.tfstate";

pub struct Local {
    default_state: PathBuf,
    workspace_dir: PathBuf,
    paths: LocalPaths,
}

/// What the command line says about files. It overrides the backend's settings and the workspace.
#[derive(Clone, Debug, Default)]
pub struct LocalPaths {
    /// `-state`.
    pub state: Option<PathBuf>,
    /// `-state-out`.
    pub state_out: Option<PathBuf>,
    /// `-backup`; `-` keeps none.
    pub backup: Option<PathBuf>,
    /// Without `-backup`, put the time in the backup's name, so that it replaces no earlier one.
    pub dated_backup: bool,
}

impl Local {
    pub fn new(path: Option<PathBuf>, workspace_dir: Option<PathBuf>, paths: LocalPaths) -> Self {
        Self {
            default_state: path.unwrap_or(STATE_FILE.into()),
            workspace_dir: workspace_dir.unwrap_or("terraform.tfstate.d".into()),
            paths,
        }
    }
}

impl Backend for Local {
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
