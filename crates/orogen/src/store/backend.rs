//! The `backend` block, and whether it is the one that `init` set up.

use orogen_backend::{Kind, Settings};
use orogen_config::Module;
use orogen_syntax::{Body, Diagnostic, Diagnostics, Schema, Span};

use super::root::blame_block;
use super::{Evaluate, record};
use crate::context::Context;

/// The settings of the root module's `backend` block, if it has one.
pub fn declared(root: &Module, evaluate: Evaluate<'_>) -> Result<Option<Settings>, Diagnostics> {
    let Some(block) = &root.backend else {
        return Ok(None);
    };
    let kind = Kind::named(&block.type_name).map_err(|error| error.at(block.type_span))?;
    let mut settings = Settings::new(kind);
    set_from_body(&mut settings, &block.body, Some(block.span), evaluate)?;
    Ok(Some(settings))
}

/// `header` is where a fault of the whole body is shown.
pub fn set_from_body(
    settings: &mut Settings,
    body: &Body,
    header: Option<Span>,
    evaluate: Evaluate<'_>,
) -> Result<(), Diagnostics> {
    let mut diagnostics = Diagnostics::new();
    let names: Vec<_> = settings.names().collect();
    let schema = Schema { optional: &names, ..Schema::EMPTY };
    for attribute in body.content(&schema, &mut diagnostics).attributes {
        let name = &attribute.name.text;
        let value = evaluate(&attribute.expr).map_err(|mut errors| {
            blame_block(&mut errors, &attribute.expr, header);
            errors
        });
        let Some(value) = diagnostics.ok(value) else {
            continue;
        };
        if value.contains_marks() {
            let detail = format!(
                "The setting {name:?} has a sensitive or ephemeral value, but backend settings are \
                 kept in the clear, in the data folder and in saved plans. Use a plain value."
            );
            diagnostics.push(Diagnostic::error("Secret in a backend setting", detail).at(header));
        } else if let Err(error) = settings.set(name, &value) {
            diagnostics.push(error.at(attribute.expr.span));
        }
    }
    diagnostics.into_result(())
}

/// The settings to use, which are those that `init` recorded for as long as the block is unchanged.
pub fn initialized(
    cx: &Context,
    root: &Module,
    evaluate: Evaluate<'_>,
) -> Result<Settings, Diagnostics> {
    let (reason, flags) = match (declared(root, evaluate)?, record::read(cx)?) {
        (None, None) => return Ok(Settings::implicit()),
        (Some(block), Some(record))
            if record.block_hash == u64::from(block.hash()) || record.settings == block =>
        {
            return Ok(record.settings);
        }
        (Some(_), None) => ("The `backend` block has not been set up in this folder", ""),
        (Some(_), Some(_)) => ("The `backend` block has changed since `init`", CHOICE),
        (None, Some(_)) => ("The `backend` block has been removed since `init`", CHOICE),
    };
    let detail = format!("{reason}. Run `orogen init`{flags}.");
    Err(Diagnostic::error("Backend initialization required", detail).into())
}

/// Follows the words "Run `orogen init`".
pub const CHOICE: &str = " with -migrate-state to copy the state to its new place, or with \
                          -reconfigure to use that place as it is";
