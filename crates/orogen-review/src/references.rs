//! What configuration refers to, read without a schema.

use orogen_addr::{Mode, Resource};
use orogen_syntax::{Body, Traversal};

/// Those of nested blocks too. The iterator of a `dynamic` block is among them, and names nothing.
pub(crate) fn references_in(body: &Body) -> Vec<Traversal> {
    let content = body.items();
    let own = content.attributes.iter().flat_map(|attribute| attribute.expr.references());
    own.chain(content.blocks.iter().flat_map(|block| references_in(&block.body))).collect()
}

/// The resource that a reference names, and how many names after `root` that takes.
pub(crate) fn resource_named<'n>(
    root: &'n str,
    mut names: impl Iterator<Item = &'n str>,
) -> Option<(Resource, usize)> {
    let (mode, type_name, taken) = match root {
        "data" => (Mode::Data, names.next()?, 2),
        "ephemeral" => (Mode::Ephemeral, names.next()?, 2),
        "resource" => (Mode::Managed, names.next()?, 2),
        _ => (Mode::Managed, root, 1),
    };
    Some((Resource { mode, type_name: type_name.into(), name: names.next()?.into() }, taken))
}

pub(crate) fn names_of(reference: &Traversal) -> impl Iterator<Item = &str> {
    (0..).map_while(|step| reference.attr(step).map(|name| name.as_str()))
}
