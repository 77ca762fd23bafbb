//! Which workspace is current.

use std::io::ErrorKind;

use orogen_backend::{DEFAULT_WORKSPACE, check_workspace_name};
use orogen_syntax::Diagnostic;

use super::file_error;
use crate::Root;

/// The file in the data folder that holds the selected workspace's name.
const SELECTION_FILE: &str = "environment";

impl Root {
    /// The name of the current workspace: `TF_WORKSPACE`, or else the one that was last selected.
    pub fn workspace(&self) -> Result<String, Diagnostic> {
        let path = self.data_file(SELECTION_FILE);
        let (name, origin) = match self.workspace_override() {
            Some(name) => (name.to_owned(), "TF_WORKSPACE".into()),
            None => match std::fs::read_to_string(&path) {
                Ok(text) => (text.trim().to_owned(), path.display().to_string()),
                Err(error) if error.kind() == ErrorKind::NotFound => Default::default(),
                Err(error) => return Err(file_error("read the selected workspace", &path, &error)),
            },
        };
        if name.is_empty() {
            return Ok(DEFAULT_WORKSPACE.into());
        }
        check_workspace_name(&name).map_err(|mut error| {
            error.detail += &format!(" The name comes from {origin}.");
            error
        })?;
        Ok(name)
    }

    /// The workspace that `TF_WORKSPACE` names, which beats any selection.
    pub(crate) fn workspace_override(&self) -> Option<&str> {
        self.setting("TF_WORKSPACE")
    }

    pub(crate) fn record_workspace(&self, name: &str) -> Result<(), Diagnostic> {
        let path = self.data_file(SELECTION_FILE);
        std::fs::create_dir_all(self.resolve(&self.data_dir))
            .and_then(|()| std::fs::write(&path, name))
            .map_err(|error| file_error("select the workspace", &path, &error))
    }
}
