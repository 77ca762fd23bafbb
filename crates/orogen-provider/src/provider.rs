//! The calls that a provider answers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use orogen_addr::{Mode, Name, ProviderAddr};
use orogen_value::{Path, Value};

use crate::{Answer, Problem, ProviderSchema};

/// The providers that a run can use.
#[async_trait]
pub trait ProviderFactory: Send + Sync {
    /// From the cache if possible. A process started for this is kept for the next `start`.
    async fn schema(&self, provider: &ProviderAddr) -> Result<Arc<dyn ProviderSchema>, Problem>;

    /// An instance that is not configured. Dropping the last `Arc` ends it.
    async fn start(&self, provider: &ProviderAddr) -> Result<Arc<dyn Provider>, Problem>;

    /// Whichever of `provider` and its [twin](ProviderAddr::twin) is installed.
    fn installed_as(&self, provider: &ProviderAddr) -> ProviderAddr {
        provider.clone()
    }
}

/// One instance of a provider. Calls may overlap.
///
/// Only validation and functions work before [`configure`](Self::configure), which is called once
/// at most. `meta` is the module's `provider_meta` block, if it has one.
#[async_trait]
pub trait Provider: Send + Sync {
    /// The value is the one given: as in the references, what protocol 5 prepares is not used.
    async fn validate_config(&self, config: &Value) -> Answer<Value>;
    async fn configure(&self, config: &Value) -> Vec<Problem>;
    async fn validate_resource(&self, mode: Mode, type_name: &str, config: &Value) -> Vec<Problem>;
    async fn upgrade_state(
        &self,
        type_name: &str,
        version: u64,
        stored: Stored<'_>,
    ) -> Answer<Value>;
    async fn upgrade_identity(&self, type_name: &str, version: u64, json: &str) -> Answer<Value>;
    /// A null value means that the object is gone.
    async fn read(&self, type_name: &str, prior: &Remote, meta: Option<&Value>) -> Answer<Remote>;
    /// A null `proposed` plans a destroy, even with a provider that takes no part in that.
    async fn plan(&self, request: PlanRequest<'_>) -> Answer<Planned>;
    /// No value means that nothing is known of what happened to the object.
    async fn apply(&self, request: ApplyRequest<'_>) -> Answer<Applied>;
    async fn import(&self, type_name: &str, key: &ImportKey) -> Answer<Vec<Imported>>;
    async fn move_state(&self, request: MoveRequest<'_>) -> Answer<Remote>;
    async fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        meta: Option<&Value>,
    ) -> Answer<Value>;
    async fn open_ephemeral(&self, type_name: &str, config: &Value) -> Answer<Opened>;
    async fn renew_ephemeral(&self, type_name: &str, private: &[u8]) -> Answer<Lease>;
    async fn close_ephemeral(&self, type_name: &str, private: &[u8]) -> Vec<Problem>;
    /// `arguments` are already converted to the parameters' types.
    async fn call_function(
        &self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value, FunctionFailure>;
    /// Asks calls in flight to end soon.
    async fn stop(&self);
}

/// An object as its provider sees it.
#[derive(Clone, PartialEq)]
pub struct Remote {
    pub value: Value,
    /// The provider's own notes, handed back with the object.
    pub private: Vec<u8>,
    pub identity: Option<Value>,
}

impl From<Value> for Remote {
    fn from(value: Value) -> Self {
        Self { value, private: Vec::new(), identity: None }
    }
}

/// An object's attributes as a state file has them.
#[derive(Clone, Copy)]
pub enum Stored<'a> {
    Json(&'a str),
    /// The form from before Terraform 0.12.
    Flat(&'a BTreeMap<String, String>),
}

#[derive(Clone, Copy)]
pub struct PlanRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Remote,
    pub proposed: &'a Value,
    pub config: &'a Value,
    pub meta: Option<&'a Value>,
}

#[derive(Clone)]
pub struct Planned {
    pub object: Remote,
    pub requires_replace: Vec<Path>,
    /// The provider is on an older SDK, whose breaches of the contract are tolerated.
    pub legacy_type_system: bool,
}

#[derive(Clone, Copy)]
pub struct ApplyRequest<'a> {
    pub type_name: &'a str,
    pub prior: &'a Value,
    pub planned: &'a Remote,
    pub config: &'a Value,
    pub meta: Option<&'a Value>,
}

#[derive(Clone)]
pub struct Applied {
    pub object: Remote,
    /// As in [`Planned`].
    pub legacy_type_system: bool,
}

#[derive(Clone)]
pub enum ImportKey {
    Id(String),
    Identity(Value),
}

#[derive(Clone)]
pub struct Imported {
    pub type_name: Name,
    pub object: Remote,
}

/// An object that is to become one of another type.
#[derive(Clone, Copy)]
pub struct MoveRequest<'a> {
    pub source_provider: &'a ProviderAddr,
    pub source_type: &'a str,
    pub source_version: u64,
    pub source: Stored<'a>,
    pub source_private: &'a [u8],
    /// The version of its schema, and its JSON.
    pub source_identity: Option<(u64, &'a str)>,
    pub target_type: &'a str,
}

#[derive(Clone)]
pub struct Opened {
    pub value: Value,
    pub lease: Lease,
}

#[derive(Clone)]
pub struct Lease {
    pub private: Vec<u8>,
    pub renew_at: Option<SystemTime>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionFailure {
    pub message: String,
    /// The index of the argument at fault.
    pub argument: Option<usize>,
}

impl From<Problem> for FunctionFailure {
    fn from(problem: Problem) -> Self {
        Self { message: format!("{}: {}", problem.summary, problem.detail), argument: None }
    }
}
