//! Installing modules and providers, and finding what was installed.

mod buckets;
mod hints;
mod init;
mod lock_file;
mod modules;
mod progress;
mod providers;
mod tested;

use std::collections::BTreeSet;

use orogen_addr::{Flavor, ProviderAddr};
use orogen_config::{Config, EarlyInputs, Loader, ProviderRequirements, RootVariables};
use orogen_engine::problem_diagnostic;
use orogen_install::{LockFile, Requirements, Session, Settings, Workdir};
use orogen_platform::Environment;
use orogen_plugin::Shared;
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics, Summary};

use self::buckets::CloudBuckets;
pub use self::init::{InitRequest, copy_package};
pub use self::lock_file::PackageSource;
pub use self::modules::{DeclaredModule, modules};
pub(crate) use self::progress::InstallProgress;
pub use self::providers::Providers;
pub use self::tested::TestedConfig;
use crate::store::StateBackend;
use crate::variables::Variables;
use crate::{Root, Timing, codes};

/// A loader that reads configuration from the root's folder.
pub fn loader<'a>(
    root: &'a Root,
    variables: &'a dyn RootVariables,
    workspace: &'a str,
) -> Loader<'a> {
    let loader = Loader::new(&root.disk, early_inputs(root, variables, workspace));
    if root.reads_queries { loader.with_queries_in(".") } else { loader }
}

/// What the expressions of a module's `source` and the like may use.
pub fn early_inputs<'a>(
    root: &'a Root,
    variables: &'a dyn RootVariables,
    workspace: &'a str,
) -> EarlyInputs<'a> {
    let Root { sources, host, original_dir, .. } = root;
    EarlyInputs { sources, host, variables, workspace, original_dir }
}

pub fn workdir(root: &Root) -> Workdir {
    Workdir::new(root.environment.folder(), &root.data_dir)
}

/// What `init` has left in a root: its lock file, with the CLI configuration that says where packages are.
pub struct Installation {
    pub workdir: Workdir,
    pub settings: Settings,
    pub lock: LockFile,
    environment: Environment,
    shared: Shared,
    progress: InstallProgress,
    buckets: CloudBuckets,
}

impl Installation {
    pub fn open(root: &Root) -> Result<Self, Diagnostics> {
        let (settings, diagnostics) = Settings::load(root.environment.clone());
        root.check_with(diagnostics, Timing::Aside)?;
        let (mut workdir, mut lock) = (workdir(root), root.lock_file()?);
        lock.flavor = root.chosen_flavor.unwrap_or(lock.flavor);
        workdir.flavor = lock.flavor;
        Ok(Self {
            lock,
            workdir,
            settings,
            environment: root.environment.clone(),
            shared: Shared {
                schemas: root.session.schemas.clone(),
                heap: root.session.heap.clone(),
                settings: root.accepted_settings.clone(),
            },
            progress: InstallProgress(root.observer.clone()),
            buckets: CloudBuckets(root.environment.clone()),
        })
    }

    /// Does as [`Self::open`] does, for a command that installs or locks but needs no backend. If only the state can
    /// tell which tool the project uses, and it can be read, it is asked.
    pub fn open_for_install(root: &Root) -> Result<Self, Diagnostics> {
        let mut installation = Self::open(root)?;
        let read = || StateBackend::load_with(root, &Variables::collect(root)?)?.read();
        if installation.lock.flavor == Flavor::Orogen
            && let Ok(Some(file)) = read()
        {
            installation.follow_state(&file.state);
        }
        Ok(installation)
    }

    /// Takes the flavor from the state, if nothing else has decided it.
    pub fn follow_state(&mut self, state: &State) {
        if self.lock.flavor == Flavor::Orogen {
            self.lock.flavor = Flavor::of_providers(state.providers()).unwrap_or_default();
            self.workdir.flavor = self.lock.flavor;
        }
    }

    /// Fails unless every provider is locked at a version that the configuration allows.
    pub fn check_lock(&self, config: &Config) -> Result<(), Diagnostics> {
        let requirements =
            self.requirements(config.providers_with_hosts(), [config.provider_requirements()])?;
        (self.lock.check(&requirements, &self.settings)).into_result(())
    }

    /// Replaces the lock file on disk.
    pub fn write_lock(&self, lock: &LockFile) -> Result<(), Diagnostic> {
        let summary = codes::FILE_ERROR.titled("Cannot write the lock file");
        lock.write(&self.workdir).map_err(failure(summary))
    }

    /// Starts an installer's session, which reports to the root's observer.
    pub fn session(&self) -> Session<'_> {
        Session::new(&self.workdir, &self.settings, &self.progress, &self.buckets)
    }

    /// The lock file, for a saved plan to carry.
    pub fn lock_text(&self) -> Option<String> {
        (!self.lock.providers.is_empty()).then(|| self.lock.to_string())
    }

    /// Fails unless the providers are the ones that a saved plan was made with.
    pub fn check_unchanged(&self, root: &Root, saved: Option<&str>) -> Result<(), Diagnostics> {
        let saved =
            LockFile::parse("the plan's lock file", saved.unwrap_or_default(), &root.sources)?;
        if !saved.selects_the_same_as(&self.lock) {
            let detail = "The lock file has changed since this plan was made. Restore it, or make a new plan.";
            return Err(Diagnostic::error(codes::PLAN_PROVIDERS_DIFFER, detail).into());
        }
        Ok(())
    }

    /// Whether `provider` is the built-in one for CycleCloud. A locked package of that address comes first.
    pub fn embeds(&self, provider: &ProviderAddr) -> bool {
        is_cyclecloud(provider) && !self.lock.providers.keys().any(is_cyclecloud)
    }

    /// What must be installed and locked. A provider that is built in or already running need not be.
    pub fn requirements(
        &self,
        with_hosts: BTreeSet<ProviderAddr>,
        all: impl IntoIterator<Item = ProviderRequirements>,
    ) -> Result<Requirements<'_>, Diagnostic> {
        let mut running =
            orogen_plugin::reattached_providers(&self.environment).map_err(problem_diagnostic)?;
        running.extend(Some(orogen_cyclecloud::address()).filter(|it| self.embeds(it)));
        let mut requirements = Requirements::new(&self.lock, running);
        requirements.with_hosts = with_hosts;
        for (provider, asked) in all.into_iter().flatten() {
            requirements.add(&provider, &Default::default(), "");
            for it in asked {
                let origin = match it.module.is_root() {
                    true => "the root module".to_owned(),
                    false => it.module.to_string(),
                };
                let version = orogen_cyclecloud::version();
                if self.embeds(&provider) && !it.constraints.allows_provider(&version) {
                    let detail = format!(
                        "{} is built into orogen, at version {version}, but {origin} asks for \"{}\".",
                        provider.short(),
                        it.constraints
                    );
                    return Err(Diagnostic::error(
                        codes::PROVIDER_INSTALL_FAILED.titled("No such version of the provider"),
                        detail,
                    ));
                }
                requirements.add(&provider, &it.constraints, &origin);
            }
        }
        Ok(requirements)
    }
}

fn is_cyclecloud(provider: &ProviderAddr) -> bool {
    let own = orogen_cyclecloud::address();
    *provider == own || provider.twin() == Some(own)
}

/// Gives an installer's error a summary.
pub fn failure(summary: Summary) -> impl FnOnce(orogen_install::Error) -> Diagnostic {
    move |error| Diagnostic::error(summary, error.to_string())
}
