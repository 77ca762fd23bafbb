use orogen_syntax::Diagnostics;
use orogen_value::Value;

use super::Project;
use crate::{RawValue, read_variable_file};

fn value_of(arguments: &str, raw: Option<RawValue>) -> Result<Value, Diagnostics> {
    let project = Project::new(&format!("variable v {{ | {arguments} | }}"));
    let variable = &project.config().module.variables["v"];
    let given = raw.map(|raw| variable.read(&raw, &project.sources)).transpose()?;
    Ok(variable.finalize(given.map(|given| given.value), None)?)
}

fn flag(text: &str) -> Option<RawValue> {
    Some(RawValue::Text(text.to_owned()))
}

#[test]
fn text_is_an_expression_only_for_complex_types() {
    assert_eq!(value_of("", flag("[1]")).unwrap(), Value::string("[1]"));
    assert_eq!(value_of("type = bool", flag("true")).unwrap(), Value::bool(true));
    assert_eq!(value_of("type = any", flag("[true]")).unwrap(), Value::tuple([Value::bool(true)]));
    assert!(value_of("type = list(string)", flag("[a]")).is_err());
}

#[test]
fn defaults_fill_in() {
    assert_eq!(value_of("type = string | default = 1", None).unwrap(), Value::string("1"));
    assert_eq!(
        value_of("type = any | default = true | nullable = false", flag("null")).unwrap(),
        Value::bool(true)
    );
    assert!(value_of("type = any | default = true", flag("null")).unwrap().is_null());
    let filled = value_of("type = object({ a = optional(bool, true) })", flag("{}")).unwrap();
    assert_eq!(filled.get("a"), Some(&Value::bool(true)));
    assert!(value_of("", None).is_err());
}

#[test]
fn errors_show_nothing_of_a_sensitive_value() {
    for text in ["{ hunter2 = [] }", "hunter2", "\"hunter2"] {
        let errors = value_of("type = map(string) | sensitive = true", flag(text)).unwrap_err();
        assert!(!format!("{errors:?}").contains("hunter2"), "{errors}");
        assert_eq!((errors.len(), errors[0].span.unwrap().start), (1, 0));
    }
}

#[test]
fn variable_files_hold_only_assignments() {
    let project = Project::new("");
    let read = |path, text: &str| read_variable_file(&project.sources, path, text.as_bytes());
    let (_, raw) = read("a.tfvars.json", r#"{"//": 1, "v": "${x}"}"#).unwrap().remove(0);
    assert_eq!(value_of("", Some(raw)).unwrap(), Value::string("${x}"));
    assert_eq!(
        project.places(&read("a.tfvars", "a = 1\nvariable \"b\" {}\n").unwrap_err()),
        "a.tfvars:2"
    );
}

#[test]
fn an_attribute_that_the_type_drops_is_pointed_out() {
    let text = "variable v { | type = list(map(object({ size = optional(number) }))) | default = [{ k = { sise = 1 } }] | }";
    let (_, warnings) = Project::new(text).load();
    assert!(
        matches!(&warnings[..], [one] if !one.is_error() && one.detail.ends_with("Did you mean \"size\"?")),
        "{warnings}"
    );
}
