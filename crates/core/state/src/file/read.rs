//! From JSON to a state.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use orogen_addr::{
    ConfigResource, InstanceKey, Mode, ModuleInstance, ProviderConfigAddr, Resource, ResourceAddr,
};
use orogen_text::InvalidText;
use orogen_value::{Marks, Path, PathStep, Type, json};
use serde_json::value::RawValue;

use super::wire::{self, compact, parse};
use super::{FORMAT_VERSION, FormatError, StateFile, checks};
use crate::{Attributes, DeposedKey, Identity, Object, OutputState, ResourceState, State};

type Result<T> = std::result::Result<T, FormatError>;

fn invalid<T>(reason: impl Into<String>) -> Result<T> {
    Err(FormatError::Invalid(reason.into()))
}

pub(super) fn file(bytes: &[u8]) -> Result<StateFile> {
    let text = &*orogen_text::decode(bytes)?;
    let file: wire::File<'_> = parse(text).or_else(|error| {
        // Another format is likely to have another shape: then its version is the better message.
        #[derive(serde::Deserialize)]
        struct Versioned {
            version: Option<u64>,
        }
        if let Ok(Versioned { version }) = parse(text) {
            check_version(version)?;
        }
        Err(error)
    })?;
    check_version(file.version)?;

    let fingerprints = file.fingerprints.and_then(|raw| crate::Fingerprints::decode(raw.get()));
    let mut state = State { fingerprints, ..State::default() };
    for (name, stored) in file.outputs {
        let output = output(stored, file.concealed_outputs.get(&name).copied())
            .map_err(|e| e.within(format_args!("the output {name:?}")))?;
        state.outputs.insert(name.into(), output);
    }
    let mut reader = Reader::default();
    for stored in file.resources {
        reader.resource(stored, &mut state)?;
    }
    let stored_checks = file.check_results.map(|raw| {
        state.checks = checks::read(raw.get());
        (state.checks.clone(), compact(raw.get()).into())
    });
    Ok(StateFile {
        state,
        serial: file.serial,
        lineage: file.lineage,
        terraform_version: file.terraform_version,
        extra: file.extra,
        stored_checks,
    })
}

impl From<InvalidText> for FormatError {
    fn from(error: InvalidText) -> Self {
        Self::Invalid(error.to_string())
    }
}

fn check_version(version: Option<u64>) -> Result<()> {
    match version {
        None => Err(FormatError::NoVersion),
        Some(FORMAT_VERSION) => Ok(()),
        Some(older @ ..FORMAT_VERSION) => Err(FormatError::Older(older)),
        Some(newer) => Err(FormatError::Newer(newer)),
    }
}

/// `concealed` lists the paths of the value's concealed parts.
pub(super) fn output(
    stored: wire::Output<'_>,
    concealed: Option<&RawValue>,
) -> Result<OutputState> {
    let Some(ty) = stored.ty else {
        return invalid("there is no type");
    };
    let ty = json::decode_type(ty.get())?;
    let Ok(value) = json::decode(stored.value.map_or("null", RawValue::get), &ty) else {
        return invalid("the value does not have the stated type");
    };
    Ok(OutputState {
        value: value.with_marks_at(&optional_paths(concealed)?, Marks::CONCEALED),
        sensitive: stored.sensitive,
        deprecated: stored.deprecated,
        extra: stored.extra,
    })
}

pub(crate) fn optional_paths(stored: Option<&RawValue>) -> Result<Vec<Path>> {
    stored.map_or(Ok(Vec::new()), |json| paths(json.get()))
}

/// Remembers what many objects spell alike, so that it is parsed and held once.
#[derive(Default)]
pub(super) struct Reader<'a> {
    dependencies: HashMap<&'a str, Arc<[ConfigResource]>>,
    providers: HashMap<String, (ProviderConfigAddr, InstanceKey)>,
}

impl<'a> Reader<'a> {
    fn resource(&mut self, stored: wire::Resource<'a>, state: &mut State) -> Result<()> {
        let (type_name, name) = (&*stored.type_name.0, &*stored.name.0);
        let within = |error: FormatError| error.within(format_args!("{type_name}.{name}"));
        let mode = match &*stored.mode.0 {
            _ if type_name.is_empty() || name.is_empty() => invalid("a type or name is missing"),
            "managed" => Ok(Mode::Managed),
            "data" => Ok(Mode::Data),
            other => invalid(format!("the mode {other:?} is not supported")),
        };
        let module = match &*stored.module.0 {
            "" => Ok(ModuleInstance::root()),
            module => module.parse().map_err(FormatError::from),
        };
        let addr = ResourceAddr {
            module: module.map_err(within)?,
            resource: Resource {
                mode: mode.map_err(within)?,
                type_name: type_name.into(),
                name: name.into(),
            },
        };
        let mut resource = state.resources.remove(&addr);
        for object in stored.instances {
            self.add_object(object, &stored.provider.0, &mut resource)
                .map_err(|error| error.within(&addr))?;
        }
        if let Some(mut resource) = resource {
            resource.extra = stored.extra;
            state.resources.insert(addr, resource);
        }
        Ok(())
    }

    /// Adds an object to its resource, which is made if this is its first.
    pub(super) fn add_object(
        &mut self,
        stored: wire::Object<'a>,
        shared_provider: &str,
        resource: &mut Option<ResourceState>,
    ) -> Result<()> {
        let key = instance_key(stored.index_key)?;
        let deposed = deposed_key(&stored.deposed.0)?;
        let (provider, provider_key) = self.provider(match &*stored.provider.0 {
            "" => shared_provider,
            own => own,
        })?;
        let resource = resource.get_or_insert_with(|| ResourceState::new(provider.clone()));
        if resource.provider != provider {
            return invalid("the instances have different provider configurations");
        }
        let object = self.object(stored, provider_key)?;
        let instance = resource.instances.entry(key.clone()).or_default();
        if instance.object(deposed.as_ref()).is_some() {
            return invalid(format!("the instance{key} is listed twice"));
        }
        instance.set_object(deposed.as_ref(), Some(Arc::new(object)));
        Ok(())
    }

    fn object(&mut self, stored: wire::Object<'a>, provider_key: InstanceKey) -> Result<Object> {
        let tainted = match &*stored.status.0 {
            "" => false,
            "tainted" => true,
            other => return invalid(format!("the status {other:?} is not supported")),
        };
        let attributes = match (stored.attributes, stored.attributes_flat) {
            (Some(json), _) => Attributes::Json(compact(json.get()).into()),
            (None, Some(flat)) => Attributes::Flat(Arc::new(flat)),
            (None, None) => Attributes::Json("{}".into()),
        };
        let Ok(private) = BASE64_STANDARD.decode(&*stored.private.0) else {
            return invalid("the provider's private data is not base64");
        };
        let sensitive_paths = stored.sensitive_attributes.map_or("[]", RawValue::get);
        Ok(Object {
            tainted,
            schema_version: stored.schema_version,
            attributes,
            sensitive_paths: paths(sensitive_paths)
                .or_else(|_| invalid("\"sensitive_attributes\" is not a list of paths"))?,
            concealed_paths: optional_paths(stored.concealed_attributes)?,
            private,
            dependencies: self.dependencies(stored.dependencies.map_or("[]", RawValue::get))?,
            create_before_destroy: stored.create_before_destroy,
            skip_destroy: stored.skip_destroy,
            provider_key,
            identity: stored.identity.map(|json| Identity {
                schema_version: stored.identity_schema_version,
                json: compact(json.get()).into(),
            }),
            extra: stored.extra,
        })
    }

    fn provider(&mut self, text: &str) -> Result<(ProviderConfigAddr, InstanceKey)> {
        if text.is_empty() {
            return invalid("no provider is named");
        }
        if let Some(known) = self.providers.get(text) {
            return Ok(known.clone());
        }
        let parsed = ProviderConfigAddr::parse_instance(text)?;
        self.providers.insert(text.into(), parsed.clone());
        Ok(parsed)
    }

    fn dependencies(&mut self, json: &'a str) -> Result<Arc<[ConfigResource]>> {
        if let Some(known) = self.dependencies.get(json) {
            return Ok(known.clone());
        }
        let Ok(listed) = parse::<Vec<wire::Text<'_>>>(json) else {
            return invalid("\"dependencies\" is not a list of addresses");
        };
        let parsed = listed.iter().map(|text| Ok(text.0.parse()?)).collect::<Result<Arc<[_]>>>()?;
        self.dependencies.insert(json, parsed.clone());
        Ok(parsed)
    }
}

fn instance_key(json: Option<&RawValue>) -> Result<InstanceKey> {
    let Some(json) = json.map(RawValue::get) else {
        return Ok(InstanceKey::None);
    };
    // Some tools write every number as a float.
    if let Ok(index) = json.strip_suffix(".0").unwrap_or(json).parse() {
        return Ok(InstanceKey::Index(index));
    }
    match parse::<wire::Text<'_>>(json) {
        Ok(name) => Ok(InstanceKey::Name(name.0.into())),
        Err(_) => invalid("an \"index_key\" is neither a string nor a whole number"),
    }
}

/// The empty string stands for the current object.
pub(crate) fn deposed_key(text: &str) -> Result<Option<DeposedKey>> {
    match DeposedKey::parse(text) {
        None if !text.is_empty() => {
            invalid(format!("the deposed key {text:?} is not 8 characters"))
        }
        key => Ok(key),
    }
}

pub(crate) fn paths(json: &str) -> Result<Vec<Path>> {
    let step = |step: &wire::PathStep<'_>| match &*step.kind.0 {
        "get_attr" => Ok(PathStep::Attr(parse::<wire::Text<'_>>(step.value.get())?.0.into())),
        "index" => Ok(PathStep::Key(json::decode(step.value.get(), &Type::Dynamic)?)),
        other => invalid(format!("the path step {other:?} is not supported")),
    };
    parse::<Vec<Vec<wire::PathStep<'_>>>>(json)?
        .iter()
        .map(|steps| steps.iter().map(step).collect())
        .collect()
}
