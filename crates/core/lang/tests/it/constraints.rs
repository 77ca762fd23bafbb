use orogen_lang::TypeConstraint;

use crate::fixture::Fixture;

fn applied(constraint: &str, value: &str) -> String {
    let fixture = Fixture::new();
    let constraint = TypeConstraint::parse(&fixture.parse(constraint).unwrap()).unwrap();
    match constraint.apply(&fixture.evaluate(value).unwrap()) {
        Ok(value) => format!("{value:?}"),
        Err(error) => error.to_string(),
    }
}

#[test]
fn defaults_fill_missing_and_null_attributes_at_every_depth() {
    let ty = "list(object({ a = optional(number, 1), b = optional(object({ c = optional(string, \"x\") }), {}) }))";
    assert_eq!(
        applied(ty, "[{ a = null, extra = 1 }, { a = \"2\", b = { c = 3 } }, null]"),
        r#"list[{"a": 1, "b": {"c": "x"}}, {"a": 2, "b": {"c": "3"}}, null(object({a = number, b = object({c = string})}))]"#
    );
}

#[test]
fn an_absent_object_without_a_default_stays_null() {
    let ty = "object({ b = optional(object({ c = optional(string, \"x\") })) })";
    assert_eq!(applied(ty, "{}"), r#"{"b": null(object({c = string}))}"#);
}

#[test]
fn errors_name_the_place_unless_it_is_secret() {
    let ty = "map(object({ port = number }))";
    assert_eq!(applied(ty, "{ web = {} }"), "at web: the required attribute \"port\" is missing");
    assert_eq!(
        applied(ty, "{ web = { port = \"x\" } }"),
        "at web.port: expected a number, but found a string that is not one"
    );
    assert!(!applied(ty, "{ (var.secret) = {} }").contains("hunter2"));
}

#[test]
fn what_is_no_type_is_refused() {
    let fixture = Fixture::new();
    for text in [
        "strng",
        "\"string\"",
        "list",
        "list(string, number)",
        "string()",
        "optional(string)",
        "object([string])",
        "tuple({})",
        "object({ \"a\" = string })",
        "object({ a = string, a = bool })",
        "object({ a = optional() })",
        "object({ a = optional(number, \"x\") })",
        "object({ a = optional(string, var.secret) })",
    ] {
        assert!(TypeConstraint::parse(&fixture.parse(text).unwrap()).is_err(), "{text}");
    }
}

#[test]
fn convert_takes_a_type() {
    let converted = |text| Fixture::new().evaluate(text).map(|value| format!("{value:?}")).ok();
    assert_eq!(converted("convert([2, 1], set(string))").unwrap(), r#"set["1", "2"]"#);
    assert_eq!(converted("convert(null, list(string))").unwrap(), "null(list(string))");
    assert_eq!(converted("convert([var.secret, 1], list(any))").unwrap(), "(sensitive value)");
    assert_eq!(converted("convert([], string)"), None);
    assert_eq!(converted("convert(1, \"string\")"), None);
}
