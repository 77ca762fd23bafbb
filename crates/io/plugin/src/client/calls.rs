//! Each call of [`Provider`] as a request and a response.

use std::ops::ControlFlow;
use std::sync::Arc;

use async_trait::async_trait;
use orogen_addr::Mode;
use orogen_provider::{
    Answer, Applied, ApplyRequest, FunctionFailure, FunctionSchema, ImportKey, Imported, Lease,
    ListRequest, Listed, Messages, MoveRequest, Opened, PlanRequest, Planned, Problem, Provider,
    ProviderSchema, Remote, Stored,
};
use orogen_value::Value;

use super::{Client, answering, checking};
use crate::codec::{self, answer, decode, decode_identity, decode_remote, encode, encode_identity};
use crate::wire::{self, Method};

/// The version of OpenTofu that we stand in for. Providers check it, and put it in `User-Agent`.
const ENGINE_VERSION: &str = "1.13.0";

const CAPABILITIES: Option<wire::ClientCapabilities> =
    Some(wire::ClientCapabilities { write_only_attributes: true });

#[async_trait]
impl Provider for Client {
    async fn validate_config(&self, config: &Value) -> Vec<Problem> {
        let frame = match encode(config, self.schema.provider.implied_type()) {
            Ok(config) => wire::frame::encode(&wire::ValidateProviderRequest { config }),
            Err(problem) => return vec![problem],
        };
        let request = self.settings.lock().then(Method::ValidateProvider.name(), &frame);
        let ask = checking(async {
            let response: wire::ValueResponse = self.send(Method::ValidateProvider, frame).await?;
            Ok(wire::Diagnostics { diagnostics: response.diagnostics })
        });
        // A provider that must be asked for its schemas may also count on this call to set itself up.
        let ask = async {
            match self.schema.capabilities.schema_call_optional {
                true => self.package.unless_accepted(request, config, ask).await,
                false => ask.await,
            }
        };
        let accepted = self.instance.lock().accepted_settings.clone();
        accepted.or_ask(request, ask).await
    }

    async fn configure(&self, config: &Value) -> Vec<Problem> {
        self.spend();
        checking(async {
            let request = wire::ConfigureRequest {
                engine_version: ENGINE_VERSION.into(),
                config: encode(config, self.schema.provider.implied_type())?,
                capabilities: CAPABILITIES,
            };
            let frame = wire::frame::encode(&request);
            let settings = self.settings.lock().then(Method::Configure.name(), &frame);
            let response = self.send(Method::Configure, frame.clone()).await;
            if self.package.is_renewable() {
                self.renewal.begin(frame);
            }
            *self.settings.lock() = settings;
            response
        })
        .await
    }

    async fn validate_resource(&self, mode: Mode, type_name: &str, config: &Value) -> Vec<Problem> {
        let request = self.config_request(mode, type_name, config).map(|request| {
            let capabilities = CAPABILITIES.filter(|_| mode == Mode::Managed);
            wire::frame::encode(&wire::ConfigRequest { capabilities, ..request })
        });
        let method = match mode {
            Mode::Managed => Method::ValidateManaged,
            Mode::Data => Method::ValidateData,
            Mode::Ephemeral => Method::ValidateEphemeral,
            Mode::List => Method::ValidateList,
            Mode::Action => Method::ValidateAction,
        };
        match request {
            Ok(frame) => self.validate(&self.package.accepted_resources, method, frame).await,
            Err(problem) => vec![problem],
        }
    }

    async fn upgrade_state(
        &self,
        type_name: &str,
        version: u64,
        stored: Stored<'_>,
    ) -> Answer<Value> {
        answering(async {
            let schema = self.resource(Mode::Managed, type_name)?;
            let request = upgrade_request(type_name, version, stored);
            let response: wire::ValueResponse = self.call(Method::UpgradeState, request).await?;
            let value = || decode(response.value, schema.block.implied_type());
            Ok(answer(response.diagnostics, None, value))
        })
        .await
    }

    async fn upgrade_identity(&self, type_name: &str, version: u64, json: &str) -> Answer<Value> {
        answering(async {
            let schema = self.resource(Mode::Managed, type_name)?;
            if schema.identity.is_none() {
                return Ok(Answer::of(Value::NULL));
            }
            let request = upgrade_request(type_name, version, Stored::Json(json));
            let response: wire::UpgradeIdentityResponse =
                self.call(Method::UpgradeIdentity, request).await?;
            let value = || Ok(decode_identity(response.identity, &schema)?.unwrap_or(Value::NULL));
            Ok(answer(response.diagnostics, None, value))
        })
        .await
    }

    async fn read(&self, type_name: &str, prior: &Remote, meta: Option<&Value>) -> Answer<Remote> {
        answering(async {
            let schema = self.resource(Mode::Managed, type_name)?;
            let request = wire::ReadRequest {
                type_name: type_name.into(),
                state: encode(&prior.value, schema.block.implied_type())?,
                private: prior.private.clone(),
                meta: self.encode_meta(meta)?,
                capabilities: CAPABILITIES,
                identity: encode_identity(prior.identity.as_ref(), &schema)?,
            };
            let response: wire::ReadResponse = self.call(Method::Read, request).await?;
            Ok(answer(response.diagnostics, response.deferred, || {
                decode_remote(&schema, response.state, response.private, response.identity)
            }))
        })
        .await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Answer<Planned> {
        answering(async {
            let schema = self.resource(Mode::Managed, request.type_name)?;
            let ty = schema.block.implied_type();
            if request.proposed.is_null() && !self.schema.capabilities.plan_destroy {
                return Ok(Answer::of(Planned {
                    object: Remote { value: Value::null(ty.clone()), ..request.prior.clone() },
                    requires_replace: Vec::new(),
                    legacy_type_system: false,
                }));
            }
            let request = wire::PlanRequest {
                type_name: request.type_name.into(),
                prior: encode(&request.prior.value, ty)?,
                proposed: encode(request.proposed, ty)?,
                config: encode(request.config, ty)?,
                private: request.prior.private.clone(),
                meta: self.encode_meta(request.meta)?,
                capabilities: CAPABILITIES,
                identity: encode_identity(request.prior.identity.as_ref(), &schema)?,
            };
            let response: wire::PlanResponse = self.call(Method::Plan, request).await?;
            let wire::PlanResponse { planned, private, identity, requires_replace, .. } = response;
            Ok(answer(response.diagnostics, response.deferred, || {
                Ok(Planned {
                    object: decode_remote(&schema, planned, private, identity)?,
                    requires_replace: requires_replace.into_iter().map(codec::path).collect(),
                    legacy_type_system: response.legacy_type_system,
                })
            }))
        })
        .await
    }

    async fn apply(&self, request: ApplyRequest<'_>) -> Answer<Applied> {
        answering(async {
            let schema = self.resource(Mode::Managed, request.type_name)?;
            let ty = schema.block.implied_type();
            let request = wire::ApplyRequest {
                type_name: request.type_name.into(),
                prior: encode(request.prior, ty)?,
                planned: encode(&request.planned.value, ty)?,
                config: encode(request.config, ty)?,
                private: request.planned.private.clone(),
                meta: self.encode_meta(request.meta)?,
                identity: encode_identity(request.planned.identity.as_ref(), &schema)?,
            };
            let response: wire::ApplyResponse =
                self.call(Method::Apply, request).await.map_err(Problem::in_doubt)?;

            // Whatever else is wrong, an object that now exists must reach the state.
            let mut problems = codec::problems(response.diagnostics);
            let has_outcome = response.state.is_some() || !problems.iter().any(Problem::is_error);
            let value =
                decode(response.state, ty).map_err(|problem| problems.push(problem.in_doubt()));
            let identity = decode_identity(response.identity, &schema)
                .map_err(|problem| problems.push(problem));
            let value = value.ok().filter(|_| has_outcome).map(|value| Applied {
                object: Remote {
                    value,
                    private: response.private,
                    identity: identity.unwrap_or_default(),
                },
                legacy_type_system: response.legacy_type_system,
            });
            Ok(Answer { value, problems })
        })
        .await
    }

    async fn import(&self, type_name: &str, key: &ImportKey) -> Answer<Vec<Imported>> {
        answering(async {
            let schema = self.resource(Mode::Managed, type_name)?;
            let mut request = wire::ImportRequest {
                type_name: type_name.into(),
                capabilities: CAPABILITIES,
                ..wire::ImportRequest::default()
            };
            match key {
                ImportKey::Id(id) => request.id.clone_from(id),
                ImportKey::Identity(_) if schema.identity.is_none() => {
                    return Err(Problem::no_identity(type_name));
                }
                ImportKey::Identity(it) => request.identity = encode_identity(Some(it), &schema)?,
            }
            let response: wire::ImportResponse = self.call(Method::Import, request).await?;
            let imported = response.resources.into_iter().map(|it| {
                let schema = self.resource(Mode::Managed, &it.type_name)?;
                Ok(Imported {
                    type_name: it.type_name.into(),
                    object: decode_remote(&schema, it.state, it.private, it.identity)?,
                })
            });
            Ok(answer(response.diagnostics, response.deferred, || imported.collect()))
        })
        .await
    }

    async fn move_state(&self, request: MoveRequest<'_>) -> Answer<Remote> {
        answering(async {
            let schema = self.resource(Mode::Managed, request.target_type)?;
            if !self.schema.capabilities.move_state {
                let detail = format!(
                    "The provider {} cannot turn a {} into a {}: it moves no objects between types.",
                    self.package.addr.short(),
                    request.source_type,
                    request.target_type
                );
                return Err(Problem::error("Unsupported move", detail));
            }
            let (identity_version, identity) = request.source_identity.unzip();
            let request = wire::MoveRequest {
                source_provider: request.source_provider.to_string(),
                source_type: request.source_type.into(),
                source_version: request.source_version,
                source: Some(codec::raw_state(request.source)),
                target_type: request.target_type.into(),
                source_private: request.source_private.into(),
                source_identity: identity.map(Stored::Json).map(codec::raw_state),
                source_identity_version: identity_version.unwrap_or_default(),
            };
            let response: wire::MoveResponse = self.call(Method::Move, request).await?;
            Ok(answer(response.diagnostics, None, || {
                decode_remote(&schema, response.state, response.private, response.identity)
            }))
        })
        .await
    }

    async fn read_data(
        &self,
        type_name: &str,
        config: &Value,
        meta: Option<&Value>,
    ) -> Answer<Value> {
        answering(async {
            let schema = self.resource(Mode::Data, type_name)?;
            let ty = schema.block.implied_type();
            let request = wire::ReadDataRequest {
                type_name: type_name.into(),
                config: encode(config, ty)?,
                meta: self.encode_meta(meta)?,
                capabilities: CAPABILITIES,
            };
            let response: wire::ReadDataResponse = self.call(Method::ReadData, request).await?;
            Ok(answer(response.diagnostics, response.deferred, || decode(response.state, ty)))
        })
        .await
    }

    async fn open_ephemeral(&self, type_name: &str, config: &Value) -> Answer<Opened> {
        answering(async {
            let schema = self.resource(Mode::Ephemeral, type_name)?;
            let ty = schema.block.implied_type();
            let request = wire::ConfigRequest {
                type_name: type_name.into(),
                config: encode(config, ty)?,
                capabilities: CAPABILITIES,
            };
            let response: wire::OpenResponse = self.call(Method::Open, request).await?;
            Ok(answer(response.diagnostics, response.deferred, || {
                Ok(Opened {
                    value: decode(response.result, ty)?,
                    lease: lease(response.private, response.renew_at),
                })
            }))
        })
        .await
    }

    async fn renew_ephemeral(&self, type_name: &str, private: &[u8]) -> Answer<Lease> {
        answering(async {
            let request = lease_request(type_name, private);
            let response: wire::RenewResponse = self.call(Method::Renew, request).await?;
            let renewed = || Ok(lease(response.private, response.renew_at));
            Ok(answer(response.diagnostics, None, renewed))
        })
        .await
    }

    async fn close_ephemeral(&self, type_name: &str, private: &[u8]) -> Vec<Problem> {
        checking(self.call(Method::Close, lease_request(type_name, private))).await
    }

    async fn plan_action(&self, type_name: &str, config: &Value) -> Vec<Problem> {
        checking(async {
            self.call(Method::PlanAction, self.config_request(Mode::Action, type_name, config)?)
                .await
        })
        .await
    }

    async fn invoke_action(
        &self,
        type_name: &str,
        config: &Value,
        show: Messages<'_>,
    ) -> Vec<Problem> {
        checking(async {
            let (request, mut completed) =
                (self.config_request(Mode::Action, type_name, config)?, None);
            let take = |event: wire::ActionEvent| {
                event.progress.inspect(|it| show(&String::from_utf8_lossy(&it.message)));
                completed = event.completed.or(completed.take());
                ControlFlow::Continue(())
            };
            self.each(Method::InvokeAction, request, take).await?;
            completed.ok_or_else(|| codec::provider_fault("never said how the action ended".into()))
        })
        .await
    }

    async fn list(&self, request: ListRequest<'_>) -> Answer<Vec<Listed>> {
        answering(async {
            let ListRequest { type_name, includes_objects, limit, .. } = request;
            let wire::ConfigRequest { config, .. } =
                self.config_request(Mode::List, type_name, request.config)?;
            let schema = self.resource(Mode::Managed, type_name)?;
            let (mut diagnostics, mut events) = (Vec::new(), Vec::new());
            let take = |mut event: wire::ListEvent| {
                diagnostics.append(&mut event.diagnostics);
                events.extend(event.identity.is_some().then_some(event));
                if events.len() < limit as usize {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            };
            let request = wire::ListRequest {
                type_name: type_name.into(),
                config,
                includes_objects,
                limit: limit.into(),
            };
            self.each(Method::List, request, take).await?;
            let listed = events.into_iter().map(|event| {
                let identity = decode_identity(event.identity, &schema)?;
                let object = Some(decode(event.object, schema.block.implied_type())?);
                Ok(Listed {
                    display_name: event.display_name,
                    identity: identity.ok_or_else(|| Problem::no_identity(type_name))?,
                    object: object.filter(|object| includes_objects && !object.is_null()),
                })
            });
            Ok(answer(diagnostics, None, || listed.collect()))
        })
        .await
    }

    async fn generate_config(&self, type_name: &str, object: &Value) -> Answer<Option<Value>> {
        if !self.schema.capabilities.generate_config {
            return Answer::of(None);
        }
        answering(async {
            let schema = self.resource(Mode::Managed, type_name)?;
            let request = self.config_request(Mode::Managed, type_name, object)?;
            let response: wire::ValueResponse = self.call(Method::GenerateConfig, request).await?;
            let config = || {
                Ok(Some(decode(response.value, schema.block.implied_type())?)
                    .filter(|it| !it.is_null()))
            };
            Ok(answer(response.diagnostics, None, config))
        })
        .await
    }

    async fn configured_function(
        &self,
        name: &str,
    ) -> Result<Option<Arc<FunctionSchema>>, Problem> {
        if self.configured_functions.get().is_none() {
            let response: wire::FunctionsResponse = self.call(Method::Functions, ()).await?;
            if let Some(error) =
                codec::problems(response.diagnostics).into_iter().find(Problem::is_error)
            {
                return Err(error);
            }
            let functions = crate::schema::functions(response.functions).map_err(|error| {
                codec::provider_fault(format!("described a function wrongly: {error}"))
            })?;
            _ = self.configured_functions.set(functions);
        }
        Ok(self.configured_functions.get().and_then(|all| all.get(name)).cloned())
    }

    async fn call_function(
        &self,
        name: &str,
        arguments: &[Value],
    ) -> Result<Value, FunctionFailure> {
        let failure = |message, argument| FunctionFailure { message, argument };
        let function = (self.schema.function(name))
            .or_else(|| self.configured_functions.get()?.get(name).cloned())
            .ok_or_else(|| failure(format!("the provider has no function {name:?}"), None))?;
        let mut request = wire::CallRequest { name: name.into(), arguments: Vec::new() };
        for (index, argument) in arguments.iter().enumerate() {
            let parameter = (function.parameters.get(index).or(function.variadic.as_ref()))
                .ok_or_else(|| failure("there are too many arguments".into(), Some(index)))?;
            request.arguments.extend(encode(argument, &parameter.ty)?);
        }
        let response: wire::CallResponse = self.call(Method::CallFunction, request).await?;
        if let Some(error) = response.error {
            let index = error.argument.and_then(|index| index.try_into().ok());
            return Err(failure(error.text, index.filter(|&it| it < arguments.len())));
        }
        Ok(decode(response.result, &function.return_type)?)
    }

    async fn stop(&self) {
        self.spend();
        if let Err(problem) = self.call::<()>(Method::Stop, ()).await {
            tracing::warn!("{}", problem.detail);
        }
    }
}

fn upgrade_request(type_name: &str, version: u64, stored: Stored<'_>) -> wire::UpgradeRequest {
    wire::UpgradeRequest {
        type_name: type_name.into(),
        version,
        raw: Some(codec::raw_state(stored)),
    }
}

fn lease_request(type_name: &str, private: &[u8]) -> wire::LeaseRequest {
    wire::LeaseRequest { type_name: type_name.into(), private: private.into() }
}

fn lease(private: Vec<u8>, renew_at: Option<wire::Timestamp>) -> Lease {
    Lease { private, renew_at: renew_at.and_then(codec::time) }
}
