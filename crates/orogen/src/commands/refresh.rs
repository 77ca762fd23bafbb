//! `orogen refresh`

use orogen_syntax::Diagnostic;

use super::{Exit, Outcome, Run};
use crate::codes;
use crate::context::Context;
use crate::flags::{OperationFlags, TargetFlags};
use crate::operation::{Request, View, ViewFlags};

/// Bring the state up to date with the real objects.
///
/// No real object is changed. To see the differences first, use `orogen apply -refresh-only`.
#[derive(clap::Args)]
pub struct Refresh {
    #[command(flatten)]
    targets: TargetFlags,
    #[command(flatten)]
    operation: OperationFlags,
    #[command(flatten)]
    view: ViewFlags,
}

impl Run for Refresh {
    fn run(self, cx: &Context) -> Outcome {
        let view = &View::new(cx, &self.view);
        let options = self.targets.options(cx)?;
        let request = Request { cx, view, flags: &self.operation, purpose: "OperationTypeRefresh" };
        let operation = request.open(".", true)?;
        if operation.state().resources.is_empty() {
            cx.check(Diagnostic::warning(
                codes::NO_STATE.titled("Empty state"),
                "The state has no objects to refresh.",
            ))?;
        }
        let engine = operation.validated_engine()?;
        // As in the references, outputs get the values that a normal plan gives them.
        let (plan, diagnostics) = operation.plan(&engine, &options)?;
        view.conclude(diagnostics)?;
        operation.store().save(&plan.prior_state)?;
        view.outputs(&plan.prior_state);
        Ok(Exit::SUCCESS)
    }
}
