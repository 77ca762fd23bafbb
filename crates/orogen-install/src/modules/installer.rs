//! Installs the modules that a configuration calls.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::manifest::Record;
use super::source::Source;
use super::{Call, Manifest};
use crate::error::{Result, fail};
use crate::{Session, Workdir, files};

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
}

impl<'a> ModuleInstaller<'a> {
    /// With `upgrade`, modules that are already installed are fetched again.
    pub fn new(session: &'a Session<'a>, upgrade: bool) -> Self {
        let workdir = session.workdir;
        Self {
            session,
            manifest: Manifest::read(workdir).unwrap_or_else(|_| Manifest::empty(workdir)),
            upgrade,
            settled: BTreeMap::new(),
            packages: BTreeSet::new(),
        }
    }

    /// The module's folder, or None if it awaits [`Self::fetch`].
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
            Source::Remote(..) => {
                self.packages.insert(key.clone());
                let Some(dir) = installed else {
                    fail!(
                        "Installing modules from registries, repositories and archives is not supported. Use a local path."
                    );
                };
                dir
            }
        };
        self.settled.insert(key, Ok(dir.clone()));
        Ok(Some(dir))
    }

    /// Fetches the modules that are awaited. False if there were none.
    pub fn fetch(&mut self) -> bool {
        false
    }

    /// Writes the manifest. Call it after a failure too, so that what was fetched is kept.
    pub fn finish(self) -> Result<()> {
        if self.settled.is_empty() {
            return Ok(());
        }
        self.manifest.write()
    }

    fn local_dir(&self, call: &Call<'_>, path: &str) -> Result<String> {
        let workdir = self.session.workdir;
        let dir = files::clean(&format!("{}/{path}", call.caller_dir));
        let key = &call.key;
        let mut callers = key.rmatch_indices('.').map(|(end, _)| &key[..end]);
        if let Some(package) = callers.find(|caller| self.packages.contains(*caller)) {
            let root = files::clean(&workdir.modules_dir().join(package).to_string_lossy());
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
        let record = Record {
            key: key.to_owned(),
            source: source.to_string(),
            version,
            dir: dir.to_owned(),
        };
        self.manifest.records.insert(key.to_owned(), record);
    }
}

/// The same folder by a path that goes through no link, as the references give `path.module`.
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
        dir = files::clean(&link.with_file_name(target).join(rest).to_string_lossy());
    }
    dir
}
