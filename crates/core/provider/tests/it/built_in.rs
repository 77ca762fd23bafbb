use std::collections::BTreeMap;
use std::sync::Arc;

use futures_lite::future::block_on;
use orogen_addr::{Mode, Name, ProviderAddr};
use orogen_provider::built_in::{BuiltIn, StateReader, schema};
use orogen_provider::*;
use orogen_value::{Type, Value, json};

const DATA: &str = "terraform_data";
const REMOTE: &str = "terraform_remote_state";

/// Has the backend `local`, in which only the workspace `blue` has a state.
struct States;

#[async_trait::async_trait]
impl StateReader for States {
    fn validate(&self, backend: &str, _: &Value) -> Vec<Problem> {
        Vec::from_iter((backend != "local").then(|| Problem::error("", "").at("backend")))
    }

    async fn outputs(
        &self,
        _: &str,
        config: &Value,
        workspace: &str,
    ) -> Result<Option<BTreeMap<Name, Value>>, Problem> {
        Ok((workspace == "blue").then(|| [("given".into(), config.clone())].into()))
    }
}

fn provider() -> BuiltIn {
    BuiltIn::new(Arc::new(States), |_, argument| Ok(argument.clone()))
}

fn value(type_name: &str, text: &str) -> Value {
    let mode = if type_name == DATA { Mode::Managed } else { Mode::Data };
    crate::value(&schema().resource(mode, type_name).unwrap().block, text)
}

fn plan(prior: &Value, config: &str) -> Planned {
    let block = &schema().resource(Mode::Managed, DATA).unwrap().block;
    let config = value(DATA, config);
    let request = PlanRequest {
        type_name: DATA,
        prior: &prior.clone().into(),
        proposed: &contract::proposed_new(block, prior, &config),
        config: &config,
        meta: None,
    };
    let planned = block_on(provider().plan(request)).value.unwrap();
    assert_eq!(contract::check_plan(block, prior, &config, &planned.object.value), []);
    planned
}

fn apply(prior: &Value, config: &str) -> Value {
    let request = ApplyRequest {
        type_name: DATA,
        prior,
        planned: &plan(prior, config).object,
        config: &value(DATA, config),
        meta: None,
    };
    block_on(provider().apply(request)).value.unwrap().object.value
}

#[test]
fn data_echoes_its_input_and_is_replaced_by_its_triggers() {
    let absent = value(DATA, "null");
    let planned = plan(&absent, r#"{"input":1}"#).object.value;
    assert_eq!(planned.get("output"), Some(&Value::unknown(Type::Number)));
    assert!(planned.get("id").unwrap().is_definitely_not_null());
    assert!(plan(&absent, "{}").object.value.get("output").unwrap().is_null());

    let created = apply(&absent, r#"{"input":1}"#);
    assert_eq!(created.get("output"), created.get("input"));
    assert_eq!(plan(&created, r#"{"input":1}"#).object.value, created);
    let stored = json::encode(&created, absent.ty()).unwrap();
    assert_eq!(
        block_on(provider().upgrade_state(DATA, 0, Stored::Json(&stored))).value.as_ref(),
        Some(&created)
    );

    let updated = apply(&created, r#"{"input":"1"}"#);
    assert_eq!((updated.get("id"), updated.get("output")), (created.get("id"), Some(&"1".into())));
    let replaced = plan(&created, r#"{"input":1,"triggers_replace":"?"}"#);
    assert_eq!(replaced.requires_replace[0].to_string(), "triggers_replace");
    assert!(apply(&created, "null").is_null());
}

#[test]
fn data_is_imported_and_moved_without_change() {
    let imported = block_on(provider().import(DATA, &ImportKey::Id("x".into()))).value.unwrap();
    assert_eq!(imported[0].object.value, value(DATA, r#"{"id":"x"}"#));

    let moved = |source_type, stored| {
        block_on(provider().move_state(MoveRequest {
            source_provider: &ProviderAddr::implied("null"),
            source_type,
            source_version: 0,
            source: Stored::Json(stored),
            source_private: &[],
            source_identity: None,
            target_type: DATA,
        }))
    };
    for (stored, config) in [
        (r#"{"id":"1","triggers":{"a":"b"}}"#, r#"{"triggers_replace":{"a":"b"}}"#),
        (r#"{"id":"1","triggers":null}"#, "{}"),
    ] {
        let object = moved("null_resource", stored).value.unwrap().value;
        assert_eq!(plan(&object, config).object.value, object);
    }
    assert!(moved("random_id", "{}").has_errors());
}

#[test]
fn remote_state_puts_outputs_over_defaults() {
    let read = |config| block_on(provider().read_data(REMOTE, &value(REMOTE, config), None));
    let found = read(
        r#"{"backend":"local","workspace":"blue","config":{"a":1},"defaults":{"given":0,"more":2}}"#,
    );
    let outputs = json::encode_plain(found.value.unwrap().get("outputs").unwrap());
    assert_eq!(outputs.unwrap(), r#"{"given":{"a":1},"more":2}"#);
    assert_eq!(read(r#"{"backend":"local"}"#).problems[0].summary, "No remote state found");

    let faults = |config| {
        let problems =
            block_on(provider().validate_resource(Mode::Data, REMOTE, &value(REMOTE, config)));
        Vec::from_iter(problems.into_iter().map(|problem| problem.path.unwrap().to_string()))
    };
    assert_eq!(faults(r#"{"backend":"no"}"#), ["backend"]);
    assert_eq!(faults(r#"{"backend":"local","config":"x","defaults":3}"#), ["config", "defaults"]);
    assert!(faults(r#"{"backend":"no","config":{"a":"?"},"defaults":"?"}"#).is_empty());
}
