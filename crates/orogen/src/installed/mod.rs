//! What `init` left in the working folder, for the commands that use it.

mod flags;
mod hints;
mod modules;
mod providers;
mod report;
mod survey;
mod tested;

use std::sync::LazyLock;

use orogen_addr::ProviderAddr;
use orogen_config::{Config, Disk, Loader, ProviderRequirements, RootVariables, Surroundings};
use orogen_functions::{DiskHost, Phase};
use orogen_install::{Environment, LockFile, Requirements, Settings, Workdir};
use orogen_provider::Problem;
use orogen_syntax::{Diagnostic, Diagnostics, Summary};

pub use self::flags::{PlatformFlags, TestFlags};
pub use self::modules::modules;
pub use self::providers::{Providers, providers_of};
pub use self::report::Report;
pub use self::survey::Survey;
pub use self::tested::Tested;
use crate::codes;
use crate::context::Context;

/// Reads configuration from the disk.
pub fn loader<'a>(
    cx: &'a Context,
    variables: &'a dyn RootVariables,
    workspace: &'a str,
) -> Loader<'a> {
    static HOST: LazyLock<DiskHost> = LazyLock::new(|| DiskHost::new(Phase::Apply));
    let surroundings = Surroundings {
        sources: &cx.sources,
        host: &*HOST,
        variables,
        workspace,
        original_dir: &cx.original_dir,
    };
    Loader::new(&Disk, surroundings)
}

pub fn workdir(cx: &Context) -> Workdir {
    Workdir::new("", &cx.data_dir)
}

/// The CLI configuration and the lock file.
pub struct Installed {
    pub workdir: Workdir,
    pub settings: Settings,
    pub lock: LockFile,
}

impl Installed {
    pub fn open(cx: &Context) -> Result<Self, Diagnostics> {
        let (settings, diagnostics) = Settings::load(Environment::of_process());
        cx.check_aside(diagnostics)?;
        let workdir = workdir(cx);
        Ok(Self { lock: LockFile::read(&workdir, &cx.sources)?, workdir, settings })
    }

    /// The configuration in `dir`, with the modules that are installed.
    pub fn load(
        &self,
        cx: &Context,
        loader: &Loader<'_>,
        dir: &str,
    ) -> Result<Config, Diagnostics> {
        let (config, diagnostics) = loader.load(dir, &mut modules(cx));
        cx.check(diagnostics).map(|()| config)
    }

    /// Fails unless every provider is locked at a version that the configuration allows.
    pub fn check_lock(&self, config: &Config) -> Result<(), Diagnostics> {
        let requirements = self.requirements([config.provider_requirements()])?;
        (self.lock.check(&requirements, &self.settings)).into_result(())
    }

    /// The lock file, for a saved plan to carry.
    pub fn lock_text(&self) -> Option<String> {
        (!self.lock.providers.is_empty()).then(|| self.lock.to_string())
    }

    /// Fails unless the providers are the ones that a saved plan was made with.
    pub fn check_unchanged(&self, cx: &Context, saved: Option<&str>) -> Result<(), Diagnostics> {
        let saved =
            LockFile::parse("the plan's lock file", saved.unwrap_or_default(), &cx.sources)?;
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
        all: impl IntoIterator<Item = ProviderRequirements>,
    ) -> Result<Requirements<'_>, Diagnostic> {
        let mut running = orogen_plugin::reattached_providers().map_err(from_problem)?;
        running.extend(Some(orogen_cyclecloud::address()).filter(|it| self.embeds(it)));
        let mut requirements = Requirements::new(&self.lock, running);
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

fn from_problem(problem: Problem) -> Diagnostic {
    Diagnostic::new(
        problem.severity,
        codes::PROVIDER_PROBLEM.titled(problem.summary),
        problem.detail,
    )
}
