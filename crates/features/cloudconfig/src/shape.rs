//! A vocabulary for what a setting may hold.

use orogen_yaml::{Meaning, Node};

use crate::walk::Walk;

/// A check that no shape can express.
pub type Rule = fn(&mut Walk<'_>, &Node);

/// What a setting may hold.
#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Null,
    Text,
    Flag,
    Number,
    /// One of these words, which spaces separate.
    Word(&'static str),
    List(&'static Shape),
    /// Under keys of the writer's choice.
    Map(&'static Shape),
    Record(&'static [Field]),
    /// A record that may have other keys too.
    Open(&'static [Field]),
    /// The first of these that suits the value's kind.
    Either(&'static [Shape]),
    /// A shape, and a rule for the values of its kind.
    With(&'static Shape, Rule),
    /// A rule that takes every value.
    By(Rule),
}

pub const TEXTS: Shape = Shape::List(&Shape::Text);
pub const SCALAR: Shape = Shape::Either(&[Shape::Text, Shape::Number]);
pub const TEXT_OR_TEXTS: Shape = Shape::Either(&[Shape::Text, TEXTS]);
pub const ANY_LIST: Shape = Shape::List(&Shape::Any);
pub const ANY_MAP: Shape = Shape::Map(&Shape::Any);

/// Keys that have one shape.
#[derive(Clone, Copy)]
pub struct Field {
    /// The names of the keys, separated by spaces.
    pub names: &'static str,
    pub shape: Shape,
    pub status: Status,
}

/// Whether a key is required, and under which other names it is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    Optional,
    Required,
    /// Optional, and also read with dashes in place of underscores.
    Dashed,
    /// Still read, but this name has taken its place.
    Renamed(&'static str),
}

pub const fn may(names: &'static str, shape: Shape) -> Field {
    Field { names, shape, status: Status::Optional }
}

pub const fn must(names: &'static str, shape: Shape) -> Field {
    Field { names, shape, status: Status::Required }
}

pub const fn dashed(names: &'static str, shape: Shape) -> Field {
    Field { names, shape, status: Status::Dashed }
}

pub const fn renamed(names: &'static str, to: &'static str, shape: Shape) -> Field {
    Field { names, shape, status: Status::Renamed(to) }
}

pub fn names(fields: &[Field]) -> impl Iterator<Item = &'static str> {
    fields.iter().flat_map(|field| field.names.split_whitespace())
}

/// The field that `key` sets, and its proper name.
pub fn find<'f>(fields: &'f [Field], key: &str) -> Option<(&'f Field, &'static str)> {
    let undashed = key.replace('-', "_");
    fields.iter().find_map(|field| {
        let wanted = if field.status == Status::Dashed { &undashed } else { key };
        Some((field, field.names.split_whitespace().find(|name| *name == wanted)?))
    })
}

impl Shape {
    /// Whether the value is of the right kind. What it holds is not looked at.
    pub fn suits(&self, node: &Node) -> bool {
        match self {
            Self::Any | Self::By(_) => true,
            Self::Null => node.is_null(),
            Self::Text | Self::Word(_) => node.as_str().is_some(),
            Self::Flag => node.as_bool().is_some(),
            Self::Number => matches!(node.meaning(), Some(Meaning::Int(_) | Meaning::Float(_))),
            Self::List(_) => node.as_sequence().is_some(),
            Self::Map(_) | Self::Record(_) | Self::Open(_) => node.as_mapping().is_some(),
            Self::Either(shapes) => shapes.iter().any(|shape| shape.suits(node)),
            Self::With(shape, _) => shape.suits(node),
        }
    }

    /// The kinds that suit, for use inside a sentence.
    pub fn kinds(&self) -> Vec<&'static str> {
        match self {
            Self::Any | Self::By(_) | Self::Null => Vec::new(),
            Self::Text | Self::Word(_) => vec!["a string"],
            Self::Flag => vec!["true or false"],
            Self::Number => vec!["a number"],
            Self::List(_) => vec!["a list"],
            Self::Map(_) | Self::Record(_) | Self::Open(_) => vec!["a mapping"],
            Self::Either(shapes) => shapes.iter().flat_map(Self::kinds).collect(),
            Self::With(shape, _) => shape.kinds(),
        }
    }
}
