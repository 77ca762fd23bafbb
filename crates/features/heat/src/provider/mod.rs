//! The built-in provider that serves a lowered stack.

mod adopt;
mod batches;
mod drift;
mod object;
mod perform;
mod plan;
mod preview;
mod results;
mod review;
mod rounds;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use async_lock::Semaphore;
use async_trait::async_trait;
use orogen_addr::{Mode, ProviderAddr};
use orogen_provider::{
    Answer, Applied, ApplyRequest, FunctionFailure, FunctionSchema, ImportKey, Imported,
    MoveRequest, ParameterSchema, PlanRequest, Planned, Problem, Provider, ProviderFactory,
    ProviderSchema, Remote, ResourceSchema, SchemaTable, Stored,
};
use orogen_syntax::Diagnostic;
use orogen_value::{Type, Value, json};
use parking_lot::Mutex;

use self::drift::Drift;
use crate::adoption::Inventory;
use crate::data::{Data, Field, Text};
use crate::error::Error;
use crate::ledger::Ledger;
use crate::lower::{EVALUATE, Lowered, instance_address, provider_address};
use crate::resource_type::{Cloud, ResourceType};
use crate::types;

pub use batches::Batches;
pub use drift::DriftRules;
pub(crate) use object::{Object, schema, stored_objects};
pub use preview::{ChangeKind, PlannedChange};
pub use results::Ending;
pub use rounds::Stage;

/// What holds for all the plans and applies of one run.
pub struct RunSettings {
    /// When waiting for the cloud ends, if ever.
    pub deadline: Option<Instant>,
    /// How many objects are changed at once, apart from those that only wait.
    pub width: usize,
    pub drift_rules: DriftRules,
    /// The objects that a create is to take over, in place of making any.
    pub inventory: Option<Arc<Inventory>>,
}

/// The provider factory for one run over one stack. It has a single provider, which serves every
/// type.
#[derive(Clone)]
pub struct Providers(Arc<Service>);

struct Service {
    stack: Arc<Lowered>,
    cloud: Arc<dyn Cloud>,
    ledger: Arc<Ledger>,
    kinds: HashMap<String, &'static ResourceType>,
    schema: Arc<SchemaTable>,
    /// The names that the stack gives to objects of its own.
    promised: HashSet<String>,
    /// What any property or output takes from a block.
    reads: HashSet<(Text, Field)>,
    /// What any property takes from a block.
    taken: HashSet<(Text, Field)>,
    settings: RunSettings,
    /// The turns of the objects that do more than wait.
    turns: Semaphore,
    /// What the plan's reads have found, by each object's key.
    drift: Mutex<HashMap<String, Drift>>,
    /// The objects that have been found again after their create's answer was lost.
    claimed: Mutex<HashSet<String>>,
    /// Why calls of [`EVALUATE`] have failed.
    failures: Mutex<Vec<Diagnostic>>,
    is_stopping: AtomicBool,
    /// Whether a change has failed, so that a signal may never come.
    has_failed: AtomicBool,
}

impl Providers {
    /// Makes the provider.
    pub fn new(
        stack: Arc<Lowered>,
        cloud: Arc<dyn Cloud>,
        ledger: Arc<Ledger>,
        settings: RunSettings,
    ) -> Self {
        let kinds = kinds_in_state(&*cloud);
        let functions = [(EVALUATE.into(), Arc::new(evaluate_schema()))].into();
        let schema = kinds
            .iter()
            .fold(SchemaTable { functions, ..SchemaTable::default() }, |table, (name, kind)| {
                table.with_resource(Mode::Managed, name, object::schema(kind))
            });
        let managed = stack.blocks.values().filter(|block| block.external_id.is_none());
        let names = managed.flat_map(|block| {
            let naming = block.kind.id_property.into_iter().chain(["name"]);
            naming.filter_map(|it| block.properties.get(it).as_str())
        });
        let promised = names.map(str::to_owned).collect();
        let arguments =
            stack.blocks.values().flat_map(|block| &block.arguments).map(|it| &it.value);
        let outputs = stack.outputs.values().map(|output| &output.value.data);
        let decisive = stack.decisions.reads.iter().cloned();
        let taken: HashSet<_> = arguments.flat_map(Data::reads).chain(decisive).collect();
        let reads = outputs.flat_map(Data::reads).chain(taken.iter().cloned()).collect();
        Self(Arc::new(Service {
            reads,
            taken,
            turns: Semaphore::new(settings.width),
            settings,
            drift: Mutex::default(),
            stack,
            cloud,
            ledger,
            kinds,
            schema: Arc::new(schema),
            promised,
            claimed: Mutex::default(),
            failures: Mutex::default(),
            is_stopping: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
        }))
    }

    /// How many changes may be waiting at once. The engine must have room for them besides its usual work, or
    /// they could keep out the very server that is to send the signal.
    pub fn waits(&self) -> usize {
        let Service { stack, ledger, kinds, .. } = &*self.0;
        let stored = ledger.count(|name| kinds.get(name).is_some_and(|kind| kind.waits));
        stored + stack.blocks.values().filter(|block| block.kind.waits).count()
    }

    /// Runs `work` on a thread of its own if the type needs the cloud or waits, so that calls overlap.
    async fn with_kind<T: Send + 'static>(
        &self,
        type_name: &str,
        work: impl FnOnce(&Service, &'static ResourceType) -> Answer<T> + Send + 'static,
    ) -> Answer<T> {
        let Some(&kind) = self.0.kinds.get(type_name) else {
            return unsupported(type_name);
        };
        if kind.is_local() && !kind.waits {
            return work(&self.0, kind);
        }
        let service = self.0.clone();
        let answer = orogen_platform::threads::unblock(move || work(&service, kind)).await;
        answer.unwrap_or_else(|error| {
            Answer::failed(Problem::error("A worker thread failed", format!("{error}.")))
        })
    }
}

/// Every type that a state can hold, by its name there.
pub(crate) fn kinds_in_state(cloud: &dyn Cloud) -> HashMap<String, &'static ResourceType> {
    let kinds = types::ALL.iter().copied().chain([&types::STACK]).chain(cloud.kinds());
    kinds.map(|kind| (kind.type_name(), kind)).collect()
}

impl Service {
    /// Returns the cloud, as it is seen in the object's region.
    fn cloud_of(&self, object: &Object) -> Arc<dyn Cloud> {
        object.region().map_or_else(|| self.cloud.clone(), |region| self.cloud.in_region(&region))
    }

    fn schema_of(&self, kind: &ResourceType) -> Option<Arc<ResourceSchema>> {
        self.schema.resource(Mode::Managed, &kind.type_name())
    }

    /// An error about `object`. A cloud may quote what it was sent, so secrets are masked.
    fn problem(&self, object: &Object, summary: &str, why: &Error) -> Problem {
        let generated = self.generated_secrets(object);
        let mut secrets: Vec<_> = self.stack.secrets.iter().chain(&generated).collect();
        // One may be a part of another.
        secrets.sort_by_key(|secret| Reverse(secret.len()));
        let mask = |text: String, secret: &Text| text.replace(secret.as_str(), "******");
        failure(summary, &secrets.into_iter().fold(why.to_string(), mask))
    }

    /// The secret attributes of other resources that go into `object`'s properties.
    fn generated_secrets(&self, object: &Object) -> Vec<Text> {
        let blocks = &self.stack.blocks;
        let arguments = blocks.get(&object.block_name()).into_iter().flat_map(|it| &it.arguments);
        let attribute = |(name, field): (Text, Field)| {
            let Field::Attribute(attribute) = field else { return None };
            let kind = blocks.get(&name).map(|it| it.kind).filter(|it| it.has_secret_attributes)?;
            let stored = self.ledger.instance(&instance_address(&name, kind)).current?;
            Some(self.revive(kind, &stored)?.field("attributes").get(&attribute).texts())
        };
        arguments.flat_map(|it| it.value.reads()).filter_map(attribute).flatten().collect()
    }
}

fn failure(summary: &str, why: &str) -> Problem {
    Problem::error(summary, format!("{}.", why.trim_end_matches('.')))
}

fn evaluate_schema() -> FunctionSchema {
    let parameter = |name: &str| ParameterSchema {
        name: name.into(),
        ty: Type::Dynamic,
        allow_null: false,
        allow_unknown: false,
        description: String::new(),
    };
    FunctionSchema {
        parameters: vec![parameter("number"), parameter("reads")],
        variadic: None,
        return_type: Type::Dynamic,
        summary: String::new(),
        description: Default::default(),
        deprecation: None,
    }
}

fn unsupported<T>(what: &str) -> Answer<T> {
    let detail = format!("A Heat stack cannot have {what}.");
    Answer::failed(Problem::error("Not part of a stack", detail))
}

#[async_trait]
impl ProviderFactory for Providers {
    async fn schema(&self, provider: &ProviderAddr) -> Result<Arc<dyn ProviderSchema>, Problem> {
        if *provider != provider_address() {
            let detail = format!(
                "The stack's state has objects of {provider}, which no template can have made."
            );
            return Err(Problem::error("Not part of a stack", detail));
        }
        Ok(self.0.schema.clone())
    }

    async fn start(&self, _: &ProviderAddr) -> Result<Arc<dyn Provider>, Problem> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Provider for Providers {
    async fn configure(&self, _: &Value) -> Vec<Problem> {
        let Service { stack, cloud, ledger, kinds, .. } = &*self.0;
        let is_used = |(name, kind): (&String, &&ResourceType)| {
            !kind.is_local()
                && (ledger.has_type(name) || stack.blocks.values().any(|it| it.kind == *kind))
        };
        let refusal = kinds.iter().any(is_used).then(|| cloud.connect().err()).flatten();
        refusal.iter().map(|why| failure("Cannot reach OpenStack", &why.to_string())).collect()
    }

    /// Planning checks the properties.
    async fn validate_resource(&self, _: Mode, _: &str, _: &Value) -> Vec<Problem> {
        Vec::new()
    }

    async fn upgrade_state(&self, type_name: &str, _: u64, stored: Stored<'_>) -> Answer<Value> {
        let (Some(schema), Stored::Json(text)) =
            (self.0.schema.resource(Mode::Managed, type_name), stored)
        else {
            return unsupported(type_name);
        };
        let unreadable = |error| Problem::error("Unreadable object in state", format!("{error}."));
        json::decode_lenient(text, schema.block.implied_type()).map_err(unreadable).into()
    }

    async fn read(&self, type_name: &str, prior: &Remote, _: Option<&Value>) -> Answer<Remote> {
        let prior = prior.clone();
        self.with_kind(type_name, move |service, kind| {
            service.refresh(Object::new(kind, &prior.value, &prior.private))
        })
        .await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer<Planned> {
        let (prior, config) = (request.prior.clone(), request.config.clone());
        if config.is_null() {
            return Answer::of(plan::planned(Remote { value: config, ..prior }, Vec::new()));
        }
        let plan = move |service: &Service, kind| {
            let old =
                (!prior.value.is_null()).then(|| Object::new(kind, &prior.value, &prior.private));
            service.plan(old, Object::new(kind, &config, &prior.private)).into()
        };
        self.with_kind(request.type_name, plan).await
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Answer<Applied> {
        let (prior, planned) = (request.prior.clone(), request.planned.clone());
        let apply = move |service: &Service, kind| {
            let [old, new] =
                [&prior, &planned.value].map(|value| Object::new(kind, value, &planned.private));
            if prior.is_null() {
                service.create(new)
            } else if planned.value.is_null() {
                let problems = service.delete(old);
                let is_deleted = !problems.iter().any(Problem::is_error);
                Answer { value: is_deleted.then_some(planned), problems }
            } else {
                service.update(old, new)
            }
        };
        let waits = self.0.kinds.get(request.type_name).is_some_and(|kind| kind.waits);
        let _turn = if waits { None } else { Some(self.0.turns.acquire().await) };
        let Answer { value, problems } = self.with_kind(request.type_name, apply).await;
        self.0.has_failed.fetch_or(problems.iter().any(Problem::is_error), Ordering::SeqCst);
        let value = value.map(|object| Applied { object, legacy_type_system: false });
        Answer { value, problems }
    }

    async fn import(&self, _: &str, _: &ImportKey) -> Answer<Vec<Imported>> {
        unsupported("imports")
    }

    async fn move_state(&self, _: MoveRequest<'_>) -> Answer<Remote> {
        unsupported("moves")
    }

    async fn read_data(&self, type_name: &str, _: &Value, _: Option<&Value>) -> Answer<Value> {
        unsupported(type_name)
    }

    async fn call_function(&self, _: &str, arguments: &[Value]) -> Result<Value, FunctionFailure> {
        let number =
            arguments.first().and_then(|it| usize::try_from(it.as_number()?.to_u64()?).ok());
        let (Some(computation), [_, values]) =
            (number.and_then(|it| self.0.stack.computations.get(it)), arguments)
        else {
            return Err("there is no such computation".to_owned().into());
        };
        if !values.is_wholly_known() {
            return Ok(Value::DYNAMIC);
        }
        let known: HashMap<_, _> = computation.reads().into_iter().zip(values.children()).collect();
        let read = |name: &Text, field: &Field| {
            let value = known.get(&(name.clone(), field.clone()));
            value.map_or(Data::Null, |value| Data::of_value(value))
        };
        computation.resolve(&read).map(|data| data.to_value()).map_err(|error| {
            self.0.failures.lock().push(error.clone());
            self.0.has_failed.store(true, Ordering::SeqCst);
            error.detail.clone().into()
        })
    }

    async fn stop(&self) {
        self.0.is_stopping.store(true, Ordering::SeqCst);
    }
}
