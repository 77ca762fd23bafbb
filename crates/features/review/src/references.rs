//! What configuration refers to, read without a schema.

use orogen_syntax::{Body, Traversal};

/// Returns the references in a body and its nested blocks. The iterator of a `dynamic` block is
/// among them, and names nothing.
pub(crate) fn references_in(body: &Body) -> Vec<Traversal> {
    let content = body.items();
    let own = content.attributes.iter().flat_map(|attribute| attribute.expr.references());
    own.chain(content.blocks.iter().flat_map(|block| references_in(&block.body))).collect()
}
