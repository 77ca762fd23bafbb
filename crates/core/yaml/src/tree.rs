//! A document as a tree. Clones share their contents, and so does an alias with its anchor.

use std::sync::Arc;

use orogen_syntax::Span;

use crate::{Meaning, Scalar};

/// A value of a document, and where it was written.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// Where the node is written. For an alias that is the alias itself, and for a value that is
    /// left out, its key.
    pub span: Span,
    pub value: Value,
}

/// What a [`Node`] holds: a scalar, a sequence or a mapping.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Scalar(Arc<Scalar>),
    Sequence(Arc<[Node]>),
    Mapping(Arc<Mapping>),
}

/// The entries of a mapping, and the keys that it repeats.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mapping {
    /// As in Python's dictionary: merges (`<<`) are made and come first, and a key that is given twice has its
    /// first place and its last value.
    pub entries: Vec<Entry>,
    /// The keys that were written twice. To override a merged key is no such case.
    pub duplicates: Vec<Duplicate>,
}

/// One key of a mapping, with its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: Arc<Scalar>,
    pub key_span: Span,
    pub value: Node,
}

/// A key that a mapping has twice.
#[derive(Clone, Debug, PartialEq)]
pub struct Duplicate {
    pub lost: Entry,
    /// The later key, which replaced it.
    pub again: Span,
}

impl Mapping {
    /// Returns the entry whose key is written as `name`. This searches the entries in turn.
    pub fn entry(&self, name: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.name() == name)
    }

    /// Returns the value whose key is written as `name`.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.entry(name).map(|entry| &entry.value)
    }
}

impl Entry {
    /// Returns the key as it is written, whatever it means.
    pub fn name(&self) -> &str {
        &self.key.text
    }
}

impl Node {
    /// Returns the scalar, if this is one.
    pub fn as_scalar(&self) -> Option<&Scalar> {
        match &self.value {
            Value::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }

    /// Returns the items, if this is a sequence.
    pub fn as_sequence(&self) -> Option<&[Node]> {
        match &self.value {
            Value::Sequence(items) => Some(items),
            _ => None,
        }
    }

    /// Returns the mapping, if this is one.
    pub fn as_mapping(&self) -> Option<&Mapping> {
        match &self.value {
            Value::Mapping(mapping) => Some(mapping),
            _ => None,
        }
    }

    /// Returns what the scalar means, if this is one.
    pub fn meaning(&self) -> Option<&Meaning> {
        self.as_scalar().map(|scalar| &scalar.meaning)
    }

    /// Returns the text of a scalar that means a string. See [`text`](Self::text) for that of any
    /// scalar.
    pub fn as_str(&self) -> Option<&str> {
        self.text().filter(|_| self.meaning() == Some(&Meaning::String))
    }

    /// Returns the text of any scalar, as it is written.
    pub fn text(&self) -> Option<&str> {
        self.as_scalar().map(|scalar| scalar.text.as_str())
    }

    /// Returns the boolean, if this is a scalar that means one.
    pub fn as_bool(&self) -> Option<bool> {
        match self.meaning()? {
            Meaning::Bool(value) => Some(*value),
            _ => None,
        }
    }

    /// Returns the integer, if this is a scalar that means one and it fits.
    pub fn as_i64(&self) -> Option<i64> {
        match self.meaning()? {
            Meaning::Int(value) => value.try_into().ok(),
            _ => None,
        }
    }

    /// Whether this is a scalar that means null.
    pub fn is_null(&self) -> bool {
        self.meaning() == Some(&Meaning::Null)
    }

    /// Returns the value under `name`, if this is a mapping that has it.
    pub fn get(&self, name: &str) -> Option<&Node> {
        self.as_mapping()?.get(name)
    }

    /// Returns what this is, for use inside a sentence: `a list`.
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
