//! `orogen plan`

use std::mem::ManuallyDrop;
use std::path::Path;

use orogen_lib::{Diagnostics, PlanRequest, RootsPlanRequest};

use super::{Exit, JsonForm, Outcome, Run};
use crate::context::Context;
use crate::flags::{AllFlags, OperationFlags, PlanningFlags, path, refuse_with_all};
use crate::invocation::own_command;
use crate::views::{RootsView, RunView, ViewFlags};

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
    all: AllFlags,
    /// Save the plan, for `orogen apply PATH`. The file can hold secrets.
    #[arg(long, value_name = "PATH")]
    out: Option<String>,
    /// Exit with 2 if there are changes, 0 if there are none, and 1 on an error.
    #[arg(long)]
    detailed_exitcode: bool,
    /// Write a `resource` block to this new file for each `import` block that lacks one.
    #[arg(long, value_name = "PATH")]
    generate_config_out: Option<String>,
    /// Write to this new file the `moved` blocks that keep renamed objects, and plan with them.
    #[arg(long, value_name = "PATH")]
    generate_moved_out: Option<String>,
}

impl Run for MakePlan {
    const JSON: Option<JsonForm> = Some(JsonForm::Stream);

    fn run(self, cx: &Context) -> Outcome {
        let has_changes = if self.all.is_on() { self.plan_all(cx)? } else { self.plan_one(cx)? };
        Ok(if self.detailed_exitcode && has_changes { HAS_CHANGES } else { Exit::SUCCESS })
    }
}

impl MakePlan {
    fn plan_all(&self, cx: &Context) -> Result<bool, Diagnostics> {
        let view = RootsView::new(cx, &self.view);
        refuse_with_all(&[
            ("-generate-config-out", self.generate_config_out.is_some()),
            ("-generate-moved-out", self.generate_moved_out.is_some()),
        ])?;
        let request =
            RootsPlanRequest { out: path(&self.out), ..self.planning.roots_request(cx.sources())? };
        let top = view.top(&self.operation)?;
        let _timings = top.keep_timings();
        let roots = self.all.choice.roots(&top, "plan")?;
        let plan = ManuallyDrop::new(roots.plan(&request)?);
        if plan.can_apply() && !cx.in_automation {
            self.suggest_next_step(cx, view.whole(), None);
        }
        Ok(plan.can_apply())
    }

    fn plan_one(&self, cx: &Context) -> Result<bool, Diagnostics> {
        let view = RunView::new(cx, &self.view);
        let request = PlanRequest {
            options: self.planning.options(cx.sources())?,
            max_destroy: self.planning.max_destroy,
            out: path(&self.out),
            generate_config_out: path(&self.generate_config_out),
            generate_moved_out: path(&self.generate_moved_out),
        };
        let root = view.root(&self.operation)?;
        let _timings = root.keep_timings();
        // Freeing a large plan takes long, and the process is about to end.
        let planned = ManuallyDrop::new(root.plan(&request)?);
        let has_changes = planned.plan.can_apply();
        if let Some(path) = request.generate_moved_out.as_deref().map(Path::display) {
            view.say(&match planned.generated_moves {
                0 => format!("\nNo move was found, so {path} was not written."),
                1 => format!("\nWrote 1 moved block to {path}. This plan was made with it."),
                count => {
                    format!("\nWrote {count} moved blocks to {path}. This plan was made with them.")
                }
            });
        }
        if has_changes && !cx.in_automation {
            let generated =
                self.generate_config_out.as_deref().filter(|_| planned.has_generated_config);
            self.suggest_next_step(cx, &view, generated);
        }
        Ok(has_changes)
    }

    fn suggest_next_step(&self, cx: &Context, view: &RunView, generated: Option<&str>) {
        let (style, all) = (cx.terminal.style, self.all.repeated());
        let mut text = String::new();
        if let Some(path) = generated {
            text += &format!(
                "Configuration for the imported objects is in {path}. Check it before you apply.\n\n"
            );
        }
        // Scripts cut a plan's text at the first words of these notes.
        let program = own_command();
        text += &match self.out.as_deref().filter(|path| !path.is_empty()) {
            Some(path) => format!(
                "Saved the plan to: {path}\n\nTo perform exactly these actions, run:\n    {program} apply {path:?}"
            ),
            None => format!(
                "Note: You didn't use the -out option, so \"{program} apply{all}\" will plan again, and may find other changes."
            ),
        };
        view.say(&format!("\n{}\n\n{}", style.rule(), style.wrap(&text)));
    }
}
