//! JSON, with errors fit for a call.

use orogen_value::{Value, json};

use crate::CallError;
use crate::error::Outcome;

pub(crate) fn encode(value: &Value) -> Outcome<String> {
    json::encode_plain(value)
        .map_err(|error| CallError::new("the value has no JSON form").showing(error))
}

pub(crate) fn decode(text: &str) -> Outcome {
    json::decode_plain(text)
        .map_err(|error| CallError::at(0, "the string cannot be decoded").showing(error))
}
