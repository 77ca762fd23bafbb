//! A document as a tree. Clones share their contents, and so does an alias with its anchor.

use std::sync::Arc;

use orogen_syntax::Span;

use crate::{Meaning, Scalar};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// For an alias, the alias itself. For a value that is left out, its key.
    pub span: Span,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Arc<Scalar>),
    Sequence(Arc<[Node]>),
    Mapping(Arc<Mapping>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    /// As in Python's dictionary: merges (`<<`) are made and come first, and a key that is given twice has its
    /// first place and its last value.
    pub entries: Vec<Entry>,
    /// The keys that were written twice. To override a merged key is no such case.
    pub duplicates: Vec<Duplicate>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: Arc<Scalar>,
    pub key_span: Span,
    pub value: Node,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Duplicate {
    pub lost: Entry,
    /// The later key, which replaced it.
    pub again: Span,
}

impl Mapping {
    /// The entry whose key is written as `name`. This searches the entries in turn.
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name() == name)
    }

    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entry(name).map(|entry| &entry.value)
    }
}

impl Entry {
    /// The key as it is written, whatever it means.
    pub fn name(&self) -> &str {
        &self.key.text
    }
}

impl Node {
    pub fn as_scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    pub fn as_sequence(&self) -> Option<&[Node]> {
        match &self.value {
            Value::Sequence(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_mapping(&self) -> Option<&Mapping> {
        match &self.value {
            Value::Mapping(mapping) => Some(mapping),
            _ => None,
        }
    }

    pub fn meaning(&self) -> Option<&Meaning> {
        self.as_scalar().map(|scalar| &scalar.meaning)
    }

    /// The text of a scalar that means a string. See [`text`](Self::text) for that of any scalar.
    pub fn as_str(&self) -> Option<&str> {
        self.text().filter(|_| self.meaning() == Some(&Meaning::String))
    }

    /// The text of any scalar, as it is written.
    pub fn text(&self) -> Option<&str> {
        self.as_scalar().map(|scalar| scalar.text.as_str())
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.meaning()? {
            Meaning::Bool(value) => Some(*value),
            _ => None,
        }
    }

    pub fn as_i64(&self) -> Option<i64> {
        match self.meaning()? {
            Meaning::Int(value) => value.try_into().ok(),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.meaning() == Some(&Meaning::Null)
    }

    /// The value under `name`, if this is a mapping that has it.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.as_mapping()?.get(name)
    }

    /// What this is, for use inside a sentence: `a list`.
    pub fn kind(&self) -> &'static str {
        match &self.value {
            Value::Sequence(_) => "a list",
            Value::Mapping(_) => "a mapping",
            Value::Scalar(scalar) => match scalar.meaning {
                Meaning::Null => "null",
                Meaning::Bool(_) => "a boolean",
                Meaning::Int(_) | Meaning::Float(_) => "a number",
                Meaning::Timestamp => "a date",
                Meaning::String => "a string",
                Meaning::Binary(_) => "binary data",
            },
        }
    }
}
