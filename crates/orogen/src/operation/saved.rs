//! Taking up a saved plan.

use orogen_config::{Given, Module, RootVariables, Variable};
use orogen_engine::{Input, Inputs};
use orogen_state::plan::Plan;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Operation, Request};
use crate::codes;
use crate::project::Project;
use crate::store::{self, Encryption, Stores};
use crate::variables::Variables;

impl<'a> Request<'a> {
    /// Opens the configuration that the plan at `path` holds, and locks the state that it was made from.
    pub fn resume(self, path: &str) -> Result<(Operation<'a>, &'static Plan), Diagnostics> {
        let (cx, variables) = (self.cx, self.variables()?);
        let encryption = Encryption::load_with(cx, &variables)?;
        let saved = &*Box::leak(Box::new(encryption.read_plan(path)?));
        if saved.plan.errored {
            let detail = "Planning failed part way, so this plan can only be shown. Mend the errors and plan again.";
            return Err(Diagnostic::error(
                codes::INCOMPLETE_PLAN.titled("Cannot apply an incomplete plan"),
                detail,
            )
            .into());
        }
        let stores = Stores::for_plan(cx, saved, encryption)?;
        let project = Project::restore(cx, saved, &stores)?;
        let (inputs, diagnostics) =
            ephemeral_inputs(&saved.plan, &project.config.module, &variables);
        cx.check(diagnostics)?;
        let operation = self.lock(project, stores, inputs)?;
        store::check_fresh(saved, operation.store())?;
        Ok((operation, &saved.plan))
    }
}

/// A plan does not hold these, so they are given again. Any other variable may be given too, but only with the
/// value that was planned.
fn ephemeral_inputs(
    plan: &Plan,
    module: &Module,
    variables: &Variables<'_>,
) -> (Inputs, Diagnostics) {
    let mut diagnostics = variables.undeclared(module);
    let mut inputs = Inputs::new();
    for (name, variable) in &module.variables {
        if !variable.ephemeral && variables.raw(name).is_none() {
            continue;
        }
        match diagnostics.ok(variables.value(variable)) {
            Some(Some(Given { value, span })) if variable.ephemeral => {
                inputs.insert(name.clone(), Input { value, span });
            }
            Some(Some(given)) => diagnostics.extend(check_as_planned(plan, variable, given).err()),
            Some(None) => diagnostics.extend(variable.finalize(None, None).err()),
            None => {}
        }
    }
    (inputs, diagnostics)
}

fn check_as_planned(plan: &Plan, variable: &Variable, given: Given) -> Result<(), Diagnostic> {
    let name = &variable.name;
    let planned = variable.finalize(plan.variables.get(name).cloned(), None)?;
    if variable.finalize(Some(given.value), given.span)? == planned {
        return Ok(());
    }
    let detail = format!(
        "var.{name} is given another value than the plan was made with. Leave it unset, or plan again."
    );
    Err(Diagnostic::error(codes::PLAN_VARIABLE_DIFFERS, detail))
}
