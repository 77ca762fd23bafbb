//! JSON, with errors fit for a call.

use orogen_value::{Value, json};

use crate::CallError;
use crate::error::{Outcome, check_string_size};

pub(crate) fn encode(value: &Value) -> Outcome<String> {
    check_least_size(value, &mut 0)?;
    json::encode_plain(value)
        .map_err(|error| CallError::new("the value has no JSON form").showing(error))
}

pub(crate) fn decode(text: &str) -> Outcome {
    json::decode_plain(text)
        .map_err(|error| CallError::at(0, "the string cannot be decoded").showing(error))
}

/// A small value can hold one large string many times over.
fn check_least_size(value: &Value, bytes: &mut usize) -> Outcome<()> {
    let keys = value.as_entries().unwrap_or_default().keys();
    *bytes +=
        1 + value.as_str().map_or(0, str::len) + keys.iter().map(|key| key.len()).sum::<usize>();
    check_string_size(*bytes)?;
    value
        .children()
        .iter()
        .try_for_each(|child| check_least_size(child, bytes))
}
