//! The root module alone, which is all that a command needs to find the state.

use orogen_config::Module;
use orogen_lang::Expression;
use orogen_syntax::{Diagnostic, Diagnostics, Expr, Span};

use super::{Evaluate, workspace};
use crate::context::Context;
use crate::variables::Variables;
use crate::{codes, installed};

/// Moves "this needs a value that is missing" from `expr` to the block that it is in, where the
/// references report it.
pub fn blame_block(errors: &mut Diagnostics, expr: &Expr, header: Option<Span>) {
    let is_about_expr = |error: &&mut Diagnostic| {
        error.span == Some(expr.span) && error.is(codes::STATIC_VALUE_UNKNOWN)
    };
    for error in errors.iter_mut().filter(is_about_expr) {
        error.span = header.or(error.span);
    }
}

pub fn with_root<T>(
    cx: &Context,
    variables: &Variables<'_>,
    action: impl FnOnce(&Module, Evaluate<'_>) -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    let workspace = workspace(cx)?;
    let loader = installed::loader(cx, variables, &workspace);
    let (root, diagnostics) = loader.module(".");
    diagnostics.into_result(())?;
    let early = loader.early(&root);
    action(&root, &|expr| early.evaluate(&Expression::compile(expr)))
}
