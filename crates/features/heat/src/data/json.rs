//! Values as JSON, in the order of their keys.

use std::fmt::{self, Display, Write};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::de::{Deserialize, Deserializer, Error};
use serde::ser::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Data, Later, MAX_DEPTH, Map, Text, float_text};

/// An output may have one value of full depth inside another, and a stack's record holds the output.
const MAX_STORED_DEPTH: usize = 3 * MAX_DEPTH;

impl Data {
    /// Writes the value as Python's `json.dumps` does: in ASCII, with a space after each comma and
    /// colon.
    pub fn to_json(&self) -> String {
        self.json(false).to_string()
    }

    pub(crate) fn to_sorted_json(&self) -> String {
        self.json(true).to_string()
    }

    pub(crate) fn to_serde(&self) -> serde_json::Value {
        match self {
            Self::List(items) => items.iter().map(Self::to_serde).collect(),
            Self::Map(entries) => {
                entries.iter().map(|(key, value)| (key.as_str(), value.to_serde())).collect()
            }
            // Only an integer of more than 64 bits fails.
            _ => serde_json::to_value(self).unwrap_or_else(|_| self.as_float().into()),
        }
    }

    /// Converts anything that has a JSON form.
    pub fn of_serde(value: &impl Serialize) -> Self {
        let raw = serde_json::value::to_raw_value(value).ok();
        raw.and_then(|raw| Self::of_raw(&raw, MAX_STORED_DEPTH)).unwrap_or_default()
    }

    pub fn from_json(text: &str) -> Option<Self> {
        Self::of_raw(serde_json::from_str(text).ok()?, MAX_DEPTH)
    }

    /// Takes one level apart at a time. By itself serde_json stops at 128 levels, rounds large integers
    /// and may miss a fraction's last digit, and a stored parameter must come back as it was.
    fn of_raw(raw: &RawValue, depth: usize) -> Option<Self> {
        let (text, depth) = (raw.get(), depth.checked_sub(1)?);
        Some(match text.as_bytes().first()? {
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(text).ok()?;
                items.into_iter().map(|item| Self::of_raw(item, depth)).collect::<Option<_>>()?
            }
            b'{' => {
                let entries: IndexMap<Text, &RawValue> = serde_json::from_str(text).ok()?;
                let entry = |(key, value)| Some((key, Self::of_raw(value, depth)?));
                entries.into_iter().map(entry).collect::<Option<Map>>()?.into()
            }
            b'"' => Self::Text(serde_json::from_str(text).ok()?),
            b'n' => Self::Null,
            b't' | b'f' => Self::Bool(text == "true"),
            _ => match text.parse() {
                Ok(integer) => Self::Int(integer),
                Err(_) => Self::Float(text.parse().ok().filter(|it: &f64| it.is_finite())?),
            },
        })
    }

    /// Whether it holds no infinity and no NaN, which JSON lacks.
    pub(crate) fn has_json_form(&self) -> bool {
        self.as_float().is_none_or(f64::is_finite) && self.children().all(Self::has_json_form)
    }

    fn json(&self, sorted: bool) -> impl Display {
        fmt::from_fn(move |f| match self {
            Self::Null | Self::Later(_) => f.write_str("null"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => {
                f.write_str(&float_text(*value).replace("inf", "Infinity").replace("nan", "NaN"))
            }
            Self::Text(text) => write!(f, "\"{}\"", escaped(text)),
            Self::List(items) => {
                write!(f, "[{}]", items.iter().map(|it| it.json(sorted)).format(", "))
            }
            Self::Map(entries) => {
                let mut entries: Vec<_> = entries.iter().collect();
                if sorted {
                    entries.sort_by_key(|(key, _)| *key);
                }
                let entries = entries.iter().format_with(", ", |(key, value), write| {
                    write(&format_args!("\"{}\": {}", escaped(key), value.json(sorted)))
                });
                write!(f, "{{{entries}}}")
            }
        })
    }

    /// The key that this value becomes in a JSON object.
    pub(crate) fn to_key(&self) -> Option<Text> {
        match self {
            Self::Text(text) => Some(text.clone()),
            Self::List(_) | Self::Map(_) | Self::Later(_) => None,
            _ => Some(self.to_json().into()),
        }
    }
}

fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            '\x08' => out.push_str("\\b"),
            '\x0c' => out.push_str("\\f"),
            ' '..='~' => out.push(c),
            _ => {
                c.encode_utf16(&mut [0; 2]).iter().for_each(|unit| _ = write!(out, "\\u{unit:04x}"))
            }
        }
    }
    out
}

/// A value that is not known yet is written as null.
impl Serialize for Later {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_unit()
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let raw = Box::<RawValue>::deserialize(deserializer)?;
        Self::of_raw(&raw, MAX_STORED_DEPTH).ok_or_else(|| D::Error::custom("unreadable value"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_reads_back_as_it_was_written() {
        let numbers =
            r#"{"z": 0.21291890726713458, "a": [123456789012345678901234567, 3.0, true, null]}"#;
        let deep = "[".repeat(MAX_DEPTH) + &"]".repeat(MAX_DEPTH);
        for text in [numbers, &deep] {
            let stored = Data::of_serde(&[Data::from_json(text).unwrap()]).to_json();
            let [read]: [Data; 1] = serde_json::from_str(&stored).unwrap();
            assert_eq!(read.to_json(), text);
        }
        assert_eq!(Data::from_json(&format!("[{deep}]")), None);
    }

    #[test]
    fn a_large_integer_does_not_take_the_other_properties_with_it() {
        let properties = Data::map([("name", "a".into()), ("size", Data::Int(1 << 70))]);
        assert_eq!(properties.to_serde(), serde_json::json!({"name": "a", "size": 2f64.powi(70)}));
    }
}
