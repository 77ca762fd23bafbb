//! `orogen plan`

use std::io::Write;
use std::path::Path;

use orogen_state::plan::{Importing, Plan, PlanMode};
use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{OperationFlags, PlanningFlags, ReviewFlags};
use crate::operation::{Request, View, ViewFlags};

const HAS_CHANGES: Exit = Exit(2);

/// Show what it would take to make the real objects match the configuration.
///
/// Nothing is changed, not even the state.
#[derive(clap::Args)]
pub struct MakePlan {
    #[command(flatten)]
    planning: PlanningFlags,
    #[command(flatten)]
    operation: OperationFlags,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    review: ReviewFlags,
    /// Save the plan, for `orogen apply PATH`. The file can hold secrets.
    #[arg(long, value_name = "PATH")]
    out: Option<String>,
    /// Exit with 2 if there are changes, 0 if there are none, and 1 on an error.
    #[arg(long)]
    detailed_exitcode: bool,
    /// Write a `resource` block to this new file for each `import` block that lacks one.
    #[arg(long, value_name = "PATH")]
    generate_config_out: Option<String>,
}

impl Run for MakePlan {
    fn run(self, cx: &Context) -> Outcome {
        let view = &View::new(cx, &self.view);
        let out = self.out.as_deref().filter(|path| !path.is_empty());
        let generated = self.generate_config_out.as_deref().filter(|path| !path.is_empty());
        let mut options = self.planning.options(cx)?;
        if let Some(path) = generated {
            if Path::new(path).exists() {
                let detail = format!(
                    "{path} exists, and is never overwritten. Remove it, or name another file."
                );
                return Err(Diagnostic::error(
                    codes::FILE_ERROR.titled("Cannot write the generated configuration"),
                    detail,
                )
                .into());
            }
            options.generate_config = true;
        }
        let request = Request { cx, view, flags: &self.operation, purpose: "OperationTypePlan" };
        let operation = request.open(".", options.mode == PlanMode::Destroy)?;
        let engine = operation.validated_engine()?;
        let (plan, mut diagnostics) = operation.plan(&engine, &options)?;
        let is_allowed = diagnostics.ok(self.review.admit(plan)).is_some();
        if let Some(path) = out.filter(|_| is_allowed) {
            let snapshot = operation.project.snapshot.clone();
            diagnostics.ok(operation.stores.write_plan(path, plan, snapshot, operation.store()));
        }
        let generated =
            generated.filter(|path| diagnostics.ok(write_generated(path, plan)) == Some(true));
        operation.show(&engine, plan);
        view.conclude(diagnostics)?;
        if plan.can_apply() && !cx.in_automation {
            suggest_next_step(cx, view, out, generated);
        }
        Ok(if self.detailed_exitcode && plan.can_apply() { HAS_CHANGES } else { Exit::SUCCESS })
    }
}

/// Whether there was anything to write.
fn write_generated(path: &str, plan: &Plan) -> Result<bool, Diagnostic> {
    let mut blocks = String::new();
    for change in &plan.changes {
        if let Some(block) = &change.generated_config {
            let origin = match &change.importing {
                Some(Importing::Id(id)) => format!(" from {id:?}"),
                _ => String::new(),
            };
            blocks += &format!("\n# __generated__ by orogen{origin}\n{}\n", block.trim_end());
        }
    }
    if blocks.is_empty() {
        return Ok(false);
    }
    let text = format!(
        "# __generated__ by orogen\n# Check each block, then move it to where it belongs.\n{blocks}"
    );
    let written = orogen_platform::private::create_new(path.as_ref())
        .and_then(|mut file| file.write_all(text.as_bytes()));
    written.map(|()| true).map_err(|error| {
        Diagnostic::error(
            codes::FILE_ERROR.titled("Cannot write the generated configuration"),
            format!("{path}: {error}."),
        )
    })
}

fn suggest_next_step(cx: &Context, view: &View<'_>, out: Option<&str>, generated: Option<&str>) {
    let style = cx.terminal.style;
    let mut text = String::new();
    if let Some(path) = generated {
        text += &format!(
            "Configuration for the imported objects is in {path}. Check it before you apply.\n\n"
        );
    }
    text += &match out {
        Some(path) => format!("Saved the plan to: {path}\n\nTo apply exactly this plan, run:\n    orogen apply {path:?}"),
        None => "This plan was not saved with -out, so \"orogen apply\" will plan again, and may find other changes.".into(),
    };
    view.say(&format!("\n{}\n\n{}", style.rule(), style.wrap(&text)));
}
