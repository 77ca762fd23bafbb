//! Installs the modules that a configuration calls.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use orogen_addr::{Constraints, clean_file_path};
use orogen_platform::file::real_path;

use super::manifest::Record;
use super::source::{Package, Source};
use super::store::{HeldPackage, ModuleCache, Release};
use super::{Call, Manifest};
use crate::error::{IoContext, Result, fail};
use crate::files::{self, StagedPath};
use crate::{Session, Workdir, parallel};

/// What becomes of the files whose names start with a dot, when a module is copied to be a root.
#[derive(Clone, Copy)]
pub enum HiddenFiles {
    /// As `init -from-module` does.
    LeftOut,
    /// As Terragrunt does.
    Kept,
}

/// Installs modules in rounds, as a module's own calls are known only once it is here: load the
/// configuration, giving each call to [`Self::resolve`]; call [`Self::fetch`]; and go on until that
/// has nothing to do. Then [`Self::finish`].
pub struct ModuleInstaller<'a> {
    session: &'a Session<'a>,
    manifest: Manifest,
    upgrade: bool,
    /// The calls that have been dealt with in this run.
    settled: BTreeMap<String, Result<String>>,
    /// The calls that are in a package of their own.
    packages: BTreeSet<String>,
    awaited: Vec<PendingCall>,
    cache: ModuleCache<'a>,
}

/// A call whose package is yet to be fetched.
struct PendingCall {
    key: String,
    package: Package,
    subdir: String,
    version: Constraints,
}

impl<'a> ModuleInstaller<'a> {
    /// Makes an installer. With `upgrade`, modules that are already installed are fetched again.
    pub fn new(session: &'a Session<'a>, upgrade: bool) -> Self {
        let workdir = session.workdir;
        Self {
            session,
            manifest: Manifest::read(workdir).unwrap_or_else(|_| Manifest::empty(workdir)),
            upgrade,
            settled: BTreeMap::new(),
            packages: BTreeSet::new(),
            awaited: Vec::new(),
            cache: ModuleCache::new(session, upgrade),
        }
    }

    /// Gives the module's folder, or `None` if it awaits [`Self::fetch`].
    pub fn resolve(&mut self, call: &Call<'_>) -> Result<Option<String>> {
        let key = call.key.clone();
        if let Some(outcome) = self.settled.get(&key) {
            return outcome.clone().map(Some);
        }
        let source = &call.source;
        let installed = self.manifest.locate(call).ok().filter(|_| !self.upgrade);
        let installed = installed.map(str::to_owned);
        let dir = match source {
            Source::Local(path) => {
                let dir = self.local_dir(call, path)?;
                if installed.as_ref() != Some(&dir) {
                    self.record(&key, source, String::new(), &dir);
                }
                dir
            }
            Source::Remote(package, subdir) => {
                self.packages.insert(key.clone());
                let Some(dir) = installed else {
                    let (package, subdir) = (package.clone(), subdir.clone());
                    let version = call.version.clone();
                    self.awaited.push(PendingCall { key, package, subdir, version });
                    return Ok(None);
                };
                dir
            }
        };
        self.settled.insert(key, Ok(dir.clone()));
        Ok(Some(dir))
    }

    /// Fetches the awaited modules, each package once. False if there were none. A failure is
    /// reported by the next [`Self::resolve`] of each call that it concerns.
    pub fn fetch(&mut self) -> bool {
        let awaited = std::mem::take(&mut self.awaited);
        let selected = parallel::map(&awaited, |it| self.cache.select(&it.package, &it.version));
        let mut callers = BTreeMap::<Release, Vec<&PendingCall>>::new();
        for (call, release) in awaited.iter().zip(selected) {
            match release {
                Ok(release) => callers.entry(release).or_default().push(call),
                Err(error) => drop(self.settled.insert(call.key.clone(), Err(error))),
            }
        }
        let callers = Vec::from_iter(callers);
        let placed = parallel::map(&callers, |(release, calls)| {
            let held = self.cache.hold(release, &calls[0].key);
            parallel::map(calls, |call| self.place(held.as_ref().map_err(Clone::clone)?, call))
        });
        for ((release, calls), dirs) in callers.iter().zip(placed) {
            let version = release.version.as_ref().map(ToString::to_string);
            for (call, dir) in calls.iter().zip(dirs) {
                if let Ok(dir) = &dir {
                    let source = Source::Remote(call.package.clone(), call.subdir.clone());
                    self.record(&call.key, &source, version.clone().unwrap_or_default(), dir);
                }
                self.settled.insert(call.key.clone(), dir);
            }
        }
        !awaited.is_empty()
    }

    /// Copies the files of a module into the working folder itself, but for the hidden ones.
    pub fn copy_into_workdir(
        &self,
        source: &str,
        version: &Constraints,
        hidden: HiddenFiles,
    ) -> Result<()> {
        let workdir = self.session.workdir;
        let root = workdir.resolve(".");
        match Source::read(source, workdir.flavor)? {
            Source::Local(path) => copy_module(&workdir.resolve(path), &root, hidden),
            Source::Remote(package, subdir) => {
                let release = self.cache.select(&package, version)?;
                let held = self.cache.hold(&release, "the root module")?;
                copy_module(&held.files.join(held.locate(&subdir)?), &root, hidden)
            }
        }
    }

    /// Writes the manifest. Call it after a failure too, so that what was fetched is kept.
    pub fn finish(self) -> Result<()> {
        if self.settled.is_empty() {
            return Ok(());
        }
        self.manifest.write()
    }

    /// Gives a call its own copy of a package, since modules write files under `path.module`.
    fn place(&self, held: &HeldPackage, call: &PendingCall) -> Result<String> {
        let subdir = held.locate(&call.subdir)?;
        let dir = self.session.workdir.modules_dir().join(&call.key);
        let target = self.session.workdir.resolve(&dir);
        if held.is_local {
            files::link(&held.files, &target)?;
        } else {
            let staged = StagedPath::beside(&target)?;
            files::copy_tree(&held.files, &staged.path(), |name| name == ".git", &files::copy)?;
            staged.commit()?;
        }
        Ok(clean_file_path(dir.join(subdir)))
    }

    fn local_dir(&self, call: &Call<'_>, path: &str) -> Result<String> {
        let workdir = self.session.workdir;
        let dir = clean_file_path(format!("{}/{path}", call.caller_dir));
        let key = &call.key;
        let mut callers = key.rmatch_indices('.').map(|(end, _)| &key[..end]);
        if let Some(package) = callers.find(|caller| self.packages.contains(*caller)) {
            let root = clean_file_path(workdir.modules_dir().join(package));
            let is_in = |root: &str| Path::new(&dir).starts_with(root);
            if !is_in(&root) && !is_in(&without_links(workdir, root)) {
                fail!("{path} lies outside the package that the calling module came in.");
            }
        }
        match fs::metadata(workdir.resolve(&dir)) {
            Ok(metadata) if metadata.is_dir() => Ok(without_links(workdir, dir)),
            Ok(_) => fail!("{dir} is a file. A module's source is a folder."),
            Err(cause) => fail!("The folder {dir} cannot be read: {cause}."),
        }
    }

    fn record(&mut self, key: &str, source: &Source, version: String, dir: &str) {
        self.session.progress.step(&format!("- {key} in {dir}"));
        let record =
            Record { key: key.into(), source: source.to_string(), version, dir: dir.into() };
        self.manifest.records.insert(key.to_owned(), record);
    }
}

fn copy_module(from: &Path, to: &Path, hidden: HiddenFiles) -> Result<()> {
    let real = |dir: &Path| real_path(dir).doing("read", dir);
    if real(to)?.starts_with(real(from)?) {
        fail!("A module cannot be copied into a folder of its own.");
    }
    // With the source's `.terraform`, the copy would work on the source's backend and workspace.
    let left_out: fn(&str) -> bool = match hidden {
        HiddenFiles::LeftOut => |name| name.starts_with('.'),
        HiddenFiles::Kept => |name| matches!(name, ".git" | ".terraform"),
    };
    files::copy_tree(from, to, left_out, &|from, to| {
        if to.exists() {
            fail!("{} is in the way. Use an empty folder.", to.display());
        }
        files::copy(from, to)
    })
}

/// The same folder by a path that goes through no link, as Terraform and OpenTofu give `path.module`.
/// Unlike a canonical path, it stays relative where it can.
fn without_links(workdir: &Workdir, mut dir: String) -> String {
    const MOST_LINKS: usize = 255;
    for _ in 0..MOST_LINKS {
        let path = PathBuf::from(&dir);
        let outermost = (path.ancestors().filter(|part| *part != ""))
            .filter_map(|part| Some((part, fs::read_link(workdir.resolve(part)).ok()?)))
            .last();
        let Some((link, target)) = outermost else {
            break;
        };
        let rest = path.strip_prefix(link).unwrap_or(&path);
        dir = clean_file_path(link.with_file_name(target).join(rest));
    }
    dir
}
