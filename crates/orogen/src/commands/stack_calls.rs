//! The calls of the library that the `stack` and `heat` commands share.

use std::sync::Arc;

use orogen_heat::{Changes, Inspection, Lowered, Record};
use orogen_lib::{Locking, Root, StackOutcome, StackRequest, Stacks};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::codes;
use crate::context::Context;
use crate::exit::{Exit, Outcome};
use crate::flags::{StackChangeFlags, UpdateFlags, VariableFlags, WaitFlags};
use crate::views::SheetFlags;
use crate::views::stack::{self as views, StackView};

/// The flags of a change that both clients spell alike.
#[derive(clap::Args)]
pub struct Change {
    #[command(flatten)]
    flags: StackChangeFlags,
    #[command(flatten)]
    wait: WaitFlags,
    /// The stack's name.
    stack: String,
    #[arg(hide = true)]
    stray_words: Vec<String>,
}

pub fn root(cx: &Context) -> Result<Root, Diagnostics> {
    cx.reserve_stdout();
    Ok(cx.root(&VariableFlags::default())?.with_observer(Arc::new(StackView(cx.clone()))))
}

/// Calls `action` with the stacks of the working folder.
pub fn with_stacks<T>(
    cx: &Context,
    flags: &WaitFlags,
    action: impl FnOnce(Stacks<'_>) -> Result<T, Diagnostics>,
) -> Result<T, Diagnostics> {
    action(root(cx)?.with_locking(Locking::Wait(flags.lock_timeout)).stacks(&cx.cloud_settings)?)
}

pub fn all(cx: &Context) -> Result<Vec<Record>, Diagnostics> {
    root(cx)?.stacks(&[])?.all()
}

pub fn find(cx: &Context, name: &str) -> Result<Record, Diagnostics> {
    root(cx)?.stacks(&[])?.find(name)
}

/// As [`find`], where `name` may be that of a nested stack. Beside the record is what starts its resources' paths.
pub fn find_nested(cx: &Context, name: &str) -> Result<(Record, String), Diagnostics> {
    root(cx)?.stacks(&[])?.find_nested(name)
}

pub fn inspect(cx: &Context, name: &str) -> Result<Inspection, Diagnostics> {
    root(cx)?.stacks(&[])?.inspect(name)
}

pub fn validate(cx: &Context, changes: &Changes) -> Result<Lowered, Diagnostics> {
    root(cx)?.validate_template(changes)
}

impl Change {
    /// Creates the stack or, given `update`, changes it, and has `show` print its record. A dry run prints
    /// the plan.
    pub fn make(
        self,
        cx: &Context,
        template: Option<String>,
        timeout_minutes: Option<u64>,
        update: Option<UpdateFlags>,
        sheet: &SheetFlags,
        show: impl FnOnce(Record) -> Outcome,
    ) -> Outcome {
        let is_update = update.is_some();
        let request = &self.flags.request(template, timeout_minutes, update.unwrap_or_default())?;
        refuse_stray_words(cx, &self.stray_words, request)?;
        let outcome = with_stacks(cx, &self.wait, |stacks| match is_update {
            true => stacks.update(&self.stack, request),
            false => stacks.create(&self.stack, request),
        });
        match outcome? {
            StackOutcome::Changed(record) => show(*record),
            StackOutcome::Planned(plan) if sheet.is_default() => {
                views::print_plan(cx, &plan);
                Ok(Exit::SUCCESS)
            }
            StackOutcome::Planned(plan) => views::preview(&plan).print(cx, sheet),
        }
    }
}

/// A stray word is most often the value in `-P NAME VALUE`, which validating explains best.
fn refuse_stray_words(
    cx: &Context,
    words: &[String],
    request: &StackRequest,
) -> Result<(), Diagnostics> {
    if words.is_empty() {
        return Ok(());
    }
    if request.changes.template.is_some() {
        validate(cx, &request.changes)?;
    }
    let count = words.len() + 1;
    let detail = format!("Give one stack's name, not {count}. A parameter is written NAME=VALUE.");
    Err(Diagnostic::error(codes::USAGE, detail).into())
}
