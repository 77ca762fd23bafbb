//! What configuration refers to, read without a schema.

use orogen_syntax::{Body, Expr, Traversal};

/// Returns the arguments of a body and of its nested blocks.
pub(crate) fn expressions_in(body: &Body) -> Vec<Expr> {
    let content = body.items();
    let own = content.attributes.into_iter().map(|attribute| attribute.expr);
    own.chain(content.blocks.iter().flat_map(|block| expressions_in(&block.body))).collect()
}

/// Returns the references in a body and its nested blocks. The iterator of a `dynamic` block is
/// among them, and names nothing.
pub(crate) fn references_in(body: &Body) -> Vec<Traversal> {
    expressions_in(body).iter().flat_map(Expr::references).collect()
}
