//! One instance of a provider plugin, and what all calls to it have in common.

mod calls;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use orogen_addr::Mode;
use orogen_provider::{Answer, Problem, ProviderSchema, ResourceSchema};
use orogen_value::Value;
use parking_lot::Mutex;
use prost::Message;

use crate::accepted::{Digest, ValidationCache};
use crate::package::{Package, SpareProcess};
use crate::schema::PluginSchema;
use crate::wire::{self, Method};
use crate::{codec, runtime};

/// One running instance of a provider plugin.
pub(crate) struct Client {
    package: Arc<Package>,
    schema: Arc<PluginSchema>,
    instance: SpareProcess,
    /// It was configured or stopped, so nobody else can have its process afterwards.
    is_spent: AtomicBool,
    /// How it was configured. A provider that is configured can check more.
    settings: Mutex<Digest>,
}

impl Client {
    pub async fn start(package: Arc<Package>) -> Result<Self, Problem> {
        let (instance, schema) = package.take().await?;
        Ok(Self {
            package,
            schema,
            instance,
            is_spent: AtomicBool::new(false),
            settings: Mutex::default(),
        })
    }

    fn spend(&self) {
        self.is_spent.store(true, Ordering::Relaxed);
        self.instance.process.end_gently();
    }

    async fn call<R: Message + Default>(
        &self,
        method: Method,
        request: impl Message,
    ) -> Result<R, Problem> {
        let frame = wire::frame::encode(&request);
        drop(request);
        self.send(method, frame).await
    }

    async fn send<R: Message + Default>(&self, method: Method, frame: Bytes) -> Result<R, Problem> {
        let (addr, name) = (&self.package.addr, method.name());
        tracing::trace!("calling {name} of {addr}");
        let process = self.instance.process.clone();
        let response = runtime::spawn(async move { process.call(method, frame).await });
        let response = response.await.map_err(|error| {
            let detail = format!("The provider {} did not answer {name}: {error}", addr.short());
            Problem::error("Provider failed", detail)
        })?;
        R::decode(response).map_err(|error| {
            codec::provider_fault(format!("answered {name} with a malformed message: {error}"))
        })
    }

    async fn validate(
        &self,
        accepted: &ValidationCache,
        method: Method,
        frame: Bytes,
    ) -> Vec<Problem> {
        let request = self.settings.lock().then(method.name(), &frame);
        accepted.or_ask(request, checking(self.send(method, frame))).await
    }

    fn resource(&self, mode: Mode, type_name: &str) -> Result<Arc<ResourceSchema>, Problem> {
        self.schema.resource(mode, type_name).ok_or_else(|| {
            let (provider, mode) = (self.package.addr.short(), mode.as_str());
            let detail =
                format!("The provider {provider} has no {mode} resource type {type_name:?}.");
            Problem::error("Unknown resource type", detail)
        })
    }

    fn encode_meta(&self, meta: Option<&Value>) -> Result<Option<wire::DynamicValue>, Problem> {
        match &self.schema.provider_meta {
            Some(block) => codec::encode(meta.unwrap_or(&Value::NULL), block.implied_type()),
            None => Ok(None),
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if !*self.is_spent.get_mut() {
            self.package.give_back(self.instance.clone());
        }
    }
}

/// Lets a call use `?` for the problems that leave it without an answer.
async fn answering<T>(call: impl Future<Output = Result<Answer<T>, Problem>>) -> Answer<T> {
    call.await.unwrap_or_else(Answer::failed)
}

async fn checking(call: impl Future<Output = Result<wire::Diagnostics, Problem>>) -> Vec<Problem> {
    (call.await).map_or_else(|problem| vec![problem], |it| codec::problems(it.diagnostics))
}
