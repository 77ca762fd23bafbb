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
    pub(crate) kind: Kind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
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
    pub const NULL: Value = Value::of(Kind::Null(Type::Dynamic));
    /// The unknown value of unknown type.
    pub const DYNAMIC: Value = Value::of(Kind::Unknown(Type::Dynamic, None));
    pub const TRUE: Value = Value::bool(true);
    pub const FALSE: Value = Value::bool(false);

    pub(crate) const fn of(kind: Kind) -> Value {
        Value { marks: Marks::NONE, kind }
    }

    pub fn null(ty: Type) -> Value {
        Value::of(Kind::Null(if ty.has_optional() { ty.without_optional() } else { ty }))
    }

    pub fn unknown(ty: Type) -> Value {
        Value::of(Kind::Unknown(ty.without_optional(), None))
    }

    pub const fn bool(value: bool) -> Value {
        Value::of(Kind::Bool(value))
    }

    pub fn number(value: impl Into<Number>) -> Value {
        Value::of(Kind::Number(value.into()))
    }

    /// A string, normalised to NFC.
    pub fn string(value: impl Into<Str>) -> Value {
        Value::of(Kind::String(text::normalize(value.into())))
    }

    pub fn ty(&self) -> &Type {
        match &self.kind {
            Kind::Null(ty) | Kind::Unknown(ty, _) => ty,
            Kind::Bool(_) => &Type::Bool,
            Kind::Number(_) => &Type::Number,
            Kind::String(_) => &Type::String,
            Kind::Collection(collection) => &collection.ty,
        }
    }

    pub fn view(&self) -> View<'_> {
        match &self.kind {
            Kind::Null(_) => View::Null,
            Kind::Unknown(..) => View::Unknown,
            Kind::Bool(value) => View::Bool(*value),
            Kind::Number(number) => View::Number(number),
            Kind::String(string) => View::String(string),
            Kind::Collection(collection) => collection.view(),
        }
    }

    pub(crate) fn collection(&self) -> Option<&Collection> {
        match &self.kind {
            Kind::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null(_))
    }

    /// Whether the value itself is known; what it holds may not be.
    pub fn is_known(&self) -> bool {
        !self.is_unknown()
    }

    /// Whether the value itself is unknown.
    pub fn is_unknown(&self) -> bool {
        matches!(self.kind, Kind::Unknown(..))
    }

    /// Whether nothing is unknown at any depth. Takes constant time.
    pub fn is_wholly_known(&self) -> bool {
        self.collection().map_or(self.is_known(), |c| !c.holds_unknown)
    }

    pub fn as_bool(&self) -> Option<bool> {
        match self.kind {
            Kind::Bool(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<&Number> {
        match &self.kind {
            Kind::Number(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_string(&self) -> Option<&Str> {
        match &self.kind {
            Kind::String(string) => Some(string),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        self.as_string().map(Str::as_str)
    }

    /// The elements of a list, set or tuple.
    pub fn as_slice(&self) -> Option<&[Value]> {
        match self.view() {
            View::List(items) | View::Set(items) | View::Tuple(items) => Some(items),
            _ => None,
        }
    }

    /// The entries of a map or object.
    pub fn as_entries(&self) -> Option<Entries<'_>> {
        match self.view() {
            View::Map(entries) | View::Object(entries) => Some(entries),
            _ => None,
        }
    }

    /// An attribute of an object or an element of a map, without the marks of `self`.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.as_entries()?.get(name)
    }

    /// The values directly inside this one, in order; none unless it is a known collection.
    pub fn children(&self) -> &[Value] {
        self.collection().map_or(&[], |collection| &collection.items)
    }

    /// Each child with the key that `for` gives it: an index, a name, or in a set the child itself.
    pub fn keyed_children(&self) -> impl ExactSizeIterator<Item = (Value, &Value)> {
        let view = self.view();
        self.children().iter().enumerate().map(move |(index, child)| {
            let key = match view {
                View::Map(entries) | View::Object(entries) => {
                    Value::of(Kind::String(entries.keys()[index].clone()))
                }
                View::Set(_) => child.clone(),
                _ => Value::number(index),
            };
            (key, child)
        })
    }

    /// How many collections deep the value goes. Takes constant time.
    pub fn depth(&self) -> usize {
        self.collection().map_or(0, |c| c.depth as usize)
    }

    /// How many values this one is made of, itself included. Takes constant time.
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
