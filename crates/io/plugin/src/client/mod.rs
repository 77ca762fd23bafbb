//! One instance of a provider plugin, and what all calls to it have in common.

mod calls;
mod renewal;

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use orogen_addr::Mode;
use orogen_provider::{Answer, Problem, ProviderSchema, ResourceSchema};
use orogen_value::Value;
use parking_lot::Mutex;
use prost::Message;

use crate::accepted::{Digest, ValidationCache};
use crate::channel::CallError;
use crate::package::{Package, SpareProcess};
use crate::process::Process;
use crate::schema::{Functions, PluginSchema};
use crate::wire::{self, Method};
use crate::{codec, runtime};
use renewal::Renewal;
pub(crate) use renewal::is_renewable;

/// One running instance of a provider plugin.
pub(crate) struct Client {
    package: Arc<Package>,
    schema: Arc<PluginSchema>,
    instance: Mutex<SpareProcess>,
    renewal: Renewal,
    /// It was configured or stopped, so nobody else can have its process afterwards.
    is_spent: AtomicBool,
    /// How it was configured. A provider that is configured can check more.
    settings: Mutex<Digest>,
    /// The functions that it has since it was configured, once it has been asked.
    configured_functions: OnceLock<Functions>,
}

impl Client {
    pub async fn start(package: Arc<Package>) -> Result<Self, Problem> {
        let (instance, schema) = package.take().await?;
        Ok(Self {
            package,
            schema,
            instance: Mutex::new(instance),
            renewal: Renewal::default(),
            is_spent: AtomicBool::new(false),
            settings: Mutex::default(),
            configured_functions: OnceLock::new(),
        })
    }

    fn process(&self) -> Arc<Process> {
        self.instance.lock().process.clone()
    }

    fn spend(&self) {
        self.is_spent.store(true, Ordering::Relaxed);
        self.process().end_gently();
    }

    /// Starts and configures another process, which takes all later calls. The old one ends with its last call.
    async fn renew(&self, configure: Bytes) -> Result<(), Problem> {
        let package = self.package.clone();
        let (fresh, _) = runtime::spawn(async move { package.take().await }).await?;
        let configured =
            checking(self.send_to(fresh.process.clone(), Method::Configure, configure));
        if let Some(error) = configured.await.into_iter().find(Problem::is_error) {
            return Err(error);
        }
        *self.instance.lock() = fresh;
        Ok(())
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
        if let Some(configure) = self.renewal.count_call()
            && let Err(problem) = self.renew(configure).await
        {
            tracing::warn!("{} keeps its process: {}", self.package.addr, problem.detail);
        }
        self.send_to(self.process(), method, frame).await
    }

    async fn send_to<R: Message + Default>(
        &self,
        process: Arc<Process>,
        method: Method,
        frame: Bytes,
    ) -> Result<R, Problem> {
        tracing::trace!("calling {} of {}", method.name(), self.package.addr);
        let response = runtime::spawn(async move { process.call(method, frame).await });
        decode_response(method, response.await.map_err(|error| self.no_answer(method, &error))?)
    }

    /// Makes a call that has many responses, and hands each to `take` until that has had enough.
    async fn each<R: Message + Default>(
        &self,
        method: Method,
        request: impl Message,
        mut take: impl FnMut(R) -> ControlFlow<()>,
    ) -> Result<(), Problem> {
        tracing::trace!("calling {} of {}", method.name(), self.package.addr);
        let (process, frame) = (self.process(), wire::frame::encode(&request));
        let (sender, mut responses) = tokio::sync::mpsc::unbounded_channel();
        let ended = runtime::spawn(async move {
            let call = process.each(method, frame, |response| _ = sender.send(response));
            // Dropping the call tells the provider to stop.
            futures_lite::future::or(call, async {
                sender.closed().await;
                Ok(())
            })
            .await
        });
        while let Some(response) = responses.recv().await {
            if take(decode_response(method, response)?).is_break() {
                return Ok(());
            }
        }
        ended.await.map_err(|error| self.no_answer(method, &error))
    }

    fn no_answer(&self, method: Method, error: &CallError) -> Problem {
        let (provider, name) = (self.package.addr.short(), method.name());
        Problem::error(
            "Provider failed",
            format!("The provider {provider} did not answer {name}: {error}"),
        )
    }

    fn config_request(
        &self,
        mode: Mode,
        type_name: &str,
        config: &Value,
    ) -> Result<wire::ConfigRequest, Problem> {
        let config = codec::encode(config, self.resource(mode, type_name)?.block.implied_type())?;
        Ok(wire::ConfigRequest { type_name: type_name.into(), config, capabilities: None })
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
            self.package.give_back(self.instance.get_mut().clone());
        }
    }
}

fn decode_response<R: Message + Default>(method: Method, response: Bytes) -> Result<R, Problem> {
    R::decode(response).map_err(|error| {
        codec::provider_fault(format!(
            "answered {} with a malformed message: {error}",
            method.name()
        ))
    })
}

/// Lets a call use `?` for the problems that leave it without an answer.
async fn answering<T>(call: impl Future<Output = Result<Answer<T>, Problem>>) -> Answer<T> {
    call.await.unwrap_or_else(Answer::failed)
}

async fn checking(call: impl Future<Output = Result<wire::Diagnostics, Problem>>) -> Vec<Problem> {
    (call.await).map_or_else(|problem| vec![problem], |it| codec::problems(it.diagnostics))
}
