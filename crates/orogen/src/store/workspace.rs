//! Which workspace is current.

use std::io::ErrorKind;
use std::path::PathBuf;

use orogen_backend::{DEFAULT_WORKSPACE, check_workspace_name};
use orogen_syntax::Diagnostic;

use super::file_error;
use crate::context::{Context, setting};

fn selection_file(cx: &Context) -> PathBuf {
    cx.data_dir.join("environment")
}

/// `TF_WORKSPACE`, which beats the selection.
pub fn workspace_override() -> Option<String> {
    setting("TF_WORKSPACE")
}

pub fn workspace(cx: &Context) -> Result<String, Diagnostic> {
    let path = selection_file(cx);
    let (name, origin) = match workspace_override() {
        Some(name) => (name, "TF_WORKSPACE".into()),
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

pub fn select_workspace(cx: &Context, name: &str) -> Result<(), Diagnostic> {
    let path = selection_file(cx);
    std::fs::create_dir_all(&cx.data_dir)
        .and_then(|()| std::fs::write(&path, name))
        .map_err(|error| file_error("select the workspace", &path, &error))
}
