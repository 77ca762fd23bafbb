//! Chooses a version of each provider and installs it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

use itertools::Itertools;
use orogen_addr::{ProviderAddr, Version};
use orogen_syntax::{Diagnostic, Diagnostics};
use reqwest::Url;

use super::hash::Hasher;
use super::installed::{self, package_dir};
use super::source::{Offer, Payload, Source};
use super::store::{Entry, Hashes, ProviderCache};
use super::{LockFile, LockedProvider, Requirement, Requirements};
use crate::archive::{self, Format};
use crate::error::{IoContext, Result, fail};
use crate::files::{self, StagedPath};
use crate::net::Access;
use crate::{Platform, Session, codes, parallel};

/// The installer of providers, which works on all of them at once. It returns a new lock file, and never writes one.
pub struct ProviderInstaller<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) lock: &'a LockFile,
    pub(super) hasher: Hasher,
    upgrade: bool,
    store: OnceLock<Result<ProviderCache>>,
}

impl<'a> ProviderInstaller<'a> {
    /// Makes an installer. With `upgrade`, the newest allowed versions are chosen in place of the locked ones.
    pub fn new(session: &'a Session<'a>, lock: &'a LockFile, upgrade: bool) -> Self {
        let hasher = Hasher::new(&session.settings.environment);
        Self { session, lock, hasher, upgrade, store: OnceLock::new() }
    }

    /// Installs the required providers in the working folder, and locks them and no others.
    pub fn install(&self, requirements: &Requirements<'_>) -> Result<LockFile, Diagnostics> {
        let entries = self.for_each(requirements, "installing", |source, requirement| {
            let provider = source.provider;
            match self.install_one(source, requirement) {
                // A provider under development may have no release yet.
                Err(error) if self.session.settings.dev_override(provider).is_some() => {
                    let summary = codes::DEVELOPMENT_PROVIDER
                        .titled(format!("Only the development build of {provider} is available"));
                    self.session.progress.warning(summary, &error.to_string());
                    Ok(self.lock.providers.get(provider).cloned())
                }
                result => result.map(Some),
            }
        })?;
        let mut lock = self.lock.clone();
        let locked = |(provider, locked)| Some((provider, locked?));
        lock.providers = entries.into_iter().filter_map(locked).collect();
        Ok(lock)
    }

    /// Adds to the lock file the hashes of the required providers on each platform.
    pub fn lock(
        &self,
        requirements: &Requirements<'_>,
        platforms: &[Platform],
    ) -> Result<LockFile, Diagnostics> {
        let entries = self.for_each(requirements, "locking", |source, requirement| {
            let (provider, mut locked) = (source.provider, self.select(source, requirement)?);
            let any = locked.without_hashes();
            for platform in platforms {
                let offer = source.offer(&locked.version, platform)?;
                (locked.hashes).extend(self.obtain(provider, &any, platform, &offer, None)?);
                let (name, version, assurance) = (provider.short(), &any.version, offer.assurance);
                self.say(format!("- Retrieved {name} {version} for {platform} ({assurance})"));
            }
            Ok(locked)
        })?;
        let mut lock = self.lock.clone();
        lock.providers.extend(entries);
        Ok(lock)
    }

    pub(super) fn for_each<T: Send>(
        &self,
        requirements: &Requirements<'_>,
        doing: &str,
        job: impl Fn(&Source<'_>, &Requirement) -> Result<T> + Sync,
    ) -> Result<Vec<(ProviderAddr, T)>, Diagnostics> {
        let all: Vec<_> = requirements.providers.iter().collect();
        let results = parallel::map(&all, |&(provider, requirement)| {
            let failed = |error: crate::Error| {
                // Terratest and Terragrunt try again after "Error installing provider".
                let summary = codes::PROVIDER_INSTALL_FAILED
                    .titled(format!("Error {doing} provider {}", provider.short()));
                Diagnostic::error(summary, error.to_string())
            };
            let done = job(&Source::new(self.session, provider), requirement);
            Ok((provider.clone(), done.map_err(failed)?))
        });
        let mut diagnostics = Diagnostics::new();
        let keep = |result: Result<_, Diagnostic>| diagnostics.ok(result);
        let done = results.into_iter().filter_map(keep).collect();
        diagnostics.into_result(done)
    }

    pub(super) fn say(&self, line: String) {
        self.session.progress.step(&line);
    }

    /// The version to use, with the hashes that are already locked for it.
    pub(super) fn select(
        &self,
        source: &Source<'_>,
        requirement: &Requirement,
    ) -> Result<LockedProvider> {
        let provider = source.provider;
        let (name, constraints) = (provider.short(), &requirement.constraints);
        let prior = self.lock.providers.get(provider);
        let version = match prior {
            Some(LockedProvider { version, .. }) if !self.upgrade => {
                requirement.admit_locked(version)?;
                self.say(format!(
                    "- Reusing previous version of {name} from the dependency lock file"
                ));
                version.clone()
            }
            _ => {
                self.say(if constraints.is_empty() {
                    format!("- Finding latest version of {name}...")
                } else {
                    format!("- Finding {name} versions matching \"{constraints}\"...")
                });
                newest(&source.versions()?, requirement)?
            }
        };
        let prior = prior.filter(|prior| prior.version == version);
        Ok(LockedProvider {
            version,
            constraints: constraints.clone(),
            hashes: prior.map(|prior| prior.hashes.clone()).unwrap_or_default(),
        })
    }

    fn install_one(&self, source: &Source<'_>, wanted: &Requirement) -> Result<LockedProvider> {
        let (provider, mut locked) = (source.provider, self.select(source, wanted)?);
        let (workdir, platform) = (self.session.workdir, Platform::current());
        let target = package_dir(&workdir.providers_dir(), provider, &locked.version, &platform);
        let release = format!("{} v{}", provider.short(), locked.version);
        let is_pinned = !locked.hashes.is_empty();

        if is_pinned && installed::verify(workdir, provider, &locked, &self.hasher).is_ok() {
            self.say(format!("- Using previously-installed {release}"));
            return Ok(locked);
        }
        let may_be_cached =
            source.uses_network() || self.session.settings.plugin_cache_dir.is_some();
        if is_pinned && may_be_cached {
            let entry = self.store()?.entry(provider, &locked.version, &platform)?;
            if let Some(hashes) = entry.hashes(&self.hasher).filter(|it| locked.trusts(it.all())) {
                entry.place(&target, &self.hasher)?;
                self.say(format!("- Using {release} from the shared cache directory"));
                locked.hashes.insert(hashes.content);
                return Ok(locked);
            }
        }
        self.say(format!("- Installing {release}..."));
        let offer = source.offer(&locked.version, &platform)?;
        let hashes = self.obtain(provider, &locked, &platform, &offer, Some(&target))?;
        self.say(format!("- Installed {release} ({})", offer.assurance));
        locked.hashes.extend(hashes);
        Ok(locked)
    }

    fn store(&self) -> Result<&ProviderCache> {
        let open = || ProviderCache::open(self.session.settings, self.session.workdir);
        self.store.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    /// Verifies a package, then puts it at `target`. Returns the hashes to lock.
    fn obtain(
        &self,
        provider: &ProviderAddr,
        locked: &LockedProvider,
        platform: &Platform,
        offer: &Offer,
        target: Option<&Path>,
    ) -> Result<Vec<String>> {
        let candidate = Candidate { provider, locked, offer, hasher: &self.hasher };
        let cached = |fill: &dyn Fn(&Entry) -> Result<Hashes>| {
            let entry = self.store()?.entry(provider, &locked.version, platform)?;
            let hashes = fill(&entry)?;
            target.map_or(Ok(()), |target| entry.place(target, &self.hasher)).map(|()| hashes)
        };
        let hashes = match &offer.payload {
            Payload::Folder(dir) => {
                let hashes =
                    candidate.check(Hashes { content: self.hasher.folder(dir)?, archive: None })?;
                installed::executable(dir, provider)?;
                target.map_or(Ok(()), |target| {
                    super::store::link_or_share(dir, target, &self.hasher)
                })?;
                hashes
            }
            Payload::Archive(path) => cached(&|entry| candidate.unpack(path, entry))?,
            Payload::Remote(url, access) => {
                cached(&|entry| candidate.download(self.session, url, access, entry))?
            }
        };
        let confirmed = hashes.archive.filter(|hash| offer.claimed.contains(hash));
        let own = [hashes.content].into_iter().chain(confirmed);
        Ok(own.chain(offer.vouched.iter().cloned()).collect())
    }
}

/// A package that is on offer, with what it must be checked against.
struct Candidate<'a> {
    provider: &'a ProviderAddr,
    locked: &'a LockedProvider,
    offer: &'a Offer,
    hasher: &'a Hasher,
}

impl Candidate<'_> {
    /// Does as [`Self::unpack`] does, for an archive that is fetched unless `entry` holds it already.
    fn download(
        &self,
        session: &Session<'_>,
        url: &Url,
        access: &Access,
        entry: &Entry,
    ) -> Result<Hashes> {
        let Self { provider, locked, offer, hasher } = self;
        let is_offered = |hashes: &Hashes| hashes.all().any(|hash| offer.claimed.contains(hash));
        if let Some(hashes) = entry.hashes(hasher).filter(is_offered) {
            return self.check(hashes);
        }
        let (partial, label) =
            (entry.partial_path(), format!("{} v{}", provider.short(), locked.version));
        // Only a checksum can show that what an earlier run left was the start of this archive.
        if offer.claimed.is_empty() {
            files::remove(&partial)?;
        }
        loop {
            let is_resumed = partial.metadata().is_ok_and(|file| file.len() > 0);
            session.network.download(url, access, &partial, &label)?;
            let unpacked = self.unpack(&partial, entry);
            files::remove(&partial)?;
            if unpacked.is_ok() || !is_resumed {
                return unpacked;
            }
        }
    }

    /// Makes `entry` hold the content of an archive, if that passes every check.
    fn unpack(&self, archive: &Path, entry: &Entry) -> Result<Hashes> {
        let sum = self.hasher.archive(archive)?;
        let cached = entry.hashes(self.hasher);
        if let Some(hashes) = cached.clone().filter(|hashes| hashes.archive.as_ref() == Some(&sum))
        {
            return self.check(hashes);
        }
        // Where the sum alone can condemn an archive, it is never opened.
        if self.offer.claimed.iter().all(|hash| hash.starts_with("zh:")) {
            self.offer.check_claim([&sum])?;
        }
        let size = archive.metadata().doing("read", archive)?.len();
        if let Some(stated) = self.offer.details.size.filter(|stated| *stated != size) {
            fail!(
                "The package has {size} bytes, not the {stated} that its registry states, so it was not installed."
            );
        }
        let staged = StagedPath::beside(&entry.dir)?;
        archive::unpack(archive, Format::Zip, &staged.path(), archive::LIMITS)?;
        installed::executable(&staged.path(), self.provider)?;
        let hashes = Hashes { content: self.hasher.folder(&staged.path())?, archive: Some(sum) };
        let hashes = self.check(hashes)?;
        // Other projects may link to what is there, so the same content is left in place.
        if cached.is_none_or(|cached| cached.content != hashes.content) {
            staged.commit()?;
        }
        entry.record(&hashes)?;
        Ok(hashes)
    }

    /// Gives the hashes back if both the offer and the lock file allow them.
    fn check(&self, hashes: Hashes) -> Result<Hashes> {
        self.offer.check_claim(hashes.all())?;
        if let Some(stated) =
            self.offer.details.content.as_ref().filter(|it| **it != hashes.content)
        {
            fail!(
                "The package's content does not have the checksum that its registry states ({stated}), so it was not installed."
            );
        }
        if !self.locked.trusts(hashes.all()) {
            fail!(
                "The package of version {} has the checksum {}, which is not among those in the lock file, so it was not installed. If the lock file was made on another platform, add this one with `orogen providers lock -platform={}`.",
                self.locked.version,
                hashes.content,
                Platform::current()
            );
        }
        Ok(hashes)
    }
}

fn newest(versions: &BTreeSet<Version>, requirement: &Requirement) -> Result<Version> {
    let is_allowed = |version: &&Version| requirement.constraints.allows_provider(version);
    if let Some(version) = versions.iter().rfind(is_allowed) {
        return Ok(version.clone());
    }
    let latest = versions.iter().rev().take(5).join(", ");
    if requirement.constraints.is_empty() {
        fail!("There are only prereleases, such as {latest}. To use one, require it exactly.");
    }
    fail!(
        "No available version meets all of these constraints:{}\nThe latest available: {latest}.",
        requirement.explain()
    )
}
