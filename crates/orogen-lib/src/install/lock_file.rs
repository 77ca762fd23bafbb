//! Reading the lock file, adding other platforms to it, and saving its providers as a mirror.

use std::path::{Path, PathBuf};

use orogen_addr::ProviderAddr;
use orogen_install::{LockFile, Platform, ProviderInstaller};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Installation, workdir};
use crate::{Flavor, Root, SavedPlan, codes};

/// Where [`Root::lock_providers`] gets packages.
#[derive(Clone, Debug)]
pub enum PackageSource {
    /// Each provider's own registry, whatever mirrors the CLI configuration names.
    Registries,
    /// A mirror in this folder.
    Folder(PathBuf),
    /// A mirror at this URL.
    Network(String),
    /// A mirror in an OCI registry, whose repositories are named as in `example.com/{namespace}/{type}`.
    Oci(String),
}

impl Root {
    /// Reads `.terraform.lock.hcl`. It is empty if there is no such file.
    pub fn lock_file(&self) -> Result<LockFile, Diagnostics> {
        LockFile::read(&workdir(self), &self.sources)
    }

    /// Returns which tool the project of a saved plan uses, as [`Self::flavor`] did when it was made.
    pub fn flavor_of_plan(&self, saved: &SavedPlan) -> Flavor {
        let text = saved.snapshot.lock_file.as_deref().unwrap_or_default();
        let lock = || LockFile::parse("the plan's lock file", text, &self.sources);
        self.chosen_flavor.unwrap_or_else(|| lock().unwrap_or_default().flavor)
    }

    /// Records the checksums for `platforms` of the given providers or, if none is given, of all that the
    /// configuration needs. Its tests count too if their folder is given. Returns whether the lock file has changed.
    pub fn lock_providers(
        &self,
        providers: &[ProviderAddr],
        platforms: &[Platform],
        source: PackageSource,
        test_directory: Option<&str>,
    ) -> Result<bool, Diagnostics> {
        let (mut installation, tested) =
            (Installation::open_for_install(self)?, self.installed_with_tests(test_directory)?);
        installation.settings = match source {
            PackageSource::Registries => installation.settings.without_mirrors(),
            PackageSource::Folder(dir) => installation.settings.with_local_mirrors(&[dir]),
            PackageSource::Network(url) => installation.settings.with_network_mirror(&url),
            PackageSource::Oci(template) => installation.settings.with_oci_mirror(&template),
        };
        let mut requirements = tested.requirements(&installation, None)?;
        let chosen: Vec<_> = providers.iter().map(|it| requirements.address_of(it)).collect();
        if let Some(stray) = chosen.iter().find(|it| !requirements.providers.contains_key(it)) {
            let detail = format!(
                "The configuration does not need {stray}. `orogen providers` lists those that it does."
            );
            return Err(Diagnostic::error(codes::NO_SUCH_PROVIDER, detail).into());
        }
        (requirements.providers).retain(|it, _| chosen.is_empty() || chosen.contains(it));

        let lock = ProviderInstaller::new(&installation.session(), &installation.lock, false)
            .lock(&requirements, platforms)?;
        if lock == installation.lock {
            return Ok(false);
        }
        installation.write_lock(&lock)?;
        Ok(true)
    }

    /// Saves the providers that the configuration needs in `dir`, laid out as a mirror. Unless
    /// `follows_lock_file`, each is the newest version that the configuration allows.
    pub fn mirror_providers(
        &self,
        platforms: &[Platform],
        dir: &Path,
        follows_lock_file: bool,
    ) -> Result<(), Diagnostics> {
        let (mut installation, tested) =
            (Installation::open_for_install(self)?, self.installed_config()?);
        installation.settings = installation.settings.without_mirrors();
        if !follows_lock_file {
            installation.lock.providers.clear();
        }
        let (requirements, session) =
            (tested.requirements(&installation, None)?, installation.session());
        let installer = ProviderInstaller::new(&session, &installation.lock, false);
        installer.mirror(&requirements, platforms, &self.resolve(dir))
    }
}
