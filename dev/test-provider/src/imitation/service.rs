//! An imitation's answer to each call.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use orogen_plugin::wire::{self, Method, Protocol, frame};
use orogen_value::schema::Block;
use orogen_value::{Value, json};
use prost::Message;

use super::kind::Kind;
use crate::objects::{attribute_path, diagnostic, text};
use crate::server::Outcome;
use crate::service::{Calls, decode, encode};
use crate::{append_line, schema};

const FOLDER: &str = "cloud";

pub(crate) struct Imitation {
    provider: Block,
    resources: Vec<Kind>,
    data_sources: Vec<Kind>,
    region: OnceLock<String>,
    changing: Mutex<()>,
}

fn file(name: &str) -> Outcome<PathBuf> {
    fs::create_dir_all(FOLDER)?;
    Ok(PathBuf::from(FOLDER).join(name))
}

fn object_file(object: &Value) -> Outcome<PathBuf> {
    file(&format!("{}.json", text(object, "id")))
}

fn note(verb: &str, kind: &Kind) -> Outcome<()> {
    Ok(append_line(&file("events")?, &format!("{verb} {}", kind.name))?)
}

fn find<'a>(kinds: &'a [Kind], name: &str) -> Outcome<&'a Kind> {
    Ok(kinds.iter().find(|kind| kind.name == name).ok_or("there is no such type")?)
}

impl Calls for Imitation {
    fn has(&self, method: Method) -> bool {
        use Method::*;
        !matches!(
            method,
            IdentitySchemas
                | UpgradeIdentity
                | Move
                | ValidateEphemeral
                | Open
                | Renew
                | Close
                | CallFunction
        )
    }

    fn call(&self, method: Method, message: Bytes) -> Outcome<Bytes> {
        Ok(match method {
            Method::Schema => frame::encode(&self.schemas()),
            Method::ValidateManaged => frame::encode(&self.validate(Message::decode(message)?)?),
            Method::Configure => frame::encode(&self.configure(Message::decode(message)?)?),
            Method::UpgradeState => frame::encode(&self.upgrade(Message::decode(message)?)?),
            Method::Read => frame::encode(&self.read(Message::decode(message)?)?),
            Method::Plan => frame::encode(&self.plan(Message::decode(message)?)?),
            Method::Apply => frame::encode(&self.apply(Message::decode(message)?)?),
            Method::ReadData => frame::encode(&self.read_data(Message::decode(message)?)?),
            Method::ValidateProvider | Method::ValidateData | Method::Stop => frame::encode(&()),
            _ => return Err("the imitation does not answer this call".into()),
        })
    }
}

impl Imitation {
    /// `provider` has a `region`.
    pub(super) fn new(provider: Block, resources: Vec<Kind>, data_sources: Vec<Kind>) -> Self {
        Self {
            provider,
            resources,
            data_sources,
            region: OnceLock::new(),
            changing: Mutex::new(()),
        }
    }

    fn schemas(&self) -> wire::SchemaResponse {
        let schema =
            |block| wire::Schema { version: 0, block: Some(schema::block(block, Protocol::V5)) };
        let entry = |name: &str, block| (name.into(), schema(block).encode_to_vec().into());
        wire::SchemaResponse {
            provider: Some(schema(&self.provider)),
            managed: self.resources.iter().map(|it| entry(it.name, &it.block)).collect(),
            data: self.data_sources.iter().map(|it| entry(it.name, &it.block)).collect(),
            ..wire::SchemaResponse::default()
        }
    }

    fn configure(&self, request: wire::ConfigureRequest) -> Outcome<()> {
        let config = decode(request.config, self.provider.implied_type())?;
        Ok(self.region.set(text(&config, "region").into()).map_err(|_| "configured twice")?)
    }

    fn validate(&self, request: wire::ConfigRequest) -> Outcome<wire::Diagnostics> {
        let kind = find(&self.resources, &request.type_name)?;
        let config = decode(request.config, kind.ty())?;
        let is_set = |name| config.get(name).is_some_and(|it| it.is_known() && !it.is_null());
        let conflicts = kind.conflicts.iter().filter(|(one, other)| is_set(one) && is_set(other));
        let diagnostics = conflicts.flat_map(|(one, other)| {
            diagnostic(wire::SEVERITY_ERROR, &format!("{one:?}: conflicts with {other}"), one)
        });
        Ok(wire::Diagnostics { diagnostics: diagnostics.collect() })
    }

    fn upgrade(&self, request: wire::UpgradeRequest) -> Outcome<wire::ValueResponse> {
        let ty = find(&self.resources, &request.type_name)?.ty();
        let object = json::decode_lenient(request.raw.unwrap_or_default().json, ty)?;
        Ok(wire::ValueResponse { value: encode(&object, ty)?, diagnostics: Vec::new() })
    }

    fn read(&self, request: wire::ReadRequest) -> Outcome<wire::ReadResponse> {
        let kind = find(&self.resources, &request.type_name)?;
        let object = match fs::read(object_file(&decode(request.state, kind.ty())?)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Value::null(kind.ty().clone()),
            bytes => kind.flatten(&json::decode_lenient(bytes?, kind.ty())?, true),
        };
        let state = encode(&object, kind.ty())?;
        Ok(wire::ReadResponse { state, private: request.private, ..wire::ReadResponse::default() })
    }

    fn plan(&self, request: wire::PlanRequest) -> Outcome<wire::PlanResponse> {
        let kind = find(&self.resources, &request.type_name)?;
        let prior = decode(request.prior, kind.ty())?;
        let planned = kind.plan(&prior, &decode(request.proposed, kind.ty())?);
        let mut forcing = kind.force_new.to_vec();
        forcing.retain(|name| prior.get(name) != planned.get(name));
        // The SDK names `id` whenever an object is made, although it has not changed.
        if prior.is_null() || !forcing.is_empty() {
            forcing.push("id");
        }
        Ok(wire::PlanResponse {
            planned: encode(&planned, kind.ty())?,
            requires_replace: forcing.into_iter().map(attribute_path).collect(),
            private: b"null".into(),
            legacy_type_system: true,
            ..wire::PlanResponse::default()
        })
    }

    fn complete(&self, kind: &Kind, object: Value) -> Outcome<Value> {
        let region = self.region.get().ok_or("the provider is not configured")?;
        let mut entries = (kind.complete)(&object, region)?;
        entries
            .retain(|(name, _)| object.get(name).is_some_and(|it| it.is_null() || it.is_unknown()));
        let object =
            entries.into_iter().fold(object, |it, (name, value)| it.with_entry(name, value));
        Ok(kind.flatten(&object, false))
    }

    fn apply(&self, request: wire::ApplyRequest) -> Outcome<wire::ApplyResponse> {
        let kind = find(&self.resources, &request.type_name)?;
        let prior = decode(request.prior, kind.ty())?;
        let mut object = decode(request.planned, kind.ty())?;
        let delay = std::env::var("OROGEN_TEST_PROVIDER_DELAY");
        if let (Ok(seconds), true) = (delay, prior.is_null() && kind.name.ends_with("_kubernetes"))
        {
            std::thread::sleep(Duration::from_secs(seconds.parse()?));
        }
        let _one_at_a_time = self.changing.lock();
        if object.is_null() {
            delete(kind, &prior)?;
        } else {
            if prior.is_null() {
                let events = fs::read_to_string(file("events")?).unwrap_or_default();
                let made =
                    events.lines().filter(|line| line.strip_prefix("create ") == Some(kind.name));
                object = object
                    .with_entry("id", format!("{}-{}", kind.id_prefix, made.count() + 1).into());
            }
            object = self.complete(kind, object)?;
            fs::write(object_file(&object)?, json::encode(&object, kind.ty())?)?;
            note(if prior.is_null() { "create" } else { "update" }, kind)?;
        }
        Ok(wire::ApplyResponse {
            state: encode(&object, kind.ty())?,
            private: request.private,
            legacy_type_system: true,
            ..wire::ApplyResponse::default()
        })
    }

    fn read_data(&self, request: wire::ReadDataRequest) -> Outcome<wire::ReadDataResponse> {
        let kind = find(&self.data_sources, &request.type_name)?;
        let config = decode(request.config, kind.ty())?;
        let object = self.complete(kind, config.with_entry("id", kind.id_prefix.into()))?;
        note("read", kind)?;
        Ok(wire::ReadDataResponse {
            state: encode(&object, kind.ty())?,
            ..wire::ReadDataResponse::default()
        })
    }
}

/// As a cloud does, refuses to delete what another object uses.
fn delete(kind: &Kind, object: &Value) -> Outcome<()> {
    let (own, id) = (object_file(object)?, format!("{:?}", text(object, "id")));
    for other in fs::read_dir(FOLDER)? {
        let other = other?.path();
        if other != own && fs::read_to_string(&other)?.contains(&id) {
            return Err(format!("DependencyViolation: {} uses it", other.display()).into());
        }
    }
    fs::remove_file(own)?;
    note("delete", kind)
}
