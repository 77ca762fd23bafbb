//! The shape of a state's JSON, borrowed from its bytes.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::FormatError;
use crate::Extra;

/// Declares a JSON object whose fields may all be absent or null, and which keeps those that it does
/// not list. (`#[serde(flatten)]` would buffer the whole object, and cannot leave values raw.)
macro_rules! open_object {
    ($name:ident { $($field:ident = $key:literal: $ty:ty,)* }) => {
        #[derive(Default)]
        pub(super) struct $name<'a> {
            $(pub $field: $ty,)*
            pub extra: Extra,
        }

        impl<'de> Deserialize<'de> for $name<'de> {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_map($name::default())
            }
        }

        impl<'de> Visitor<'de> for $name<'de> {
            type Value = Self;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
                while let Some(Text(key)) = map.next_key()? {
                    match &*key {
                        $($key => self.$field = map.next_value::<Option<_>>()?.unwrap_or_default(),)*
                        _ => self.extra.insert(key.into_owned(), map.next_value::<&RawValue>()?.get()),
                    }
                }
                Ok(self)
            }
        }
    };
}

/// A string that is copied only if it has escapes.
#[derive(Default, Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

open_object!(File {
    version = "version": Option<u64>,
    terraform_version = "terraform_version": String,
    serial = "serial": u64,
    lineage = "lineage": String,
    outputs = "outputs": BTreeMap<String, Output<'a>>,
    resources = "resources": Vec<Resource<'a>>,
    check_results = "check_results": Option<&'a RawValue>,
    concealed_outputs = "orogen_concealed_outputs": BTreeMap<String, &'a RawValue>,
    fingerprints = "orogen_inputs": Option<&'a RawValue>,
});

open_object!(Output {
    value = "value": Option<&'a RawValue>,
    ty = "type": Option<&'a RawValue>,
    sensitive = "sensitive": bool,
    deprecated = "deprecated": Option<String>,
});

open_object!(Resource {
    module = "module": Text<'a>,
    mode = "mode": Text<'a>,
    type_name = "type": Text<'a>,
    name = "name": Text<'a>,
    // It only repeats what the keys say, and would be wrong once they change.
    _each = "each": Text<'a>,
    provider = "provider": Text<'a>,
    instances = "instances": Vec<Object<'a>>,
});

open_object!(Object {
    index_key = "index_key": Option<&'a RawValue>,
    status = "status": Text<'a>,
    deposed = "deposed": Text<'a>,
    provider = "provider": Text<'a>,
    schema_version = "schema_version": u64,
    attributes = "attributes": Option<&'a RawValue>,
    attributes_flat = "attributes_flat": Option<BTreeMap<String, String>>,
    sensitive_attributes = "sensitive_attributes": Option<&'a RawValue>,
    concealed_attributes = "orogen_concealed_attributes": Option<&'a RawValue>,
    identity_schema_version = "identity_schema_version": u64,
    identity = "identity": Option<&'a RawValue>,
    private = "private": Text<'a>,
    dependencies = "dependencies": Option<&'a RawValue>,
    // Terraform 0.12 wrote it. No later tool reads it, so it would go stale.
    _depends_on = "depends_on": Option<&'a RawValue>,
    create_before_destroy = "create_before_destroy": bool,
    skip_destroy = "skip_destroy": bool,
});

/// One step of a stored attribute path.
#[derive(Deserialize)]
pub(super) struct PathStep<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Text<'a>,
    #[serde(borrow)]
    pub value: &'a RawValue,
}

/// Parses `text`. The library's own messages are dropped, because they quote values.
pub(crate) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, FormatError> {
    serde_json::from_str(text).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        match error.classify() {
            Category::Eof => FormatError::CutOff(text.len()),
            Category::Syntax | Category::Io => FormatError::NotJson { line, column },
            Category::Data => FormatError::Invalid(format!(
                "a field is missing or has the wrong type, at line {line}, column {column}"
            )),
        }
    })
}

/// Valid JSON without the white space between its tokens, so that the same value compares equal
/// whichever program laid it out.
pub(super) fn compact(json: &str) -> Cow<'_, str> {
    let bytes = json.as_bytes();
    let mut out = String::new();
    let (mut kept_from, mut at) = (0, 0);
    while let Some(byte) = bytes.get(at) {
        at += 1;
        match byte {
            b'"' => {
                while let Some(&inner) = bytes.get(at) {
                    at += if inner == b'\\' { 2 } else { 1 };
                    if inner == b'"' {
                        break;
                    }
                }
            }
            b' ' | b'\n' | b'\r' | b'\t' => {
                out.push_str(&json[kept_from..at - 1]);
                kept_from = at;
            }
            _ => {}
        }
    }
    if kept_from == 0 {
        return Cow::Borrowed(json);
    }
    out.push_str(&json[kept_from..]);
    Cow::Owned(out)
}
