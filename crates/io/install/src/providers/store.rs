//! The cache of unpacked providers that a user's projects share.

use std::fs;
use std::path::{Path, PathBuf};

use orogen_addr::{ProviderAddr, Version};
use orogen_platform::file::HAS_SYMLINKS;
use tempfile::TempDir;

use super::hash::Hasher;
use super::installed::package_dir;
use crate::error::{IoContext, Result};
use crate::files::{self, StagedPath};
use crate::{Platform, Settings, Workdir};

/// The cache of unpacked providers.
pub(super) struct ProviderCache {
    root: PathBuf,
    owner: CacheOwner,
}

/// The owner of a cache, which decides how its packages reach a working folder.
enum CacheOwner {
    /// `TF_PLUGIN_CACHE_DIR`, which Terraform and OpenTofu share and link to.
    Chosen,
    Own,
    /// For one run, when no cache can be written.
    Temporary {
        _dir: TempDir,
    },
}

impl ProviderCache {
    pub fn open(settings: &Settings, workdir: &Workdir) -> Result<Self> {
        let own = settings.environment.cache_dir();
        let candidates = [
            (settings.plugin_cache_dir.clone(), CacheOwner::Chosen),
            (own.map(|dir| dir.join("providers-v1")), CacheOwner::Own),
        ];
        for (root, owner) in candidates {
            if let Some(root) = root.filter(|root| files::is_writable(root)) {
                return Ok(Self { root, owner });
            }
        }
        let providers = workdir.providers_dir();
        let dir = tempfile::tempdir_in(files::make_parent(&providers)?);
        let dir = dir.doing("write beside", &providers)?;
        Ok(Self { root: dir.path().to_owned(), owner: CacheOwner::Temporary { _dir: dir } })
    }

    /// Waits until no other run is working on the package.
    pub fn entry(
        &self,
        provider: &ProviderAddr,
        version: &Version,
        platform: &Platform,
    ) -> Result<Entry> {
        let dir = package_dir(&self.root, provider, version, platform);
        let is_linked_to = matches!(self.owner, CacheOwner::Chosen);
        Ok(Entry { _lock: files::lock(&dir)?, is_linked_to, dir })
    }
}

/// The place of one package, which may be empty.
pub(super) struct Entry {
    pub dir: PathBuf,
    is_linked_to: bool,
    _lock: fs::File,
}

/// The hashes of one package.
#[derive(Clone)]
pub(super) struct Hashes {
    pub content: String,
    /// The hash of the archive that it was unpacked from, if that is known.
    pub archive: Option<String>,
}

impl Hashes {
    pub fn all(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.content).chain(&self.archive)
    }
}

impl Entry {
    /// Hashes what is here now, so that a damaged package matches nothing.
    pub fn hashes(&self, hasher: &Hasher) -> Option<Hashes> {
        let content = hasher.folder(&self.dir).ok()?;
        let origin = fs::read_to_string(self.origin_path()).unwrap_or_default();
        let archive = origin.strip_prefix(&format!("{content} "));
        Some(Hashes { archive: archive.map(str::to_owned), content })
    }

    /// Notes which archive the verified package here came from.
    pub fn record(&self, hashes: &Hashes) -> Result<()> {
        let origin = hashes.all().cloned().collect::<Vec<_>>().join(" ");
        files::write(&self.origin_path(), origin.as_bytes())
    }

    /// Puts the package in a working folder. From our own cache it gets files of its own, so that
    /// the folder still works after the cache is emptied, or on another machine.
    pub fn place(&self, target: &Path, hasher: &Hasher) -> Result<()> {
        if self.is_linked_to {
            return link_or_share(&self.dir, target, hasher);
        }
        share(&self.dir, target, hasher)
    }

    /// Where a download waits to be finished, by this run or a later one.
    pub fn partial_path(&self) -> PathBuf {
        self.dir.with_added_extension("part")
    }

    fn origin_path(&self) -> PathBuf {
        self.dir.with_added_extension("origin")
    }
}

/// Puts a link to a package at `target`, or its files where not every user can make links.
pub(super) fn link_or_share(package: &Path, target: &Path, hasher: &Hasher) -> Result<()> {
    if HAS_SYMLINKS { files::link(package, target) } else { share(package, target, hasher) }
}

fn share(package: &Path, target: &Path, hasher: &Hasher) -> Result<()> {
    let staged = StagedPath::beside(target)?;
    files::copy_tree(package, &staged.path(), |_| false, &|from, to| hasher.share(from, to))?;
    staged.commit()
}
