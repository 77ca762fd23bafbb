//! `orogen apply` and `orogen destroy`

use orogen_addr::InstanceAddr;
use orogen_backend::DEFAULT_WORKSPACE;
use orogen_engine::{Engine, PlanOptions};
use orogen_state::State;
use orogen_state::plan::{Plan, PlanMode};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{OperationFlags, PlanningFlags, ReviewFlags};
use crate::operation::{Operation, Request, View, ViewFlags};

/// Create, change and destroy real objects to match the configuration.
///
/// Makes a plan, shows it, and asks before carrying it out. Given a saved plan, carries that out at once.
#[derive(clap::Args)]
pub struct Apply {
    #[command(flatten)]
    flags: ApplyFlags,
    /// A file from `orogen plan -out`. Flags that shape a plan then have no effect.
    plan: Option<String>,
}

/// Destroy every object in the state.
///
/// The same as `orogen apply -destroy`.
#[derive(clap::Args)]
#[command(mut_arg("destroy", |flag| flag.hide(true)), mut_arg("refresh_only", |flag| flag.hide(true)))]
#[command(mut_arg("replace", |flag| flag.hide(true)))]
pub struct Destroy {
    #[command(flatten)]
    flags: ApplyFlags,
}

#[derive(clap::Args)]
struct ApplyFlags {
    #[command(flatten)]
    planning: PlanningFlags,
    #[command(flatten)]
    operation: OperationFlags,
    #[command(flatten)]
    view: ViewFlags,
    #[command(flatten)]
    review: ReviewFlags,
    /// Do not ask before making changes.
    #[arg(long)]
    auto_approve: bool,
}

impl Run for Apply {
    fn run(self, cx: &Context) -> Outcome {
        self.flags.apply(cx, self.plan.as_deref(), PlanMode::Normal)
    }
}

impl Run for Destroy {
    fn run(mut self, cx: &Context) -> Outcome {
        if std::mem::replace(&mut self.flags.planning.destroy, true) {
            return Err(Diagnostic::error(
                codes::CONFLICTING_OPTIONS.titled("Incompatible flags"),
                "`orogen destroy` takes no -destroy.",
            )
            .into());
        }
        self.flags.apply(cx, None, PlanMode::Destroy)
    }
}

impl ApplyFlags {
    /// The summary is worded for `command`, whatever the plan's mode: scripts look for its words.
    fn apply(&self, cx: &Context, saved: Option<&str>, command: PlanMode) -> Outcome {
        let view = &View::new(cx, &self.view);
        let options = self.planning.options(cx)?;
        let request = Request { cx, view, flags: &self.operation, purpose: "OperationTypeApply" };
        let state = if let Some(path) = saved {
            if options.converge.is_some() {
                let detail = "A saved plan is one round, and no one has approved the next. Apply it without -converge, then plan again.";
                return Err(Diagnostic::error(
                    codes::CONFLICTING_OPTIONS.titled("Incompatible flags"),
                    detail,
                )
                .into());
            }
            let (operation, plan) = request.resume(path)?;
            self.review.admit(plan)?;
            view.saved_plan(plan);
            let state = operation.apply(&operation.engine()?, plan)?;
            cx.report(left_undone(&plan.owed_replacements, !plan.deferred.is_empty()));
            state
        } else {
            if view.is_json() && !self.auto_approve {
                let detail = "With -json no question can be asked. Add -auto-approve, or apply a saved plan.";
                return Err(Diagnostic::error(codes::APPROVAL_REQUIRED, detail).into());
            }
            let operation = request.open(".", options.mode == PlanMode::Destroy)?;
            match self.rounds(cx, view, &operation, options)? {
                Some(state) => state,
                None => return Ok(Exit::FAILURE),
            }
        };
        view.summary(command);
        if command != PlanMode::Destroy {
            view.outputs(state);
        }
        Ok(Exit::SUCCESS)
    }

    /// Plans and applies until nothing is deferred. Gives no state if a plan was turned down.
    fn rounds(
        &self,
        cx: &Context,
        view: &View<'_>,
        operation: &Operation<'_>,
        mut options: PlanOptions,
    ) -> Result<Option<&'static State>, Diagnostics> {
        let engine = operation.validated_engine()?;
        let mut earlier: Option<&State> = None;
        for number in 2.. {
            let state = earlier.unwrap_or(operation.state());
            let round = self.round(cx, view, operation, &engine, state, &options);
            if earlier.is_some() && !matches!(round, Ok(Some(_))) {
                cx.report(left_undone(&options.replace, true));
            }
            let Some((plan, state)) = round? else { break };
            let Some(next) = options.next_round(plan) else { return Ok(Some(state)) };
            view.next_round(number);
            (options, earlier) = (next, Some(state));
        }
        Ok(None)
    }

    fn round(
        &self,
        cx: &Context,
        view: &View<'_>,
        operation: &Operation<'_>,
        engine: &Engine<'_>,
        state: &State,
        options: &PlanOptions,
    ) -> Result<Option<(&'static Plan, &'static State)>, Diagnostics> {
        let (plan, mut diagnostics) = operation.plan_from(state, engine, options)?;
        diagnostics.ok(self.review.admit(plan));
        operation.show(engine, plan);
        if plan.can_apply() && !self.auto_approve {
            view.conclude(diagnostics)?;
            if !approved(cx, plan.mode, &operation.stores.workspace)? {
                let is_destroy = plan.mode == PlanMode::Destroy;
                view.say(if is_destroy { "Destroy cancelled." } else { "Apply cancelled." });
                return Ok(None);
            }
        } else {
            cx.check(diagnostics)?;
        }
        cx.terminal.flush();
        Ok(Some((plan, operation.apply(engine, plan)?)))
    }
}

/// No later plan can see a trigger that has fired, so the user must be told what it asked for.
fn left_undone(replacements: &[InstanceAddr], is_incomplete: bool) -> Diagnostics {
    let mut detail = String::from(
        "What was applied is stored, and deferred changes remain. Run `orogen apply -converge` to go on.",
    );
    if !replacements.is_empty() {
        detail += " Replacements were asked for; for each that has not been made, add its flag:\n";
        detail.extend(replacements.iter().map(|addr| format!("\n  -replace='{addr}'")));
    }
    is_incomplete.then(|| Diagnostic::warning(codes::NOT_CONVERGED, detail)).into_iter().collect()
}

fn approved(cx: &Context, mode: PlanMode, workspace: &str) -> Result<bool, Diagnostic> {
    // Wrappers wait for these questions, word for word.
    let (question, effect) = match mode {
        PlanMode::Normal => {
            ("Do you want to perform these actions", "The changes above will be made.")
        }
        PlanMode::Destroy => (
            "Do you really want to destroy all resources",
            "The objects above will be destroyed for good.",
        ),
        PlanMode::RefreshOnly => (
            "Do you want to update the state",
            "The state will record the changes above. No real object is touched.",
        ),
    };
    let place = if workspace == DEFAULT_WORKSPACE {
        String::new()
    } else {
        format!(" in workspace {workspace:?}")
    };
    cx.terminal.confirm(
        &format!("\n{question}{place}?"),
        &format!("{effect}\nOnly 'yes' will be accepted to approve."),
    )
}
