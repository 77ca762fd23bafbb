//! The compiled configuration, and what is kept with it from one phase to the next.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_lite::future::block_on;
use futures_util::future::join_all;
use orogen_addr::ProviderAddr;
use orogen_config::Config;
use orogen_provider::{Problem, Provider, ProviderFactory, Schemas};
use orogen_state::State;
use orogen_syntax::Diagnostics;
use rustc_hash::FxHashSet;

use crate::Setup;
use crate::problem::diagnostic;
use crate::program::{Program, provider_of};

/// A compiled configuration that can be validated, planned and applied. Every method blocks until
/// its work is done.
pub struct Engine<'a> {
    pub(crate) setup: Setup<'a>,
    pub(crate) program: Program<'a>,
    pub(crate) schemas: Schemas,
    /// The diagnostics from compiling. Once `new` has returned, they are all warnings.
    pub(crate) compiled: Diagnostics,
    /// Providers that state knows under another host than the configuration does.
    recorded_as: BTreeMap<ProviderAddr, ProviderAddr>,
    /// Unconfigured processes, kept so that validating and planning share one start.
    idle: RefCell<BTreeMap<ProviderAddr, Arc<dyn Provider>>>,
}

impl<'a> Engine<'a> {
    /// Loads the schemas that the configuration and `state` need, and compiles.
    /// The error holds all that validation would report.
    pub fn new(setup: Setup<'a>, state: &State) -> Result<Self, Diagnostics> {
        let mut needed = configured_providers(setup.config);
        let stored: BTreeSet<_> = state.providers().collect();
        let mut recorded_as = BTreeMap::new();
        for addr in needed.iter().filter(|addr| addr.host == ProviderAddr::DEFAULT_HOST) {
            let twin = addr.with_host(ProviderAddr::TERRAFORM_HOST);
            let is_new = !stored.contains(addr);
            let came_from_terraform =
                stored.contains(&twin) || (is_new && setup.providers.installed_as(addr) == twin);
            if came_from_terraform && !needed.contains(&twin) {
                recorded_as.insert(addr.clone(), twin);
            }
        }
        let is_alias = |addr: &ProviderAddr| recorded_as.values().any(|twin| twin == addr);
        needed.extend(stored.into_iter().filter(|addr| !is_alias(addr)).cloned());

        let mut schemas = load_schemas(setup.providers, needed)?;
        let mut compiled = Diagnostics::new();
        let program = Program::compile(&setup, &schemas, &mut compiled);
        compiled.extend(program.cycles(setup.sources));
        for (addr, twin) in &recorded_as {
            schemas.insert(twin.clone(), schemas[addr].clone());
        }
        let idle = RefCell::default();
        let engine = Self { setup, program, schemas, compiled, recorded_as, idle };
        engine.log(format_args!(
            "compiled {} modules, with the schemas of {} providers, for a state of {} resources",
            engine.program.units.len(),
            engine.schemas.len(),
            state.resources.len()
        ));
        if engine.compiled.has_errors() { Err(engine.validate()) } else { Ok(engine) }
    }

    /// Returns the schema of each provider of the configuration, the state and any plan made here.
    pub fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    /// The address under which state records a provider of the configuration.
    pub(crate) fn recorded_addr(&self, addr: &ProviderAddr) -> ProviderAddr {
        self.recorded_as.get(addr).unwrap_or(addr).clone()
    }

    /// Returns a shared provider process, for calls that need no configuration.
    pub(crate) async fn idle_provider(
        &self,
        addr: &ProviderAddr,
    ) -> Result<Arc<dyn Provider>, Problem> {
        if let Some(provider) = self.idle.borrow().get(addr) {
            return Ok(provider.clone());
        }
        let provider = self.setup.providers.start(addr).await?;
        Ok(self.idle.borrow_mut().entry(addr.clone()).or_insert(provider).clone())
    }

    /// Returns a provider process that no one else uses, for the caller to configure.
    pub(crate) async fn take_provider(
        &self,
        addr: &ProviderAddr,
    ) -> Result<Arc<dyn Provider>, Problem> {
        let idle = self.idle.borrow_mut().remove(addr);
        match idle {
            Some(provider) => Ok(provider),
            None => self.setup.providers.start(addr).await,
        }
    }
}

fn configured_providers(config: &Config) -> BTreeSet<ProviderAddr> {
    let mut seen = FxHashSet::default();
    let mut providers = BTreeSet::new();
    for module in config.walk().map(|config| &config.module).filter(|m| seen.insert(Arc::as_ptr(m)))
    {
        let resources = module.served_blocks().map(|block| (&block.provider, &block.addr));
        let imports = module.imports.iter().filter(|import| import.block.module.is_root());
        let imports =
            imports.filter(|import| !module.resources.contains_key(&import.block.resource));
        let users =
            resources.chain(imports.map(|import| (&import.provider, &import.block.resource)));
        providers.extend(users.map(|(written, addr)| provider_of(module, written.as_ref(), addr)));
        providers.extend(module.required_providers.values().map(|required| required.addr.clone()));
        providers.extend(module.providers.keys().map(|local| module.provider_for(&local.name)));
    }
    providers
}

/// Loads the schemas of `needed`, all at once, and lists them under those very addresses.
pub fn load_schemas(
    factory: &dyn ProviderFactory,
    needed: BTreeSet<ProviderAddr>,
) -> Result<Schemas, Diagnostics> {
    let loaded = block_on(join_all(needed.iter().map(|addr| factory.schema(addr))));
    let mut diagnostics = Diagnostics::new();
    let schemas = (needed.into_iter().zip(loaded))
        .filter_map(|(addr, schema)| Some((addr, diagnostics.ok(schema.map_err(diagnostic))?)))
        .collect();
    diagnostics.into_result(schemas)
}
