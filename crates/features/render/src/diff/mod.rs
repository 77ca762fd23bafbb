//! The difference between two values, as a tree that is built first and printed afterwards, since
//! the symbol on a line depends on everything below it.
//!
//! Review bots and people's habits depend on OpenTofu's layout, so it is followed line for line.
//! That layout sees values as JSON does: inside an attribute of any type, a set is a list and a map is
//! an object.

mod align;
mod build;
mod document;
mod pair;
mod print;
mod record;
mod string;

use orogen_value::Value;

pub(crate) use build::{Shape, compare};
pub(crate) use pair::{Focus, Pair};
pub use print::DiffLine;
pub(crate) use print::{Page, Place};

/// What happens to one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Keep,
    Add,
    Remove,
    Change,
}

impl Verb {
    /// The verb of a container, once it is known what it holds.
    fn holding_all<'n, 'a: 'n>(self, nodes: impl IntoIterator<Item = &'n Node<'a>>) -> Verb {
        let agrees = |node: &Node<'_>| node.verb == Verb::Keep || node.verb == self;
        if nodes.into_iter().all(agrees) { self } else { Verb::Change }
    }
}

/// The difference between two values, ready to print.
pub(crate) struct Node<'a> {
    pub verb: Verb,
    /// The change of this value is why the object is replaced.
    forces: bool,
    body: Body<'a>,
}

enum Body<'a> {
    /// Bools, numbers or strings; None is null.
    Scalar {
        before: Option<&'a Value>,
        after: Option<&'a Value>,
    },
    /// One kind of value removed, and another added.
    Retyped(Box<[Node<'a>; 2]>),
    Secret(Secret<'a>),
    /// Known only after apply, with what it takes the place of.
    Unknown(Option<Box<Node<'a>>>),
    WriteOnly,
    Items(Sequence, Vec<Node<'a>>),
    Entries(Mapping, Vec<Entry<'a>>),
    Block(Vec<Entry<'a>>, Vec<Group<'a>>),
}

type Entry<'a> = (&'a str, Node<'a>);

struct Secret<'a> {
    inner: Box<Node<'a>>,
    was_sensitive: bool,
    is_sensitive: bool,
    is_block: bool,
}

/// The nested blocks of one type.
struct Group<'a> {
    name: &'a str,
    forces: bool,
    /// Each with its label, if the blocks make a map.
    blocks: Vec<(Option<&'a str>, Node<'a>)>,
}

/// The kinds of sequence that print differently. "Nested" ones hold objects that have a schema of
/// their own.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sequence {
    List,
    Set,
    NestedList,
    NestedSet,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mapping {
    Object,
    Map,
    NestedObject,
    NestedMap,
}
