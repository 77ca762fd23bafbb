//! A loaded configuration with its providers: all that it takes to make an engine.

use std::sync::Arc;

use orogen_addr::ModulePath;
use orogen_config::{Config, Module};
use orogen_engine::{Engine, Input, Inputs, Interrupt, Overrides, Setup};
use orogen_lang::{DiskHost, Expression, Phase};
use orogen_provider::Provisioners;
use orogen_provider::built_in::StateReader;
use orogen_state::State;
use orogen_state::event::{Event, Observer};
use orogen_state::plan::{SavedPlan, Snapshot};
use orogen_syntax::{Diagnostics, Expr};

use crate::context::Context;
use crate::flags::{DEFAULT_PARALLELISM, Deprecations};
use crate::installed::{self, Installed, Providers, providers_of};
use crate::saved_config;
use crate::store::{self, Stores};
use crate::user_data::UserDataChecks;
use crate::variables::Variables;

/// Dropping it ends the providers.
pub struct Project<'a> {
    /// Never freed: the process is about to end when its command does.
    pub config: &'static Config,
    pub toolkit: Toolkit<'a>,
    pub snapshot: Snapshot,
    /// Those of the held warnings that come from reading the root module alone.
    pub root_warnings: Diagnostics,
}

/// What an engine needs besides a configuration.
pub struct Toolkit<'a> {
    pub cx: &'a Context,
    pub installed: Installed,
    pub providers: Providers,
    pub workspace: String,
    pub host: DiskHost,
    provisioners: Provisioners,
    user_data: UserDataChecks,
}

/// How an engine is to work. The default tells no one and is never interrupted.
#[derive(Clone)]
pub struct Execution<'a> {
    pub observer: &'a dyn Observer,
    pub parallelism: usize,
    pub interrupt: Interrupt,
    pub overrides: Overrides,
}

struct Unobserved;

impl Observer for Unobserved {
    fn event(&self, _: Event<'_>) {}
}

impl Default for Execution<'_> {
    fn default() -> Self {
        Self {
            observer: &Unobserved,
            parallelism: DEFAULT_PARALLELISM,
            interrupt: Interrupt::default(),
            overrides: Overrides::default(),
        }
    }
}

impl<'a> Project<'a> {
    /// The configuration in `dir`, and the backend that it names.
    pub fn load(
        cx: &'a Context,
        variables: &Variables<'_>,
        dir: &str,
    ) -> Result<(Self, Stores), Diagnostics> {
        let workspace = store::workspace(cx)?;
        let loader = installed::loader(cx, variables, &workspace);
        let (root, root_warnings) = loader.module(dir);
        if root_warnings.has_errors() {
            return Err(root_warnings);
        }
        let early = loader.early(&root);
        let stores =
            Stores::new(cx, &root, &|expr: &Expr| early.evaluate(&Expression::compile(expr)))?;
        let toolkit = Toolkit::start(cx, stores.remote_states())?;
        let config = toolkit.installed.load(cx, &loader, dir)?;
        toolkit.installed.check_lock(&config)?;
        let read = loader.snapshot();
        let snapshot = Snapshot {
            files: read.files,
            modules: read.modules,
            lock_file: toolkit.installed.lock_text(),
        };
        Ok((Self { config: Box::leak(Box::new(config)), toolkit, snapshot, root_warnings }, stores))
    }

    /// The configuration that a saved plan holds, with the providers that it was made with.
    pub fn restore(
        cx: &'a Context,
        saved: &SavedPlan,
        stores: &Stores,
    ) -> Result<Self, Diagnostics> {
        let toolkit = Toolkit::start(cx, stores.remote_states())?;
        toolkit.installed.check_unchanged(cx, saved.snapshot.lock_file.as_deref())?;
        let config = Box::leak(Box::new(saved_config::load(cx, saved)?));
        Ok(Self {
            config,
            toolkit,
            snapshot: saved.snapshot.clone(),
            root_warnings: Diagnostics::new(),
        })
    }

    pub fn engine<'e>(
        &'e self,
        state: &State,
        execution: Execution<'e>,
    ) -> Result<Engine<'e>, Diagnostics> {
        self.toolkit.engine(self.config, state, execution)
    }
}

impl<'a> Toolkit<'a> {
    /// Starts the locked providers in the background, so call it before loading the configuration.
    pub fn start(
        cx: &'a Context,
        remote_states: Arc<dyn StateReader>,
    ) -> Result<Self, Diagnostics> {
        let installed = Installed::open(cx)?;
        let providers = installed.providers(remote_states)?;
        providers.prestart();
        Ok(Self {
            cx,
            installed,
            providers,
            workspace: store::workspace(cx)?,
            host: DiskHost::new(Phase::Apply),
            provisioners: orogen_provision::provisioners(),
            user_data: UserDataChecks::from_environment(),
        })
    }

    pub fn engine<'e>(
        &'e self,
        config: &'e Config,
        state: &State,
        execution: Execution<'e>,
    ) -> Result<Engine<'e>, Diagnostics> {
        self.providers
            .require(self.cx, config.provider_requirements().keys().chain(providers_of(state)))?;
        let setup = Setup {
            config,
            sources: &self.cx.sources,
            providers: &self.providers.plugins,
            provisioners: &self.provisioners,
            host: &self.host,
            observer: execution.observer,
            advisor: &self.user_data,
            workspace: &self.workspace,
            original_dir: &self.cx.original_dir,
            parallelism: execution.parallelism,
            interrupt: execution.interrupt,
            overrides: execution.overrides,
            deprecations: Box::leak(Box::new(deprecation_filter(
                self.cx.display.deprecations,
                config,
            ))),
        };
        Engine::new(setup, state)
            .map_err(|errors| self.installed.with_version_hints(config, errors))
    }

    pub fn validate(&self, config: &Config, engine: &Engine<'_>) -> Diagnostics {
        self.installed.with_version_hints(config, engine.validate())
    }
}

fn deprecation_filter(wanted: Deprecations, config: &Config) -> impl Fn(&ModulePath) -> bool {
    move |path| match wanted {
        Deprecations::All => true,
        Deprecations::None => false,
        Deprecations::Local => {
            let is_local =
                |child: &&Config| child.source.starts_with("./") || child.source.starts_with("../");
            path.names()
                .iter()
                .try_fold(config, |parent, name| parent.children.get(name).filter(is_local))
                .is_some()
        }
    }
}

/// Those of `inputs` that a plan does not hold.
pub fn ephemeral_inputs(inputs: &Inputs, module: &Module) -> Inputs {
    let is_ephemeral = |name| module.variables.get(name).is_some_and(|variable| variable.ephemeral);
    let ephemeral = inputs.iter().filter(|(name, _)| is_ephemeral(*name));
    ephemeral.map(|(name, input)| (name.clone(), input.clone())).collect()
}

/// The values that are given for `module`'s variables, as the engine takes them.
pub fn inputs(variables: &Variables<'_>, module: &Module) -> Result<Inputs, Diagnostics> {
    let given = variables.for_module(module)?.into_iter();
    Ok(given.map(|(name, given)| (name, Input { value: given.value, span: given.span })).collect())
}
