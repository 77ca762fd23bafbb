//! Values from YAML, as they reach Heat.

use orogen_yaml::{Entry, Meaning, Node, Scalar, Value};

use super::{Data, Text};

impl Data {
    /// The node as it is written, with no function called.
    pub(crate) fn of_node(node: &Node) -> Self {
        match &node.value {
            Value::Sequence(items) => Self::list(items.iter().map(Self::of_node)),
            Value::Mapping(mapping) => Self::map(
                mapping.entries.iter().map(|entry| (key_of(entry), Self::of_node(&entry.value))),
            ),
            Value::Scalar(scalar) => of_scalar(scalar),
        }
    }
}

fn of_scalar(scalar: &Scalar) -> Data {
    match &scalar.meaning {
        Meaning::Null => Data::Null,
        Meaning::Bool(value) => (*value).into(),
        Meaning::Int(value) => {
            value.try_into().map_or_else(|_| Data::Float(value.to_f64().value()), Data::Int)
        }
        Meaning::Float(value) => Data::Float(*value),
        // The parser has refused bytes that are not UTF-8.
        Meaning::Binary(bytes) => str::from_utf8(bytes).map_or(Data::Null, Data::from),
        Meaning::Timestamp | Meaning::String => scalar.text.as_str().into(),
    }
}

/// Templates travel to Heat as JSON, which makes every key a string.
pub(crate) fn key_of(entry: &Entry) -> Text {
    of_scalar(&entry.key).to_key().unwrap_or_default()
}
