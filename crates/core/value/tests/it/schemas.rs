use orogen_value::schema::{Attribute, Block, NestedBlock, Nesting};
use orogen_value::{Path, Type, json};

fn schema() -> Block {
    let key = Block::of_attributes([(
        "pem",
        Attribute { sensitive: true, ..Attribute::optional(Type::String) },
    )]);
    let any = Block::of_attributes([("value", Attribute::optional(Type::Dynamic))]);
    Block::new(
        [
            ("name", Attribute::required(Type::String)),
            ("token", Attribute { write_only: true, ..Attribute::optional(Type::String) }),
            ("keys", Attribute { optional: true, ..Attribute::nested(Nesting::Map, key.clone()) }),
        ],
        [
            ("key", NestedBlock::new(Nesting::List, key)),
            ("any", NestedBlock::new(Nesting::List, any)),
        ],
    )
}

fn coerced(text: &str) -> Result<orogen_value::Value, String> {
    schema().coerce(&json::decode_plain(text).unwrap()).map_err(|error| error.to_string())
}

#[test]
fn blocks_of_undecided_type_are_not_a_list() {
    assert_eq!(
        format!("{:?}", schema().implied_type()),
        "object({any = any, key = list(object({pem = string})), keys = map(object({pem = string})), name = string, token = string})"
    );
}

#[test]
fn coercion_converts_and_fills_in() {
    assert_eq!(
        format!(
            "{:?}",
            coerced(r#"{"name": 1, "keys": {"a": {}}, "any": [{"value": 1}, {}]}"#).unwrap()
        ),
        r#"{"any": [{"value": 1}, {"value": null(any)}], "key": list[], "keys": map{"a": {"pem": null(string)}}, "name": "1", "token": null(string)}"#
    );
    assert_eq!(coerced("{}").unwrap_err(), "at name: this attribute is required");
    assert_eq!(
        coerced(r#"{"name": "", "key": [{"x": 1}]}"#).unwrap_err(),
        "at key[0]: there is no attribute \"x\""
    );
}

#[test]
fn flagged_attributes_are_found_at_every_depth() {
    let value = coerced(r#"{"name": "", "keys": {"a": {}}, "key": [{}]}"#).unwrap();
    let shown = |paths: Vec<Path>| paths.iter().map(Path::to_string).collect::<Vec<_>>();
    assert_eq!(shown(schema().sensitive_paths(&value)), ["keys[\"a\"].pem", "key[0].pem"]);
    assert!(schema().has_write_only());
    assert!(
        schema().attribute_at(&Path::new().attr("keys").key("a").attr("pem")).unwrap().sensitive
    );
}
