//! The provider's answer to each call.

use std::sync::OnceLock;

use bytes::Bytes;
use orogen_plugin::wire::{self, DynamicValue, Method, frame};
use orogen_value::schema::Block;
use orogen_value::{Type, Value, json, msgpack};
use prost::Message;

use crate::objects::{self, Objects, attribute_path, diagnostic, text};
use crate::schema::{self, NOTE, OBJECT, Schemas};
use crate::server::Outcome;
use crate::{Flavor, append_line};

pub(crate) trait Calls: Send + Sync {
    fn has(&self, method: Method) -> bool;

    /// Gives a framed response. An error becomes the call's gRPC status.
    fn call(&self, method: Method, message: Bytes) -> Outcome<Bytes>;
}

pub(crate) struct Service {
    flavor: Flavor,
    schemas: Schemas,
    objects: Objects,
    was_asked_for_schemas: OnceLock<()>,
}

pub(crate) fn decode(value: Option<DynamicValue>, ty: &Type) -> Outcome<Value> {
    Ok(msgpack::decode(&value.ok_or("a value is missing")?.msgpack, ty)?)
}

pub(crate) fn encode(value: &Value, ty: &Type) -> Outcome<Option<DynamicValue>> {
    Ok(Some(DynamicValue { msgpack: msgpack::encode(value, ty)?.into(), json: Bytes::new() }))
}

impl Calls for Service {
    fn has(&self, method: Method) -> bool {
        let is_recent =
            matches!(method, Method::IdentitySchemas | Method::UpgradeIdentity | Method::Move);
        !(is_recent && self.is_old())
    }

    fn call(&self, method: Method, message: Bytes) -> Outcome<Bytes> {
        macro_rules! answer {
            ($name:ident) => {
                frame::encode(&self.$name(Message::decode(message)?)?)
            };
        }
        if method == Method::Schema {
            self.was_asked_for_schemas.get_or_init(|| ());
        } else if self.is_old() && self.was_asked_for_schemas.get().is_none() {
            return Err("this provider must first be asked for its schemas".into());
        }
        Ok(match method {
            Method::Schema => frame::encode(&self.schemas.response(self.flavor)),
            Method::IdentitySchemas => frame::encode(&schema::identities()),
            Method::ValidateProvider
            | Method::ValidateData
            | Method::ValidateEphemeral
            | Method::ValidateAction
            | Method::PlanAction
            | Method::ValidateList => frame::encode(&()),
            Method::ValidateManaged => answer!(validate),
            Method::Configure => answer!(configure),
            Method::UpgradeState => answer!(upgrade),
            Method::UpgradeIdentity => answer!(upgrade_identity),
            Method::Read => answer!(read),
            Method::Plan => answer!(plan),
            Method::Apply => answer!(apply),
            Method::Import => answer!(import),
            Method::Move => answer!(move_state),
            Method::ReadData => answer!(read_data),
            Method::Open => answer!(open),
            Method::Renew => answer!(renew),
            Method::Close => answer!(close),
            Method::InvokeAction => self.invoke(Message::decode(message)?)?,
            Method::List => self.list(Message::decode(message)?)?,
            Method::GenerateConfig => return Err("this provider generates no configuration".into()),
            Method::Functions => frame::encode(&schema::configured_functions()),
            Method::CallFunction => answer!(function),
            Method::Stop => frame::encode(self.objects.stopped.get_or_init(|| ())),
        })
    }
}

impl Service {
    pub fn new(flavor: Flavor) -> Self {
        Self {
            flavor,
            schemas: Schemas::new(flavor),
            objects: Objects::default(),
            was_asked_for_schemas: OnceLock::new(),
        }
    }

    fn is_old(&self) -> bool {
        self.flavor == Flavor::OldSdk
    }

    fn block(&self, type_name: &str) -> Outcome<&Block> {
        match type_name {
            OBJECT => Ok(&self.schemas.object),
            NOTE => Ok(&self.schemas.note),
            _ => Err(format!("there is no resource type {type_name}").into()),
        }
    }

    fn identity(&self, type_name: &str, object: &Value) -> Outcome<Option<wire::Identity>> {
        let name = object.get("name").filter(|name| name.is_known());
        let Some(name) = name.filter(|_| type_name == OBJECT && !self.is_old()) else {
            return Ok(None);
        };
        let data = encode(&Value::object([("name", name.clone())]), &self.schemas.identity)?;
        Ok(Some(wire::Identity { data }))
    }

    fn configure(&self, request: wire::ConfigureRequest) -> Outcome<()> {
        let config = decode(request.config, self.schemas.provider.implied_type())?;
        let folder = config.get("folder").and_then(Value::as_str).unwrap_or("objects");
        let first_time = self.objects.folder.set(folder.into());
        Ok(first_time.map_err(|_| "the provider was configured twice")?)
    }

    fn validate(&self, request: wire::ConfigRequest) -> Outcome<wire::Diagnostics> {
        let config = decode(request.config, self.block(&request.type_name)?.implied_type())?;
        let allows_write_only = request.capabilities.is_some_and(|it| it.write_only_attributes);
        let diagnostics = if !allows_write_only && !text(&config, "token").is_empty() {
            diagnostic(wire::SEVERITY_ERROR, "The engine has no write-only attributes", "token")
        } else {
            self.objects.fault("validate", &config)?.diagnostics
        };
        Ok(wire::Diagnostics { diagnostics })
    }

    /// Reads JSON of any version or type, and gives it the blocks that it lacks.
    fn adopt(&self, type_name: &str, stored: &[u8]) -> Outcome<Value> {
        let block = self.block(type_name)?;
        let object = json::decode_lenient(stored, block.implied_type())?;
        let blocks = block.blocks().iter();
        let lacking = blocks.filter(|(name, _)| object.get(name).is_some_and(Value::is_null));
        Ok(lacking
            .fold(object.clone(), |it, (name, nested)| it.with_entry(name, nested.empty_value())))
    }

    fn upgrade(&self, request: wire::UpgradeRequest) -> Outcome<wire::ValueResponse> {
        let stored = request.raw.unwrap_or_default().json;
        let mut object = self.adopt(&request.type_name, &stored)?;
        if request.type_name == OBJECT && request.version == 0 {
            object = object.with_entry("name", text(&json::decode_plain(&stored)?, "title").into());
        }
        Ok(wire::ValueResponse {
            value: encode(&object, self.block(&request.type_name)?.implied_type())?,
            diagnostics: Vec::new(),
        })
    }

    fn upgrade_identity(
        &self,
        request: wire::UpgradeRequest,
    ) -> Outcome<wire::UpgradeIdentityResponse> {
        let stored = json::decode_plain(request.raw.unwrap_or_default().json)?;
        Ok(wire::UpgradeIdentityResponse {
            identity: self.identity(&request.type_name, &stored)?,
            diagnostics: Vec::new(),
        })
    }

    fn read(&self, request: wire::ReadRequest) -> Outcome<wire::ReadResponse> {
        let ty = self.block(&request.type_name)?.implied_type();
        let prior = decode(request.state, ty)?;
        let fault = self.objects.fault("read", &prior)?;
        let object = fault.distort(self.objects.load(text(&prior, "name"), ty)?);
        Ok(wire::ReadResponse {
            state: encode(&object, ty)?,
            identity: self.identity(&request.type_name, &object)?,
            private: request.private,
            diagnostics: fault.diagnostics,
            deferred: None,
        })
    }

    fn plan(&self, request: wire::PlanRequest) -> Outcome<wire::PlanResponse> {
        let ty = self.block(&request.type_name)?.implied_type();
        let (prior, proposed) = (decode(request.prior, ty)?, decode(request.proposed, ty)?);
        if proposed.is_null() && self.is_old() {
            return Err("this provider cannot plan a destroy".into());
        }
        let fault = self.objects.fault("plan", &proposed)?;
        let planned = fault.distort(objects::plan(&prior, &proposed, self.is_old()));
        let names = prior.get("name").zip(planned.get("name"));
        let is_renamed = names.is_some_and(|(before, after)| before != after);
        Ok(wire::PlanResponse {
            planned: encode(&planned, ty)?,
            requires_replace: Vec::from_iter(is_renamed.then(|| attribute_path("name"))),
            private: b"planned".into(),
            identity: self.identity(&request.type_name, &planned)?,
            legacy_type_system: self.is_old(),
            diagnostics: fault.diagnostics,
            deferred: None,
        })
    }

    fn apply(&self, request: wire::ApplyRequest) -> Outcome<wire::ApplyResponse> {
        let ty = self.block(&request.type_name)?.implied_type();
        let (prior, planned) = (decode(request.prior, ty)?, decode(request.planned, ty)?);
        if !planned.is_null() && request.private != b"planned" {
            return Err("the private data of the plan was lost".into());
        }
        let fault = match (prior.is_null(), planned.is_null()) {
            (_, true) => self.objects.fault("delete", &prior)?,
            (true, _) => self.objects.fault("create", &planned)?,
            _ => self.objects.fault("update", &planned)?,
        };
        let object = if fault.prevents_change {
            prior
        } else {
            let config = decode(request.config, ty)?;
            fault.distort(self.objects.apply(&prior, &planned, &config, ty)?)
        };
        Ok(wire::ApplyResponse {
            state: encode(&object, ty)?,
            private: b"applied".into(),
            identity: self.identity(&request.type_name, &object)?,
            legacy_type_system: self.is_old(),
            diagnostics: fault.diagnostics,
        })
    }

    fn import(&self, request: wire::ImportRequest) -> Outcome<wire::ImportResponse> {
        let name = match request.identity {
            Some(identity) => text(&decode(identity.data, &self.schemas.identity)?, "name").into(),
            None => request.id,
        };
        let block = self.block(&request.type_name)?;
        let stub = block.empty_value().with_entry("name", name.into());
        let resource = wire::ImportedResource {
            state: encode(&stub, block.implied_type())?,
            identity: self.identity(&request.type_name, &stub)?,
            type_name: request.type_name,
            private: Vec::new(),
        };
        Ok(wire::ImportResponse { resources: vec![resource], ..wire::ImportResponse::default() })
    }

    fn move_state(&self, request: wire::MoveRequest) -> Outcome<wire::MoveResponse> {
        let mut response = wire::MoveResponse::default();
        if request.source_type != NOTE || request.target_type != OBJECT {
            response.diagnostics =
                diagnostic(wire::SEVERITY_ERROR, "Only a note can be moved", "name");
            return Ok(response);
        }
        let ty = self.schemas.object.implied_type();
        let object = self.adopt(OBJECT, &request.source.unwrap_or_default().json)?;
        response.state = encode(&object, ty)?;
        response.identity = self.identity(OBJECT, &object)?;
        Ok(response)
    }

    fn read_data(&self, request: wire::ReadDataRequest) -> Outcome<wire::ReadDataResponse> {
        let Schemas { data, command, note, .. } = &self.schemas;
        let ty = if request.type_name == schema::COMMAND { command } else { data }.implied_type();
        let config = decode(request.config, ty)?;
        let stored = self.objects.load(text(&config, "name"), note.implied_type())?;
        if text(&stored, "fault") == "read:slow" {
            self.objects.fault("read", &stored)?;
        }
        let object = self.objects.load(text(&config, "name"), ty)?;
        let mut response = wire::ReadDataResponse::default();
        if object.is_null() {
            response.diagnostics = diagnostic(wire::SEVERITY_ERROR, "No such object", "name");
        }
        response.state = encode(&object, ty)?;
        Ok(response)
    }

    fn note_lease(&self, name: &[u8], step: &str) -> Outcome<()> {
        Ok(append_line(&self.objects.file(str::from_utf8(name)?, "lease")?, step)?)
    }

    fn open(&self, request: wire::ConfigRequest) -> Outcome<wire::OpenResponse> {
        let ty = self.schemas.lease.implied_type();
        let config = decode(request.config, ty)?;
        let name = text(&config, "name");
        self.note_lease(name.as_bytes(), "open")?;
        let long_ago = wire::Timestamp { seconds: 1, nanos: 0 };
        Ok(wire::OpenResponse {
            result: encode(&config.with_entry("value", format!("leased-{name}").into()), ty)?,
            renew_at: (config.get("renew") == Some(&Value::TRUE)).then_some(long_ago),
            private: name.into(),
            ..wire::OpenResponse::default()
        })
    }

    fn renew(&self, request: wire::LeaseRequest) -> Outcome<wire::RenewResponse> {
        self.note_lease(&request.private, "renew")?;
        Ok(wire::RenewResponse { private: request.private, ..wire::RenewResponse::default() })
    }

    fn close(&self, request: wire::LeaseRequest) -> Outcome<()> {
        self.note_lease(&request.private, "close")
    }

    /// Gives the framed events of `test_log`.
    fn invoke(&self, request: wire::ConfigRequest) -> Outcome<Bytes> {
        let config = decode(request.config, self.schemas.log.implied_type())?;
        let line = format!("{}{}", text(&config, "name"), text(&config, "token"));
        let fault = self.objects.fault("invoke", &config)?;
        if !fault.prevents_change {
            append_line("log".as_ref(), &line)?;
        }
        let progress = Some(wire::ActionProgress { message: format!("logged {line}").into() });
        let completed = Some(wire::Diagnostics { diagnostics: fault.diagnostics });
        let events = [
            wire::ActionEvent { progress, completed: None },
            wire::ActionEvent { progress: None, completed },
        ];
        Ok(events.iter().flat_map(frame::encode).collect())
    }

    /// Gives a framed event for each object whose name has the prefix, whatever the limit.
    fn list(&self, request: wire::ListRequest) -> Outcome<Bytes> {
        let config = decode(request.config, self.schemas.search.implied_type())?;
        let (ty, mut frames) = (self.schemas.object.implied_type(), Vec::new());
        for name in
            self.objects.names()?.into_iter().filter(|it| it.starts_with(text(&config, "prefix")))
        {
            let object = self.objects.load(&name, ty)?;
            frames.extend(frame::encode(&wire::ListEvent {
                identity: self.identity(OBJECT, &object)?,
                object: encode(&object, ty)?.filter(|_| request.includes_objects),
                display_name: name,
                diagnostics: Vec::new(),
            }));
        }
        Ok(frames.into())
    }

    fn function(&self, request: wire::CallRequest) -> Outcome<wire::CallResponse> {
        if request.name == "repeat" {
            return self.repeat(request);
        }
        let folder = self.objects.folder.get().ok_or("the provider is not configured")?;
        let result = encode(&folder.to_string_lossy().as_ref().into(), &Type::String)?;
        Ok(wire::CallResponse { result, error: None })
    }

    fn repeat(&self, request: wire::CallRequest) -> Outcome<wire::CallResponse> {
        let mut arguments = request.arguments.into_iter();
        let text = decode(arguments.next(), &Type::String)?;
        let count = decode(arguments.next(), &Type::Number)?;
        let mut response = wire::CallResponse::default();
        match text.as_str().zip(count.as_number().and_then(|it| it.to_usize())) {
            Some((text, count)) => {
                response.result = encode(&text.repeat(count).into(), &Type::String)?
            }
            None => {
                response.error = Some(wire::CallError {
                    text: "the count is not a whole number".into(),
                    argument: Some(1),
                });
            }
        }
        Ok(response)
    }
}
