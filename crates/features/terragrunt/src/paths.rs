//! Paths as Terragrunt computes them: from their text, without following links.

use std::path::{Path, PathBuf};

use orogen_addr::{PathStyle, clean_file_path};
use orogen_value::Value;

/// Returns the clean path that `path` names when it is written in `folder`.
pub(crate) fn resolve(folder: &Path, path: impl AsRef<Path>) -> PathBuf {
    let joined = folder.join(path);
    joined.to_str().map(|text| clean_file_path(text).into()).unwrap_or(joined)
}

/// Returns the way from one clean, absolute path to another.
pub(crate) fn relative(from: &Path, to: &Path) -> PathBuf {
    let shared = from.iter().zip(to).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..".as_ref());
    let way: PathBuf = up.chain(to.iter().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

/// Returns the folder that holds `file`.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// The text has slashes on every system, since it may become the name of a state.
pub(crate) fn to_value(path: impl AsRef<Path>) -> Value {
    Value::string(&*PathStyle::NATIVE.with_slashes(&path.as_ref().to_string_lossy()))
}
