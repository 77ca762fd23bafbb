//! Values, paths and diagnostics, to and from their messages.

use std::time::{Duration, SystemTime};

use orogen_provider::{Answer, Problem, Remote, ResourceSchema, Stored};
use orogen_value::{Path, PathStep, Type, Value, json, msgpack};

use crate::wire;

/// Gives an `Option`, as every field of this type is one.
pub(crate) fn encode(value: &Value, ty: &Type) -> Result<Option<wire::DynamicValue>, Problem> {
    let bytes = msgpack::encode(value, ty).map_err(|error| {
        let detail = format!("A value does not fit the provider's schema: {error}.");
        Problem::error("Cannot send a value to the provider", detail)
    })?;
    Ok(Some(wire::DynamicValue { msgpack: bytes.into(), ..wire::DynamicValue::default() }))
}

/// A value that was left out is null.
pub(crate) fn decode(value: Option<wire::DynamicValue>, ty: &Type) -> Result<Value, Problem> {
    let decoded = match value {
        Some(value) if !value.msgpack.is_empty() => msgpack::decode(&value.msgpack, ty),
        Some(value) if !value.json.is_empty() => json::decode(&value.json, ty),
        _ => Ok(Value::null(ty.clone())),
    };
    decoded.map_err(|error| {
        provider_fault(format!("returned a value that does not fit its schema: {error}"))
    })
}

pub(crate) fn provider_fault(clause: String) -> Problem {
    Problem::error(
        "Invalid response from the provider",
        format!("The provider {clause}. Report this to its maintainers."),
    )
}

/// Nothing is sent for a type that has no identity in this version of the provider.
pub(crate) fn encode_identity(
    identity: Option<&Value>,
    schema: &ResourceSchema,
) -> Result<Option<wire::Identity>, Problem> {
    let identity = identity.filter(|identity| !identity.is_null());
    let Some((identity, schema)) = identity.zip(schema.identity.as_ref()) else {
        return Ok(None);
    };
    let data = encode(identity, schema.block.implied_type())?;
    Ok(Some(wire::Identity { data }))
}

pub(crate) fn decode_identity(
    identity: Option<wire::Identity>,
    schema: &ResourceSchema,
) -> Result<Option<Value>, Problem> {
    let Some((identity, schema)) = identity.zip(schema.identity.as_ref()) else {
        return Ok(None);
    };
    let value = decode(identity.data, schema.block.implied_type())?;
    Ok(Some(value).filter(|value| !value.is_null()))
}

pub(crate) fn decode_remote(
    schema: &ResourceSchema,
    value: Option<wire::DynamicValue>,
    private: Vec<u8>,
    identity: Option<wire::Identity>,
) -> Result<Remote, Problem> {
    Ok(Remote {
        value: decode(value, schema.block.implied_type())?,
        private,
        identity: decode_identity(identity, schema)?,
    })
}

pub(crate) fn raw_state(stored: Stored<'_>) -> wire::RawState {
    let mut raw = wire::RawState::default();
    match stored {
        Stored::Json(text) => raw.json = text.into(),
        Stored::Flat(attributes) => raw.flatmap.clone_from(attributes),
    }
    raw
}

pub(crate) fn path(path: wire::AttributePath) -> Path {
    let step = |step: wire::PathStep| {
        let key = (step.key.map(Value::from)).or(step.index.map(Value::number));
        (step.attribute.map(|name| PathStep::Attr(name.into()))).or(key.map(PathStep::Key))
    };
    path.steps.into_iter().map_while(step).collect()
}

pub(crate) fn time(time: wire::Timestamp) -> Option<SystemTime> {
    let since_epoch =
        Duration::new(time.seconds.try_into().ok()?, time.nanos.try_into().unwrap_or(0));
    SystemTime::UNIX_EPOCH.checked_add(since_epoch)
}

pub(crate) fn problems(diagnostics: Vec<wire::Diagnostic>) -> Vec<Problem> {
    let problem = |wire: wire::Diagnostic| {
        let summary = String::from_utf8_lossy(&wire.summary);
        let detail = String::from_utf8_lossy(&wire.detail);
        let mut problem = match wire.severity {
            wire::SEVERITY_WARNING => Problem::warning(summary, detail),
            _ => Problem::error(summary, detail),
        };
        problem.path = wire.attribute.map(path).filter(|path| !path.is_empty());
        problem
    };
    diagnostics.into_iter().map(problem).collect()
}

/// The answer of a call whose value means nothing beside errors.
pub(crate) fn answer<T>(
    diagnostics: Vec<wire::Diagnostic>,
    deferred: Option<wire::Deferred>,
    value: impl FnOnce() -> Result<T, Problem>,
) -> Answer<T> {
    let mut answer = Answer { value: None, problems: problems(diagnostics) };
    if deferred.is_some() {
        let clause = "deferred this step, although orogen did not allow that";
        answer.problems.push(provider_fault(clause.into()));
    }
    if !answer.has_errors() {
        answer.value = value().map_err(|problem| answer.problems.push(problem)).ok();
    }
    answer
}
