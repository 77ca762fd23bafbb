//! The root module alone, which is all that a command needs to find the state.

use orogen_config::Module;
use orogen_lang::Expression;
use orogen_syntax::Diagnostics;

use super::{Evaluate, workspace};
use crate::context::Context;
use crate::flags::VariableFlags;
use crate::installed;
use crate::variables::Variables;

pub fn with_root<T>(
    cx: &Context,
    flags: &VariableFlags,
    action: impl FnOnce(&Module, Evaluate<'_>) -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    let variables = Variables::collect(flags, cx.may_ask(true), cx)?;
    let workspace = workspace(cx)?;
    let loader = installed::loader(cx, &variables, &workspace);
    let (root, diagnostics) = loader.module(".");
    diagnostics.into_result(())?;
    let early = loader.early(&root);
    action(&root, &|expr| early.evaluate(&Expression::compile(expr)))
}
