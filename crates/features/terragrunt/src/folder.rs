//! Fills a unit's working folder: the source, the unit's own files over that, and then the generated files.
//!
//! The folder ends as Terragrunt would leave a new one, except that it keeps its state and its `.terraform`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use orogen_lang::{DiskHost, FileKind, Phase};
use orogen_platform::file::{self, Access};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Value;

use crate::disk::{Links, absent_is_fine, failed, is_configuration, is_copy, list, remove};
use crate::generate::is_signed;
use crate::hooks::{COPY_SOURCE, READ_CONFIG};
use crate::source::{CACHE, digest};
use crate::{GeneratedFile, Source, Unit, When, WorkingFolder, codes, manifest, paths};

const LOCK_FILE: &str = ".terraform.lock.hcl";

/// The hidden files that are copied without being asked for.
const ALWAYS_COPIED: [&str; 2] = [LOCK_FILE, ".tflint.hcl"];

/// Terragrunt's note of the source that it last copied. Without one, it copies the source again.
const VERSION_FILE: &str = ".terragrunt-source-version";

/// Downloads a [`Source::Remote`] into a folder that does not exist yet.
pub type Fetch<'a> = &'a dyn Fn(&str, &Path) -> Result<(), Diagnostic>;

/// What a path in the working folder should hold.
enum Content<'a> {
    /// A copy of this file of the source.
    OfSource(PathBuf),
    /// A copy of this file of the unit's folder.
    OfUnit(PathBuf),
    /// A link to this path, as a remote source has it.
    Link(PathBuf),
    /// A folder that has no files to copy.
    Folder,
    Generated(&'a GeneratedFile),
}

type Contents<'a> = BTreeMap<PathBuf, Content<'a>>;

impl Unit {
    /// Fills the working folder, and writes only what differs. A generated file whose contents are not
    /// known is left as it is. `output` is given the lines that the hooks for `read-config` and
    /// `init-from-module` print.
    pub fn prepare(&self, fetch: Fetch, output: &mut dyn FnMut(&str)) -> Result<(), Diagnostics> {
        let folder = self.folder.as_ref().map_err(|unknown| *unknown)?;
        self.run_hooks(When::After, READ_CONFIG, output)?;
        let mut hooks = [&self.before_hooks, &self.after_hooks].into_iter().flatten();
        let runs_hooks =
            hooks.any(|hook| hook.may_apply_to(COPY_SOURCE)) && !self.is_filled(folder);
        let mut fill = || {
            if runs_hooks {
                self.run_hooks(When::Before, COPY_SOURCE, output)?;
            }
            Ok::<_, Diagnostics>(self.fill(folder, fetch)?)
        };
        match fill() {
            Ok(()) if runs_hooks => self.run_hooks(When::After, COPY_SOURCE, output),
            Ok(()) => Ok(()),
            Err(mut errors) => {
                let text = errors.to_string();
                errors.ok(self.run_hooks(When::Failed(&text), COPY_SOURCE, output));
                Err(errors)
            }
        }
    }

    /// Makes the next [`Unit::prepare`] download a remote source again, for a branch that has moved.
    pub fn forget_download(&self) -> Result<(), Diagnostic> {
        let downloads = downloads(self.folder.as_ref().map_err(|unknown| *unknown)?);
        absent_is_fine(fs::remove_dir_all(&downloads)).map_err(failed("remove", &downloads))
    }

    /// Copies the lock file from the working folder to the unit's, unless the unit says not to.
    pub fn copy_lock_file_back(&self) -> Result<(), Diagnostic> {
        let from = self.folder.as_ref().map_err(|unknown| *unknown)?.path.join(LOCK_FILE);
        let to = self.dir.join(LOCK_FILE);
        let is_wanted = self.terraform.as_ref().and_then(|it| it.flag("copy_terraform_lock_file"));
        if is_wanted == Some(false) || !from.exists() {
            return Ok(());
        }
        let bytes = fs::read(&from).map_err(failed("read", &from))?;
        if fs::read(&to).is_ok_and(|old| old == bytes) {
            return Ok(());
        }
        fs::write(&to, bytes).map_err(failed("write", &to))
    }

    /// Whether the folder has every file of the source already.
    fn is_filled(&self, folder: &WorkingFolder) -> bool {
        let is_current = |(path, content): (&PathBuf, &Content)| {
            matches!(content, Content::Generated(_)) || self.is_current(path, content)
        };
        self.contents(folder).is_ok_and(|(contents, _)| contents.iter().all(is_current))
    }

    fn fill(&self, folder: &WorkingFolder, fetch: Fetch) -> Result<(), Diagnostic> {
        let version_file = folder.top.join(VERSION_FILE);
        let is_downloaded = download(folder, fetch)?;
        let (contents, of_source) = self.contents(folder)?;
        fs::create_dir_all(&folder.path).map_err(failed("create", &folder.path))?;

        let of_unit = contents.keys().filter(|path| !of_source.contains(*path));
        let of_unit = of_unit.filter(|path| path.starts_with(&folder.path)).cloned().collect();
        let mut stale = Vec::new();
        let mut lists = Vec::new();
        for (place, name, mut files) in [
            (&folder.top, manifest::OF_SOURCE, of_source),
            (&folder.path, manifest::OF_UNIT, of_unit),
        ] {
            files.retain(|path| {
                !self.is_kept(path) && !matches!(contents.get(path), Some(Content::Folder))
            });
            let listed = manifest::read(place, name);
            if listed != files {
                stale.extend(listed);
                lists.push((place, name, files));
            }
        }
        let entries = folder.path.read_dir().map_err(failed("read", &folder.path))?;
        let strays = entries.flatten().map(|entry| entry.path());
        let strays = strays.filter(|path| is_configuration(path) && !contents.contains_key(path));
        stale.extend(strays.filter(|path| fs::read(path).is_ok_and(|bytes| is_signed(&bytes))));
        // Terragrunt keeps no list of what it downloads, and it may have downloaded another version.
        if matches!(folder.source, Source::Remote(_)) && (is_downloaded || version_file.exists()) {
            let history = folder.top.join(".git");
            absent_is_fine(fs::remove_dir_all(&history)).map_err(failed("remove", &history))?;
            let all = list(&folder.top, &folder.top, Links::Keep, &|name| name != ".terraform")?;
            stale.extend(
                all.into_keys().map(|it| folder.top.join(it)).filter(|it| is_configuration(it)),
            );
            stale.push(version_file.clone());
        }
        stale.retain(|path| !contents.contains_key(path) && !self.is_kept(path));
        let outdated: Vec<_> =
            contents.iter().filter(|(path, it)| !self.is_current(path, it)).collect();
        if !stale.is_empty() || !outdated.is_empty() {
            stale.insert(0, version_file);
        }

        for path in &stale {
            remove(path, &folder.top).map_err(failed("remove", path))?;
        }
        // A file is listed before it is written, so that a kill leaves no copy that nobody would remove.
        for (place, name, files) in lists {
            manifest::write(place, name, &files).map_err(failed("write", &place.join(name)))?;
        }
        outdated
            .into_iter()
            .try_for_each(|(path, it)| write(path, it).map_err(failed("write", path)))
    }

    /// Returns what the folder should hold, and the paths that the source has a file for.
    fn contents(
        &self,
        folder: &WorkingFolder,
    ) -> Result<(Contents<'_>, BTreeSet<PathBuf>), Diagnostic> {
        let package = package(folder);
        let module = paths::relative(&folder.top, &folder.path);
        if !package.join(&module).is_dir() {
            let detail = match folder.local_module() {
                Some(path) => {
                    format!("The source names {}, which is not a folder.", path.display())
                }
                None => format!("The source has no folder {}.", module.display()),
            };
            return Err(Diagnostic::error(codes::INVALID_MODULE_SOURCE, detail).at(folder.span));
        }
        let mut contents = Contents::new();
        let is_remote = matches!(folder.source, Source::Remote(_));
        let files = match is_remote {
            true => list(&package, &folder.top, Links::Keep, &|name| name != ".git")?,
            false => self.files_to_copy(&package, folder)?,
        };
        for (file, kind) in files {
            let from = package.join(&file);
            let content = match is_remote.then(|| from.read_link()) {
                _ if kind == FileKind::Folder => Content::Folder,
                Some(Ok(target)) => Content::Link(target),
                _ => Content::OfSource(from),
            };
            contents.insert(folder.top.join(file), content);
        }
        let of_source = contents.keys().cloned().collect();
        for (file, kind) in self.files_to_copy(&self.dir, folder)? {
            let from = self.dir.join(&file);
            let content =
                if kind == FileKind::Folder { Content::Folder } else { Content::OfUnit(from) };
            contents.insert(folder.path.join(file), content);
        }
        let files = self.disabled.iter().map(|file| (file, false));
        for (file, is_enabled) in files.chain(self.generated.iter().map(|file| (file, true))) {
            let path = paths::resolve(&folder.path, &file.path);
            let read = |path: &Path| fs::read(path).unwrap_or_default();
            let is_outside = !path.starts_with(&folder.top);
            let takes_place = match contents.get(&path) {
                Some(Content::OfSource(from) | Content::OfUnit(from)) => {
                    file.replaces(|| read(from))?
                }
                Some(Content::Link(_) | Content::Folder) => file.replaces(Vec::new)?,
                Some(Content::Generated(other)) => {
                    file.replaces(|| other.contents.clone().unwrap_or_default())?
                }
                None if is_outside && path.exists() => {
                    file.contents == Ok(read(&path)) || file.replaces(|| read(&path))?
                }
                None => is_enabled,
            };
            match (takes_place, is_enabled) {
                (true, true) => drop(contents.insert(path, Content::Generated(file))),
                (true, false) => drop(contents.remove(&path)),
                (false, _) => {}
            }
        }
        Ok((contents, of_source))
    }

    /// Lists the files to copy from a local folder, relative to it.
    fn files_to_copy(
        &self,
        from: &Path,
        folder: &WorkingFolder,
    ) -> Result<BTreeMap<PathBuf, FileKind>, Diagnostic> {
        let cache = paths::folder_of(paths::folder_of(&folder.top));
        let is_visible = |name: &str| !name.starts_with('.') || ALWAYS_COPIED.contains(&name);
        let mut files = list(from, cache, Links::Follow, &is_visible)?;
        let is_ours = |file: &PathBuf| {
            file.iter().any(|part| part == CACHE || part == ".terraform")
                || from.join(file).starts_with(cache)
        };
        let included = self.matches(from, "include_in_copy")?.into_iter().filter(|it| !is_ours(it));
        files.extend(included.map(|file| (file, FileKind::File)));
        for file in self.matches(from, "exclude_from_copy")? {
            files.remove(&file);
        }
        Ok(files)
    }

    /// Lists the files in `from` that a list of patterns matches, with those in the folders that it matches.
    fn matches(&self, from: &Path, argument: &str) -> Result<Vec<PathBuf>, Diagnostic> {
        let Some(block) = &self.terraform else { return Ok(Vec::new()) };
        let fileset = orogen_functions::lookup("fileset").expect("the language has fileset");
        let (host, mut files) = (DiskHost::new(Phase::Apply).in_folder(from), Vec::new());
        for pattern in block.texts(argument).flat_map(|it| [it.to_owned(), format!("{it}/**")]) {
            let found = fileset.call(vec![".".into(), pattern.into()], &host).map_err(|error| {
                let detail = format!("In {argument}, {error}.");
                Diagnostic::error(codes::INVALID_UNIT_SETTING, detail).at(block.span)
            })?;
            let found = found.children().iter().filter_map(Value::as_str);
            files.extend(found.filter(|path| !path.starts_with("../")).map(PathBuf::from));
        }
        Ok(files)
    }

    /// Whether a path holds state, a journal or what `init` installed. It is never replaced or removed.
    fn is_kept(&self, path: &Path) -> bool {
        let Ok(folder) = &self.folder else { return true };
        let is_state = |name: &str| {
            name == ".terraform" || name.contains(".tfstate") || name.ends_with(".journal")
        };
        let local = self.backend.iter().flatten().filter(|backend| backend.kind == "local");
        let settings =
            local.flat_map(|backend| backend.settings.children()).filter_map(Value::as_str);
        let mut places =
            settings.filter(|it| !it.is_empty()).map(|it| paths::resolve(&folder.path, it));
        let mut parts = path.strip_prefix(&folder.top).into_iter().flatten();
        parts.any(|part| part.to_str().is_some_and(is_state))
            || places.any(|place| !folder.path.starts_with(&place) && path.starts_with(place))
    }

    /// Whether `path` needs no writing.
    fn is_current(&self, path: &Path, content: &Content) -> bool {
        let found = path.symlink_metadata();
        match (content, found) {
            (Content::Generated(GeneratedFile { contents: Err(_), .. }), _) => true,
            (_, Err(_)) => false,
            (Content::Generated(file), Ok(_)) => {
                (!file.is_sensitive || file::is_private(path))
                    && fs::read(path).ok() == file.contents.clone().ok()
            }
            (Content::Folder, _) => true,
            (Content::Link(target), _) => path.read_link().is_ok_and(|it| it == *target),
            // The source's lock file is only a start, which `init` adds to.
            (Content::OfSource(_), _) if path.ends_with(LOCK_FILE) => true,
            (Content::OfSource(from) | Content::OfUnit(from), Ok(found)) => {
                is_copy(from, path, &found).unwrap_or(false) || self.is_kept(path)
            }
        }
    }
}

fn write(path: &Path, content: &Content) -> io::Result<()> {
    // The old file goes first, as it may be a link or be readable by others.
    absent_is_fine(fs::remove_file(path))?;
    fs::create_dir_all(paths::folder_of(path))?;
    match content {
        Content::OfSource(from) | Content::OfUnit(from) => file::copy_with_time(from, path),
        Content::Folder => fs::create_dir(path),
        Content::Link(target) => file::symlink(target, path),
        Content::Generated(generated) => {
            let access = if generated.is_sensitive { Access::Private } else { Access::Public };
            file::create(path, access)?.write_all(generated.contents.as_deref().unwrap_or_default())
        }
    }
}

/// Returns the folder beside the copy that holds a remote source as it was downloaded.
fn downloads(folder: &WorkingFolder) -> PathBuf {
    folder.top.with_extension("download")
}

/// Returns the folder that the source is copied from.
fn package(folder: &WorkingFolder) -> PathBuf {
    match &folder.source {
        Source::Local(package) => package.clone(),
        Source::Remote(address) => downloads(folder).join(digest(address)),
    }
}

/// Downloads a remote source unless that has been done, and tells whether it did.
fn download(folder: &WorkingFolder, fetch: Fetch) -> Result<bool, Diagnostic> {
    let Source::Remote(address) = &folder.source else { return Ok(false) };
    let (downloads, package) = (downloads(folder), package(folder));
    if package.exists() {
        return Ok(false);
    }
    absent_is_fine(fs::remove_dir_all(&downloads)).map_err(failed("remove", &downloads))?;
    fs::create_dir_all(&downloads).map_err(failed("create", &downloads))?;
    let draft = downloads.join("partial");
    fetch(address, &draft).map_err(|error| crate::reader::located(error, folder.span))?;
    file::rename(&draft, &package).map_err(failed("create", &package))?;
    Ok(true)
}
