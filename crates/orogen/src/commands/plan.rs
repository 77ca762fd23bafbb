//! `orogen plan`

use std::mem::ManuallyDrop;

use orogen_lib::PlanRequest;

use super::{Exit, Outcome, Run};
use crate::context::Context;
use crate::flags::{OperationFlags, PlanningFlags, path};
use crate::views::{RunView, ViewFlags};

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
        let view = RunView::new(cx, &self.view);
        let request = PlanRequest {
            options: self.planning.options(cx.sources())?,
            max_destroy: self.planning.max_destroy,
            out: path(&self.out),
            generate_config_out: path(&self.generate_config_out),
        };
        // Freeing a large plan takes long, and the process is about to end.
        let planned = ManuallyDrop::new(view.root(&self.operation)?.plan(&request)?);
        let has_changes = planned.plan.can_apply();
        if has_changes && !cx.in_automation {
            let out = self.out.as_deref().filter(|path| !path.is_empty());
            let generated =
                self.generate_config_out.as_deref().filter(|_| planned.has_generated_config);
            suggest_next_step(cx, &view, out, generated);
        }
        Ok(if self.detailed_exitcode && has_changes { HAS_CHANGES } else { Exit::SUCCESS })
    }
}

fn suggest_next_step(cx: &Context, view: &RunView, out: Option<&str>, generated: Option<&str>) {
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
