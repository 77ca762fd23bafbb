//! What an agent is told to do for one action of a deployment.

use orogen_heat::Outcome;
use serde_json::{Value, json};

use crate::json::{fields, items, text};

/// Whether a deployment has anything to do for this action, such as `CREATE`.
pub fn applies(properties: &Value, config: &Value, action: &str) -> bool {
    let has_it = |owner: &Value| items(&owner["actions"]).contains(&action.into());
    match config["group"] == "component" {
        true => items(&config["config"]["configs"]).iter().any(has_it),
        false => has_it(properties),
    }
}

/// An input that its config does not declare. The agent turns the value of a `String` into text.
pub fn input(name: &str, value: Value) -> Value {
    json!({"name": name, "type": "String", "value": value})
}

/// Makes the order from a deployment's properties and its config. `context` has the inputs that every order gets.
pub fn make(properties: &Value, config: &Value, context: Vec<Value>) -> Outcome<Value> {
    let mut given = fields(&properties["input_values"]);
    let declared = items(&config["inputs"]).iter().map(|it| {
        let mut it = typed(it);
        it["value"] = given.remove(text(&it["name"])).unwrap_or(it["default"].clone());
        it
    });
    let mut inputs: Vec<_> = declared.collect();
    inputs.extend(given.into_iter().map(|(name, value)| input(&name, value)).chain(context));
    let body = match properties["input_key"].as_str() {
        Some(_) if config["config"].is_null() => json!({}),
        Some(key) => {
            fill(&config["config"], key, &inputs, properties["input_values_validate"] == "STRICT")?
        }
        None if config["config"].is_null() => "".into(),
        None => config["config"].clone(),
    };
    let name =
        [&properties["name"], &config["name"]].into_iter().map(text).find(|it| !it.is_empty());
    Ok(json!({
        "name": name.unwrap_or_default(),
        "group": config["group"].as_str().unwrap_or("Heat::Ungrouped"),
        "config": body,
        "options": fields(&config["options"]),
        "inputs": inputs,
        "outputs": items(&config["outputs"]).iter().map(typed).collect::<Value>(),
    }))
}

fn typed(declaration: &Value) -> Value {
    let mut all = fields(declaration);
    all.entry("type").or_insert("String".into());
    all.into()
}

/// Puts each input's value in the place of `{KEY: NAME}`, throughout a structured config.
fn fill(part: &Value, key: &str, inputs: &[Value], is_strict: bool) -> Outcome<Value> {
    match part {
        Value::Object(entries) if let (1, Some(name)) = (entries.len(), part[key].as_str()) => {
            match inputs.iter().rfind(|it| it["name"] == name) {
                None if is_strict => {
                    Err(format!("Its config asks for the input {name:?}, which it is not given")
                        .into())
                }
                found => Ok(found.map_or(Value::Null, |it| it["value"].clone())),
            }
        }
        Value::Object(entries) => {
            entries.iter().map(|(name, it)| Ok((name, fill(it, key, inputs, is_strict)?))).collect()
        }
        Value::Array(all) => all.iter().map(|it| fill(it, key, inputs, is_strict)).collect(),
        _ => Ok(part.clone()),
    }
}
