//! The JSON that a string holds.

use std::collections::BTreeMap;

use orogen_value::{Marks, Value};
use serde_json::value::RawValue;

/// A deeper document is shown as the text that it is.
const MAX_DEPTH: usize = 100;

/// `1.0` and `1` are different text, and so a change. A number in a document is therefore kept as it
/// is spelt, in a string with this mark, which no value in a plan or state has.
const NUMERAL: Marks = Marks::EPHEMERAL;

/// The object or array that the whole of `text` is.
pub(super) fn parse(text: &str) -> Option<Value> {
    text.starts_with(['{', '[']).then(|| value(text, 0)).flatten()
}

pub(super) fn is_numeral(value: &Value) -> bool {
    value.marks() == NUMERAL
}

fn value(text: &str, depth: usize) -> Option<Value> {
    let inner = |raw: &RawValue| (depth < MAX_DEPTH).then(|| value(raw.get(), depth + 1)).flatten();
    Some(match text.as_bytes().first()? {
        b'{' => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(text).ok()?;
            let members = members.into_iter().map(|(key, raw)| Some((key, inner(raw)?)));
            Value::object(members.collect::<Option<Vec<_>>>()?)
        }
        b'[' => {
            let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
            Value::tuple(items.into_iter().map(inner).collect::<Option<Vec<_>>>()?)
        }
        b'"' => serde_json::from_str::<String>(text).ok()?.into(),
        b't' => Value::TRUE,
        b'f' => Value::FALSE,
        b'n' => Value::NULL,
        _ => Value::string(text).with_marks(NUMERAL),
    })
}
