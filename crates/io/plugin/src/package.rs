//! One provider: its schemas, and its processes that are waiting to be used.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;

use bytes::Bytes;
use orogen_addr::ProviderAddr;
use orogen_platform::threads::unblock;
use orogen_provider::Problem;
use orogen_value::Value;
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::accepted::{AcceptedSettings, Digest, ValidationCache};
use crate::cache::{CacheEntry, RawSchemas};
use crate::channel::CallError;
use crate::client::is_renewable;
use crate::heap::HeapBudget;
use crate::process::{Address, Process, Supervisor};
use crate::runtime;
use crate::schema::PluginSchema;
use crate::wire::{self, Method, Protocol};
use orogen_platform::Environment;

/// The way in which a plugin is reached: it is started, or it is already running.
pub(crate) enum Source {
    Executable(PathBuf),
    Running(Protocol, Address),
}

/// What all the packages of a run share.
pub(crate) struct Host {
    pub environment: Environment,
    pub supervisor: Supervisor,
    pub shared: Shared,
}

/// What the providers of one root share with those of others.
#[derive(Clone, Default)]
pub struct Shared {
    pub schemas: LoadedSchemas,
    pub heap: HeapBudget,
    /// `None` for a root that runs alone.
    pub settings: Option<AcceptedSettings>,
}

/// The schemas that have been loaded so far, so that many roots with one provider load them once.
/// Clones share them.
#[derive(Clone, Default)]
pub struct LoadedSchemas(Arc<Mutex<BTreeMap<CacheEntry, Arc<SchemaCell>>>>);

type SchemaCell = OnceCell<Arc<PluginSchema>>;

/// A process that has not been configured.
#[derive(Clone)]
pub(crate) struct SpareProcess {
    pub process: Arc<Process>,
    /// Kept by process, as a provider may count on validating its settings before it takes them.
    pub accepted_settings: Arc<ValidationCache>,
    was_asked_for_schemas: bool,
}

type Starting = Pin<Box<dyn Future<Output = Result<SpareProcess, Problem>> + Send>>;

/// One provider plugin, with its schemas and its processes that wait to be used.
pub(crate) struct Package {
    pub addr: ProviderAddr,
    pub accepted_resources: ValidationCache,
    source: Arc<Source>,
    host: Arc<Host>,
    pub cache: Option<CacheEntry>,
    schema: OnceCell<Result<Arc<PluginSchema>, Problem>>,
    spares: Mutex<Vec<Starting>>,
}

impl Package {
    pub fn new(
        addr: ProviderAddr,
        source: Source,
        host: Arc<Host>,
        cache: Option<CacheEntry>,
    ) -> Self {
        Self {
            addr,
            accepted_resources: ValidationCache::default(),
            source: Arc::new(source),
            host,
            cache,
            schema: OnceCell::new(),
            spares: Mutex::default(),
        }
    }

    /// Whether a new process can take the place of one that has been used.
    pub fn is_renewable(&self) -> bool {
        matches!(*self.source, Source::Executable(_)) && is_renewable(&self.addr)
    }

    /// Starts a process, unless one is waiting, and loads the schemas, both in the background.
    pub fn prestart(self: &Arc<Self>) {
        let mut spares = self.spares.lock();
        if spares.is_empty() {
            spares.push(self.launch());
        }
        let package = self.clone();
        drop(runtime::spawn(async move { package.schema().await }));
    }

    /// Keeps a process for the next [`take`](Self::take).
    pub fn give_back(&self, fresh: SpareProcess) {
        if !fresh.process.has_ended() {
            self.spares.lock().push(Box::pin(async { Ok(fresh) }));
        }
    }

    /// A process that is ready for any call. This and the methods below must run on the runtime.
    pub async fn take(&self) -> Result<(SpareProcess, Arc<PluginSchema>), Problem> {
        let schema = self.schema().await?;
        let mut fresh = self.spare_or_new().await?;
        // Without this capability, a provider may set itself up only when it is asked for schemas.
        if !schema.capabilities.schema_call_optional && !fresh.was_asked_for_schemas {
            self.ask_for_schemas(&mut fresh).await?;
        }
        Ok((fresh, schema))
    }

    pub async fn schema(&self) -> Result<Arc<PluginSchema>, Problem> {
        let load = async || match self.cached_schema().await {
            Some(schema) => Ok(Arc::new(schema)),
            None => self.fetch_schema().await.map(Arc::new),
        };
        // A failure is this package's own, and another root tries again.
        let share = async || {
            let cell = |entry| self.host.shared.schemas.0.lock().entry(entry).or_default().clone();
            self.cache.clone().map(cell).unwrap_or_default().get_or_try_init(load).await.cloned()
        };
        self.schema.get_or_init(share).await.clone()
    }

    /// Validates settings by `ask`, unless this same package has accepted them for another root.
    pub async fn unless_accepted(
        &self,
        request: Digest,
        config: &Value,
        ask: impl Future<Output = Vec<Problem>>,
    ) -> Vec<Problem> {
        let (Some(accepted), Some(cache)) = (&self.host.shared.settings, &self.cache) else {
            return ask.await;
        };
        let request = request.then("package", cache.name()).within(&self.host.environment, config);
        accepted.or_ask(request, ask).await
    }

    async fn cached_schema(&self) -> Option<PluginSchema> {
        let cache = self.cache.clone()?;
        let load = move || PluginSchema::new(cache.load()?).ok();
        unblock(load).await.ok()?
    }

    async fn fetch_schema(&self) -> Result<PluginSchema, Problem> {
        let mut fresh = self.spare_or_new().await?;
        let raw = self.ask_for_schemas(&mut fresh).await?;
        let schema = PluginSchema::new(raw.clone()).map_err(|error| self.no_schemas(&error))?;
        self.give_back(fresh);
        if let Some(cache) = self.cache.clone()
            && let Ok(Err(error)) = unblock(move || cache.store(&raw)).await
        {
            tracing::warn!("the schemas of {} were not cached: {error}", self.addr);
        }
        Ok(schema)
    }

    async fn ask_for_schemas(&self, fresh: &mut SpareProcess) -> Result<RawSchemas, Problem> {
        let ask = |method| fresh.process.call(method, wire::frame::encode(&()));
        let schemas = ask(Method::Schema).await;
        let schemas = schemas.map_err(|error| self.no_schemas(&error))?;
        let identities = match ask(Method::IdentitySchemas).await {
            Err(CallError::Unimplemented) => Bytes::new(),
            result => result.map_err(|error| self.no_schemas(&error))?,
        };
        fresh.was_asked_for_schemas = true;
        Ok(RawSchemas { protocol: fresh.process.protocol as u32, schemas, identities })
    }

    fn no_schemas(&self, reason: &dyn std::fmt::Display) -> Problem {
        Problem::error(
            "Cannot load the provider's schemas",
            format!("The provider {} gave no schemas: {reason}", self.addr.short()),
        )
    }

    fn spare_or_new(&self) -> Starting {
        let spare = self.spares.lock().pop();
        spare.unwrap_or_else(|| self.launch())
    }

    pub fn launch(&self) -> Starting {
        let (addr, source, host) = (self.addr.clone(), self.source.clone(), self.host.clone());
        Box::pin(runtime::spawn(async move {
            tracing::debug!("starting the provider {addr}");
            let process = match &*source {
                Source::Executable(path) => {
                    Process::launch(
                        &addr,
                        path,
                        &host.environment,
                        &host.supervisor,
                        host.shared.heap.take(),
                    )
                    .await
                }
                Source::Running(protocol, address) => Process::attach(*protocol, address).await,
            };
            let process = process.map_err(|reason| {
                let detail = format!("The provider {} did not start: {reason}", addr.short());
                Problem::error("Provider failed to start", detail)
            })?;
            Ok(SpareProcess {
                process: Arc::new(process),
                accepted_settings: Arc::default(),
                was_asked_for_schemas: false,
            })
        }))
    }
}
