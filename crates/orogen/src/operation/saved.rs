//! Taking up a saved plan.

use orogen_config::{Given, RootVariables, Variable};
use orogen_engine::{Input, Inputs};
use orogen_state::plan::Plan;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{Operation, Request};
use crate::project::{Project, Toolkit};
use crate::store::{self, Encryption, Stores};
use crate::variables::Variables;

impl<'a> Request<'a> {
    /// Opens the configuration that the plan at `path` holds, and locks the state that it was made from.
    pub fn resume(self, path: &str) -> Result<(Operation<'a>, &'static Plan), Diagnostics> {
        let cx = self.cx;
        let encryption = Encryption::load(cx, &self.flags.variables)?;
        let saved = &*Box::leak(Box::new(encryption.read_plan(path)?));
        if saved.plan.errored {
            let detail = "Planning failed part way, so this plan can only be shown. Mend the errors and plan again.";
            return Err(Diagnostic::error("Cannot apply an incomplete plan", detail).into());
        }
        let stores = Stores::for_plan(cx, saved, encryption)?;
        let toolkit = Toolkit::start(cx, stores.remote_states())?;
        toolkit
            .installed
            .check_unchanged(cx, saved.snapshot.lock_file.as_deref())?;
        let variables = PlannedVariables {
            plan: &saved.plan,
            given: self.variables()?,
        };
        let project = Project::restore(toolkit, &saved.snapshot, &variables)?;
        let inputs = variables.ephemeral_inputs(&project)?;
        let operation = self.lock(project, stores, inputs)?;
        store::check_fresh(saved, operation.store())?;
        Ok((operation, &saved.plan))
    }
}

/// A plan's own values, and those given now for the ephemeral variables that it does not hold.
struct PlannedVariables<'a> {
    plan: &'a Plan,
    given: Variables<'a>,
}

impl PlannedVariables<'_> {
    /// Any other variable may be given too, but only with the value that was planned.
    fn ephemeral_inputs(&self, project: &Project<'_>) -> Result<Inputs, Diagnostics> {
        let module = &project.config.module;
        let mut diagnostics = self.given.undeclared(module);
        let mut inputs = Inputs::new();
        for (name, variable) in &module.variables {
            if variable.ephemeral {
                match diagnostics.ok(self.given.value(variable)) {
                    Some(Some(Given { value, span })) => {
                        drop(inputs.insert(name.clone(), Input { value, span }))
                    }
                    Some(None) => diagnostics.extend(variable.finalize(None, None).err()),
                    None => {}
                }
            } else if self.given.raw(name).is_some()
                && let Some(Some(given)) = diagnostics.ok(self.given.value(variable))
                && let Some(value) =
                    diagnostics.ok(variable.finalize(Some(given.value), given.span))
                && let Some(planned) = self.plan.variables.get(name)
                && variable
                    .finalize(Some(planned.clone()), None)
                    .is_ok_and(|planned| planned != value)
            {
                let detail = format!(
                    "var.{name} is given another value than the plan was made with. Leave it unset, or plan again."
                );
                diagnostics.push(Diagnostic::error(
                    "Variable differs from the saved plan",
                    detail,
                ));
            }
        }
        project.toolkit.cx.check(diagnostics).map(|()| inputs)
    }
}

impl RootVariables for PlannedVariables<'_> {
    fn value(&self, variable: &Variable) -> Result<Option<Given>, Diagnostics> {
        match self.plan.variables.get(&variable.name) {
            Some(value) => Ok(Some(Given {
                value: value.clone(),
                span: None,
            })),
            None => self.given.value(variable),
        }
    }
}
