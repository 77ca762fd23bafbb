//! Reading the loose JSON that the services send.

use std::net::IpAddr;

use serde_json::{Map, Value};

pub type Fields = Map<String, Value>;

/// Returns the text of a string, and an empty text for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Returns the items of a list, and none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns the fields of an object, and none for anything else.
pub fn fields(value: &Value) -> Fields {
    value.as_object().cloned().unwrap_or_default()
}

/// Turns an empty string into null, since templates pass one for what they leave out.
pub fn given(value: &Value) -> Value {
    if *value == "" { Value::Null } else { value.clone() }
}

/// Returns the fields of an object that are not null.
pub fn present(value: Value) -> Value {
    fields(&value).into_iter().filter(|(_, value)| !value.is_null()).collect()
}

/// Takes a field out of an object, and returns null if there is none.
pub fn take(object: &mut Value, name: &str) -> Value {
    object.as_object_mut().and_then(|it| it.remove(name)).unwrap_or_default()
}

/// Returns a field of an object, or a field within one, as with `meta.name`.
pub fn field<'a>(object: &'a Value, path: &str) -> &'a Value {
    path.split('.').fold(object, |value, name| &value[name])
}

/// Whether an object has the value that a request gave for a field. Octavia takes a `pool_id`, for
/// one, and answers with a list of `pools`.
pub fn has_field(object: &Value, name: &str, value: &Value) -> bool {
    let listed = name.strip_suffix("_id").map(|noun| items(&object[format!("{noun}s")]));
    field(object, name) == value || listed.unwrap_or_default().iter().any(|it| it["id"] == *value)
}

/// Converts metadata to the form that Nova and Cinder take, in which every value is a string.
pub fn string_values(value: &Value) -> Value {
    let string = |value: Value| {
        value.as_str().map_or_else(|| orogen_heat::Data::of_serde(&value).to_json(), str::to_owned)
    };
    fields(value).into_iter().map(|(key, value)| (key, string(value))).collect()
}

/// Returns the `actual` metadata, with the keys changed in which `new` differs from `old`. Others'
/// keys stay.
pub fn edited_metadata(actual: &Value, old: &Value, new: &Value) -> Fields {
    let [old, new] = [old, new].map(|it| fields(&string_values(it)));
    let mut all = fields(actual);
    all.retain(|key, _| new.contains_key(key) || !old.contains_key(key));
    all.extend(new.into_iter().filter(|(key, value)| old.get(key) != Some(value)));
    all
}

/// Whether `actual` is what was asked for. A service may add keys, reorder lists and respell addresses.
pub fn satisfies(actual: &Value, wanted: &Value) -> bool {
    match (actual, wanted) {
        (_, Value::Object(wanted)) => {
            wanted.iter().all(|(key, value)| satisfies(&actual[key], value))
        }
        (_, Value::Array(wanted)) => {
            let actual = items(actual);
            actual.len() <= wanted.len()
                && wanted.iter().all(|value| actual.iter().any(|it| satisfies(it, value)))
        }
        (Value::String(actual), Value::String(wanted)) => {
            let is_same_address = matches!((actual.parse::<IpAddr>(), wanted.parse::<IpAddr>()), (Ok(a), Ok(b)) if a == b);
            actual == wanted
                || is_same_address
                || wanted.matches(':').count() > 1 && actual.eq_ignore_ascii_case(wanted)
        }
        (Value::Null, Value::String(wanted)) => wanted.is_empty(),
        (Value::Number(actual), Value::Number(wanted)) => actual.as_f64() == wanted.as_f64(),
        _ => actual == wanted,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::satisfies;

    #[test]
    fn respelling_is_no_drift_and_a_change_is() {
        let wanted = json!([{"ip_address": "2001:DB8:0::1"}, {"mac_address": "FA:16:3E:00:00:01"}]);
        let actual =
            json!([{"mac_address": "fa:16:3e:00:00:01"}, {"ip_address": "2001:db8::1", "more": 1}]);
        assert!(satisfies(&actual, &wanted));
        assert!(!satisfies(&json!(["a", "b"]), &json!(["a"])));
        assert!(!satisfies(&json!(["a"]), &json!(["a", "b"])));
        assert!(!satisfies(&json!("Web"), &json!("web")));
    }
}
