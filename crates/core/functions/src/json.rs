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
        .or_else(|_| json::decode_plain(before_stray_bracket(text)))
        .map_err(|error| CallError::at(0, "the string cannot be decoded").showing(error))
}

/// A small value can hold one large string many times over.
fn check_least_size(value: &Value, bytes: &mut usize) -> Outcome<()> {
    let keys = value.as_entries().unwrap_or_default().keys();
    *bytes +=
        1 + value.as_str().map_or(0, str::len) + keys.iter().map(|key| key.len()).sum::<usize>();
    check_string_size(*bytes)?;
    value.children().iter().try_for_each(|child| check_least_size(child, bytes))
}

/// Terraform and OpenTofu ignore everything from a closing bracket that follows the whole value, so
/// files with one too many are in use.
fn before_stray_bracket(text: &str) -> &str {
    let (mut depth, mut in_string) = (0usize, false);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'\\' => drop(bytes.next()),
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth == 0 => return &text[..at],
            b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    text
}
