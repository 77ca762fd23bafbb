//! Listing, comparing and removing the files of a working folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use orogen_lang::FileKind;
use orogen_platform::file::{Status, real_path};
use orogen_syntax::Diagnostic;

use crate::codes;

/// Whether `path` is the same as `from`. Neither is read if the copy has the same time and was made later.
pub(crate) fn is_copy(from: &Path, path: &Path, copy: &fs::Metadata) -> io::Result<bool> {
    let original = from.metadata()?;
    if original.len() != copy.len() || original.permissions() != copy.permissions() {
        return Ok(false);
    }
    let is_later = Status::at(path)?.changed > Status::at(from)?.changed;
    Ok(is_later && original.modified()? == copy.modified()? || fs::read(from)? == fs::read(path)?)
}

/// Removes a file of the copy at `top`, unless a link on the way leads out of the copy.
pub(crate) fn remove(path: &Path, top: &Path) -> io::Result<()> {
    let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != top);
    if folders.any(Path::is_symlink) { Ok(()) } else { absent_is_fine(fs::remove_file(path)) }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Links {
    Follow,
    Keep,
}

/// Lists the files under `top` whose every name is `wanted`, and the folders that have none. The paths are
/// relative to `top`, and the folder `except` is left out.
pub(crate) fn list(
    top: &Path,
    except: &Path,
    links: Links,
    wanted: &dyn Fn(&str) -> bool,
) -> Result<BTreeMap<PathBuf, FileKind>, Diagnostic> {
    let (mut files, mut folders) = (BTreeMap::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let (place, count) = (top.join(&folder), files.len() + folders.len());
        for entry in place.read_dir().map_err(failed("read", &place))? {
            let entry = entry.map_err(failed("read", &place))?;
            let (name, path) = (entry.file_name(), entry.path());
            if !wanted(&name.to_string_lossy()) || path == except {
                continue;
            }
            let mut kind = entry.file_type().map_err(failed("read", &path))?;
            if kind.is_symlink() && links == Links::Follow {
                // A link that is broken, or that leads to a folder above it, is passed over.
                let Ok(target) = real_path(&path) else { continue };
                let is_below = |it: &Path| real_path(it).is_ok_and(|it| it.starts_with(&target));
                if place.ancestors().any(is_below) {
                    continue;
                }
                kind = target.metadata().map_err(failed("read", &path))?.file_type();
            }
            if kind.is_dir() {
                folders.push(folder.join(name));
            } else if kind.is_file() || kind.is_symlink() {
                files.insert(folder.join(name), FileKind::File);
            }
        }
        if files.len() + folders.len() == count && place != top {
            files.insert(folder, FileKind::Folder);
        }
    }
    Ok(files)
}

fn has_ending(path: &Path, endings: &[&str]) -> bool {
    let name = path.to_string_lossy();
    let name = name.strip_suffix(".json").unwrap_or(&name);
    endings.iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn is_module_file(path: &Path) -> bool {
    has_ending(path, &[".tf", ".tofu"])
}

/// Whether a file would change a plan merely by being there.
pub(crate) fn is_configuration(path: &Path) -> bool {
    is_module_file(path) || has_ending(path, &[".tfvars"])
}

pub(crate) fn absent_is_fine(outcome: io::Result<()>) -> io::Result<()> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

pub(crate) fn failed(verb: &str, path: &Path) -> impl FnOnce(io::Error) -> Diagnostic {
    move |error| {
        let detail = format!("Cannot {verb} {}: {error}.", path.display());
        Diagnostic::error(codes::CANNOT_PREPARE_UNIT, detail)
    }
}
