mod built_in;
mod contract;

use orogen_value::schema::Block;
use orogen_value::{Value, json};

/// Reads JSON as a value of `block`, in which `"?"` is unknown.
fn value(block: &Block, text: &str) -> Value {
    fn with_unknowns(value: &Value) -> Value {
        match value.as_str() {
            Some("?") => Value::DYNAMIC,
            _ => value.map_children(with_unknowns),
        }
    }
    block.coerce(&with_unknowns(&json::decode_plain(text).unwrap())).unwrap()
}
