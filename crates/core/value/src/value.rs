//! Values and how to look at them.

use std::sync::Arc;

use crate::collection::Collection;
use crate::{Entries, Marks, Number, Refinements, Str, Type, text};

/// A value of the language.
///
/// Accessors see through marks: whoever derives one value from another carries the marks over.
/// `==` is exact and structural, marks and refinements included; the language's operator is
/// [`equals`](Self::equals). `Debug` and `Display` hide what is sensitive or ephemeral.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Value {
    pub(crate) marks: Marks,
    pub(crate) kind: Payload,
}

/// What a value holds, apart from its marks.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Payload {
    Null(Type),
    Unknown(Type, Option<Arc<Refinements>>),
    Bool(bool),
    Number(Number),
    String(Str),
    Collection(Arc<Collection>),
}

/// What a value is, borrowed for matching.
#[derive(Clone, Copy)]
pub enum View<'a> {
    Null,
    Unknown,
    Bool(bool),
    Number(&'a Number),
    String(&'a Str),
    List(&'a [Value]),
    Set(&'a [Value]),
    Tuple(&'a [Value]),
    Map(Entries<'a>),
    Object(Entries<'a>),
}

impl Value {
    /// The null of no type, as the keyword `null` gives.
    pub const NULL: Value = Value::of(Payload::Null(Type::Dynamic));
    /// The unknown value of unknown type.
    pub const DYNAMIC: Value = Value::of(Payload::Unknown(Type::Dynamic, None));
    /// The bool `true`.
    pub const TRUE: Value = Value::bool(true);
    /// The bool `false`.
    pub const FALSE: Value = Value::bool(false);

    pub(crate) const fn of(kind: Payload) -> Value {
        Value { marks: Marks::NONE, kind }
    }

    /// Makes the null of a type.
    pub fn null(ty: Type) -> Value {
        Value::of(Payload::Null(if ty.has_optional() { ty.without_optional() } else { ty }))
    }

    /// Makes an unknown value of a type: one that only an apply will decide.
    pub fn unknown(ty: Type) -> Value {
        Value::of(Payload::Unknown(ty.without_optional(), None))
    }

    /// Makes a bool.
    pub const fn bool(value: bool) -> Value {
        Value::of(Payload::Bool(value))
    }

    /// Makes a number.
    pub fn number(value: impl Into<Number>) -> Value {
        Value::of(Payload::Number(value.into()))
    }

    /// Makes a string, normalised to NFC.
    pub fn string(value: impl Into<Str>) -> Value {
        Value::of(Payload::String(text::normalize(value.into())))
    }

    /// Returns the value's type.
    pub fn ty(&self) -> &Type {
        match &self.kind {
            Payload::Null(ty) | Payload::Unknown(ty, _) => ty,
            Payload::Bool(_) => &Type::Bool,
            Payload::Number(_) => &Type::Number,
            Payload::String(_) => &Type::String,
            Payload::Collection(collection) => &collection.ty,
        }
    }

    /// Borrows the value in a form that can be matched on.
    pub fn view(&self) -> View<'_> {
        match &self.kind {
            Payload::Null(_) => View::Null,
            Payload::Unknown(..) => View::Unknown,
            Payload::Bool(value) => View::Bool(*value),
            Payload::Number(number) => View::Number(number),
            Payload::String(string) => View::String(string),
            Payload::Collection(collection) => collection.view(),
        }
    }

    pub(crate) fn collection(&self) -> Option<&Collection> {
        match &self.kind {
            Payload::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    /// Whether the value is known to be null.
    pub fn is_null(&self) -> bool {
        matches!(self.kind, Payload::Null(_))
    }

    /// Whether the value itself is known; what it holds may not be.
    pub fn is_known(&self) -> bool {
        !self.is_unknown()
    }

    /// Whether the value itself is unknown.
    pub fn is_unknown(&self) -> bool {
        matches!(self.kind, Payload::Unknown(..))
    }

    /// Whether nothing is unknown at any depth. Takes constant time.
    pub fn is_wholly_known(&self) -> bool {
        self.collection().map_or(self.is_known(), |c| !c.holds_unknown)
    }

    /// Returns the bool, if the value is a known one.
    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            Payload::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// Returns the number, if the value is a known one.
    pub fn as_number(&self) -> Option<&Number> {
        match &self.kind {
            Payload::Number(number) => Some(number),
            _ => None,
        }
    }

    /// Returns the string in its shared form, if the value is a known one.
    pub fn as_string(&self) -> Option<&Str> {
        match &self.kind {
            Payload::String(string) => Some(string),
            _ => None,
        }
    }

    /// Returns the text, if the value is a known string.
    pub fn as_str(&self) -> Option<&str> {
        self.as_string().map(Str::as_str)
    }

    /// Returns the elements of a list, set or tuple.
    pub fn as_slice(&self) -> Option<&[Value]> {
        match self.view() {
            View::List(items) | View::Set(items) | View::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// Returns the entries of a map or object.
    pub fn as_entries(&self) -> Option<Entries<'_>> {
        match self.view() {
            View::Map(entries) | View::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// Returns an attribute of an object or an element of a map, without the marks of `self`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_entries()?.get(name)
    }

    /// Returns the values directly inside this one, in order. There are none unless it is a known
    /// collection.
    pub fn children(&self) -> &[Value] {
        self.collection().map_or(&[], |collection| &collection.items)
    }

    /// Iterates over each child with the key that `for` gives it: an index, a name, or in a set the
    /// child itself.
    pub fn keyed_children(&self) -> impl ExactSizeIterator<Item = (Value, &Value)> {
        let view = self.view();
        self.children().iter().enumerate().map(move |(index, child)| {
            let key = match view {
                View::Map(entries) | View::Object(entries) => {
                    Value::of(Payload::String(entries.keys()[index].clone()))
                }
                View::Set(_) => child.clone(),
                _ => Value::number(index),
            };
            (key, child)
        })
    }

    /// Returns how many collections deep the value goes. Takes constant time.
    pub fn depth(&self) -> usize {
        self.collection().map_or(0, |c| c.depth as usize)
    }

    /// Returns how many values this one is made of, itself included. Takes constant time.
    pub fn weight(&self) -> usize {
        self.collection().map_or(1, |c| c.weight as usize)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Value {
        Value::bool(value)
    }
}

impl From<Number> for Value {
    fn from(value: Number) -> Value {
        Value::number(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Value {
        Value::string(value)
    }
}

impl From<String> for Value {
    fn from(value: String) -> Value {
        Value::string(value)
    }
}

impl From<Str> for Value {
    fn from(value: Str) -> Value {
        Value::string(value)
    }
}
