//! `terraform_remote_state`: the outputs of another configuration.

use std::collections::BTreeMap;

use async_trait::async_trait;
use orogen_addr::Name;
use orogen_value::schema::{Attribute, Block, Description};
use orogen_value::{Type, Value};

use crate::contract::field;
use crate::{Answer, Problem};

pub(super) const TYPE_NAME: &str = "terraform_remote_state";

/// Reads states from backends. In both calls `config` is a wholly known object, as the user wrote it.
#[async_trait]
pub trait StateReader: Send + Sync {
    /// Checks the backend's name and arguments, without reaching it. Problems should point
    /// [`at`](Problem::at) `backend` or `config`.
    fn validate(&self, backend: &str, config: &Value) -> Vec<Problem>;

    /// Reads the root outputs of a workspace, or returns `None` if it has no state. Its secrets are
    /// concealed, not sensitive. It takes no lock, and creates nothing.
    async fn outputs(
        &self,
        backend: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<BTreeMap<Name, Value>>, Problem>;
}

pub(super) fn block() -> Block {
    let attributes = [
        (
            "backend",
            Attribute::required(Type::String),
            "The type of the backend that holds the state.",
        ),
        ("config", Attribute::optional(Type::Dynamic), "The arguments of that backend."),
        (
            "defaults",
            Attribute::optional(Type::Dynamic),
            "Values for outputs that the state lacks.",
        ),
        ("outputs", Attribute::computed(Type::Dynamic), "The root outputs of the state."),
        (
            "workspace",
            Attribute::optional(Type::String),
            "The workspace to read, if not `default`.",
        ),
    ];
    Block::of_attributes(attributes.map(|(name, mut attribute, text)| {
        attribute.description = Description { text: text.into(), markdown: true };
        (name, attribute)
    }))
}

/// Returns the backend's name and arguments, if they are known.
fn backend_of(config: &Value) -> Option<(&str, Value)> {
    let arguments = field(config, "config");
    let entries = arguments.as_entries().unwrap_or_default().iter();
    let object = Value::object(entries.map(|(name, value)| (name.clone(), value.clone())));
    Some((field(config, "backend").as_str()?, object)).filter(|_| arguments.is_wholly_known())
}

pub(super) fn validate(states: &dyn StateReader, config: &Value) -> Vec<Problem> {
    let is_mapping = |name| {
        let value = field(config, name);
        value.is_null() || value.ty().is_mapping() || value.ty().is_dynamic()
    };
    let mut problems = Vec::new();
    for name in ["config", "defaults"] {
        if !is_mapping(name) {
            let detail = format!("{name:?} must be an object, such as {{ name = \"value\" }}.");
            problems.push(Problem::error("Invalid remote state argument", detail).at(name));
        }
    }
    if field(config, "backend").is_null() {
        let detail = "\"backend\" must name a type of backend, such as \"s3\".";
        problems.push(Problem::error("Invalid remote state argument", detail).at("backend"));
    }
    if let Some((backend, arguments)) = backend_of(config).filter(|_| is_mapping("config")) {
        problems.extend(states.validate(backend, &arguments));
    }
    problems
}

pub(super) async fn read(states: &dyn StateReader, config: &Value) -> Answer<Value> {
    let mut answer = Answer { value: None, problems: validate(states, config) };
    if !answer.has_errors() {
        match read_outputs(states, config).await {
            Ok(outputs) => answer.value = Some(config.with_entry("outputs", outputs)),
            Err(problem) => answer.problems.push(problem),
        }
    }
    answer
}

async fn read_outputs(states: &dyn StateReader, config: &Value) -> Result<Value, Problem> {
    let (backend, arguments) = backend_of(config).ok_or_else(|| {
        let detail = "The state cannot be read until the backend's arguments are known.";
        Problem::error("Invalid remote state argument", detail).at("config")
    })?;
    let workspace = field(config, "workspace").as_str().unwrap_or("default");
    let outputs = states.outputs(backend, &arguments, workspace).await?;
    let outputs = outputs.ok_or_else(|| {
        let detail = "The backend holds no state for this workspace. Check the backend's \
                      arguments and the workspace, and apply that configuration first.";
        Problem::error("No remote state found", detail).at("workspace")
    })?;
    let defaults = field(config, "defaults").as_entries().unwrap_or_default();
    let defaults = defaults.iter().map(|(name, value)| (name.clone(), value.clone()));
    Ok(Value::object(defaults.chain(outputs)))
}
