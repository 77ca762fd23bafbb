//! Reads what OpenTofu printed as JSON back into schemas and plans.

use std::sync::Arc;

use orogen_addr::{InstanceAddr, Mode, ProviderAddr, ProviderConfigAddr};
use orogen_provider::{ProviderSchema, SchemaTable, Schemas};
use orogen_state::DeposedKey;
use orogen_state::plan::{Action, Importing, OutputChange, Plan, PlanMode, ResourceChange};
use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};
use orogen_value::{Marks, Path, PathStep, Type, Value, json};

use crate::fixture;

pub fn read(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/recorded/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

static NULL: Value = Value::NULL;

fn at<'a>(document: &'a Value, name: &str) -> &'a Value {
    document.get(name).unwrap_or(&NULL)
}

fn members<'a>(document: &'a Value, name: &str) -> impl Iterator<Item = (&'a str, &'a Value)> {
    at(document, name)
        .as_entries()
        .unwrap_or_default()
        .iter()
        .map(|(key, value)| (key.as_str(), value))
}

fn text<'a>(document: &'a Value, name: &str) -> Option<&'a str> {
    at(document, name).as_str()
}

fn is_true(flag: &Value) -> bool {
    flag.as_bool() == Some(true)
}

pub fn schemas() -> Schemas {
    let document = json::decode_plain(read("schemas.json")).unwrap();
    let providers = members(&document, "provider_schemas").map(|(addr, provider)| {
        let mut table = SchemaTable::default();
        for (mode, field) in
            [(Mode::Managed, "resource_schemas"), (Mode::Data, "data_source_schemas")]
        {
            for (name, schema) in members(provider, field) {
                table = table.with_resource(mode, name, block(at(schema, "block")));
            }
        }
        (addr.parse().unwrap(), Arc::new(table) as Arc<dyn ProviderSchema>)
    });
    providers.collect()
}

fn block(schema: &Value) -> Block {
    let attributes = members(schema, "attributes").map(|(name, schema)| {
        let typed = match schema.get("nested_type") {
            Some(nested) => Attribute::nested(nesting(nested), block(nested)),
            None => Attribute::new(
                json::decode_type(json::encode_plain(at(schema, "type")).unwrap()).unwrap(),
            ),
        };
        let [optional, computed, sensitive, write_only] =
            ["optional", "computed", "sensitive", "write_only"]
                .map(|flag| is_true(at(schema, flag)));
        (name, Attribute { optional, computed, sensitive, write_only, ..typed })
    });
    let blocks = members(schema, "block_types");
    Block::new(
        attributes,
        blocks.map(|(name, nested)| {
            (name, NestedBlock::new(nesting(nested), block(at(nested, "block"))))
        }),
    )
}

fn nesting(schema: &Value) -> Nesting {
    match text(schema, "nesting_mode").unwrap() {
        "single" => Nesting::Single,
        "group" => Nesting::Group,
        "list" => Nesting::List,
        "set" => Nesting::Set,
        _ => Nesting::Map,
    }
}

pub fn plan(document: &str, mode: PlanMode, schemas: &Schemas) -> Plan {
    let document = json::decode_plain(document).unwrap();
    let changes =
        |name| at(&document, name).children().iter().map(|entry| change(entry, schemas)).collect();
    let outputs = members(&document, "output_changes").map(|(name, change)| {
        let [before, after] = sides(change, &Type::Dynamic).map(|value| value.without_marks_deep());
        (
            name.into(),
            OutputChange {
                action: action(change),
                before,
                after,
                sensitive: is_true(at(change, "after_sensitive")),
            },
        )
    });
    let relevant = at(&document, "relevant_attributes").children().iter();
    Plan {
        mode,
        changes: changes("resource_changes"),
        drift: changes("resource_drift"),
        outputs: outputs.collect(),
        relevant_attributes: relevant
            .map(|entry| {
                (text(entry, "resource").unwrap().parse().unwrap(), path(at(entry, "attribute")))
            })
            .collect(),
        ..Plan::default()
    }
}

fn change(entry: &Value, schemas: &Schemas) -> ResourceChange {
    let addr: InstanceAddr = text(entry, "address").unwrap().parse().unwrap();
    let provider: ProviderAddr = text(entry, "provider_name").unwrap().parse().unwrap();
    let schema = schemas[&provider].resource(addr.resource.mode, &addr.resource.type_name).unwrap();
    let change = at(entry, "change");
    let [before, after] = sides(change, schema.block.implied_type());
    ResourceChange {
        moved_from: text(entry, "previous_address").map(|addr| addr.parse().unwrap()),
        deposed: text(entry, "deposed").and_then(DeposedKey::parse),
        provider: ProviderConfigAddr { provider, ..fixture::provider() },
        reason: text(entry, "action_reason")
            .map(|reason| serde_json::from_value(reason.into()).unwrap()),
        requires_replace: at(change, "replace_paths").children().iter().map(path).collect(),
        importing: text(at(change, "importing"), "id").map(|id| Importing::Id(id.into())),
        unmarked_secrets: Vec::new(),
        generated_config: text(change, "generated_config").map(str::to_owned),
        ..fixture::change(&addr.to_string(), action(change), before, after)
    }
}

fn action(change: &Value) -> Action {
    let words: Vec<_> = at(change, "actions").children().iter().filter_map(Value::as_str).collect();
    serde_json::from_value(words.join("_then_").replace('-', "_").into()).unwrap()
}

fn path(steps: &Value) -> Path {
    steps.children().iter().cloned().map(PathStep::Key).collect()
}

fn sides(change: &Value, ty: &Type) -> [Value; 2] {
    [
        value(at(change, "before"), &NULL, at(change, "before_sensitive"), ty),
        value(at(change, "after"), at(change, "after_unknown"), at(change, "after_sensitive"), ty),
    ]
}

/// Puts a value together from its plain form and its two masks.
fn value(plain: &Value, unknown: &Value, sensitive: &Value, ty: &Type) -> Value {
    let entry = |name: &str, ty| value(at(plain, name), at(unknown, name), at(sensitive, name), ty);
    let item = |index: usize, ty| {
        let [plain, unknown, sensitive] =
            [plain, unknown, sensitive].map(|part| part.children().get(index).unwrap_or(&NULL));
        value(plain, unknown, sensitive, ty)
    };
    let keys = || {
        [plain, unknown].into_iter().flat_map(|part| part.as_entries().unwrap_or_default().keys())
    };
    let indexes = 0..plain.children().len();
    let built = match ty {
        _ if is_true(unknown) => Value::unknown(ty.clone()),
        _ if plain.is_null() => Value::null(ty.clone()),
        Type::List(element) => {
            Value::list((**element).clone(), indexes.map(|index| item(index, element)))
        }
        // Marks on the members of a set come from its schema.
        Type::Set(element) => Value::set(
            (**element).clone(),
            indexes.map(|index| item(index, element).without_marks_deep()),
        ),
        Type::Map(element) => {
            Value::map((**element).clone(), keys().map(|key| (key.clone(), entry(key, element))))
        }
        Type::Tuple(tuple) => {
            Value::tuple(indexes.map(|index| item(index, &tuple.elements()[index])))
        }
        Type::Object(object) => {
            Value::object(object.iter().map(|(name, ty)| (name.clone(), entry(name, ty))))
        }
        _ if plain.as_slice().is_some() => Value::tuple(indexes.map(|index| item(index, ty))),
        _ if plain.as_entries().is_some() => {
            Value::object(keys().map(|key| (key.clone(), entry(key, ty))))
        }
        _ => plain.clone(),
    };
    built.with_marks(if is_true(sensitive) { Marks::SENSITIVE } else { Marks::NONE })
}
