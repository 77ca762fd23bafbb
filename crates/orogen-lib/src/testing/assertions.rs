//! A run's `assert` blocks.

use std::rc::Rc;

use orogen_config::Condition;
use orogen_lang::{Context, ProviderFunction, ProviderFunctionRef, Scope, Traversal};
use orogen_syntax::{Diagnostic, Diagnostics, Summary};
use orogen_value::{Type, Value};

use super::TestStatus;
use super::variables::TestVariables;
use crate::codes;

/// `module` is the scope of the module under test.
pub fn check(
    asserts: &[Condition],
    module: &Context<'_>,
    variables: TestVariables<'_>,
) -> (TestStatus, Diagnostics) {
    let scope = AssertionScope { module: module.scope, variables };
    let context = Context::new(&scope, module.host, module.sources);
    let (mut status, mut diagnostics) = (TestStatus::Pass, Diagnostics::new());
    for assert in asserts {
        match diagnostics.ok(failure(assert, &context)) {
            Some(None) => {}
            Some(Some(failure)) => {
                diagnostics.push(failure);
                status = status.max(TestStatus::Fail);
            }
            None => status = TestStatus::Error,
        }
    }
    (status, diagnostics)
}

fn failure(assert: &Condition, context: &Context<'_>) -> Result<Option<Diagnostic>, Diagnostics> {
    let explain = |summary: Summary, detail: &str| {
        let mut diagnostic = Diagnostic::error(summary, detail).at(assert.condition.span());
        diagnostic.values = assert.condition.involved_values(context);
        diagnostic
    };
    let holds = assert.condition.evaluate(context)?;
    let message = assert.error_message.evaluate(context)?;
    if holds.is_unknown() {
        let detail = "This depends on values that are known only after apply. Use `command = apply`, or assert something else.";
        return Err(explain(codes::INVALID_CONDITION.titled("Unknown condition"), detail).into());
    }
    let Some(holds) = holds.convert(&Type::Bool).ok().and_then(|it| it.as_bool()) else {
        return Err(explain(
            codes::INVALID_CONDITION.titled("Invalid condition result"),
            "A condition must be true or false.",
        )
        .into());
    };
    let text = message.convert(&Type::String).unwrap_or(Value::NULL);
    let text = match text.as_str() {
        Some(_) if message.contains_marks() => {
            "The error message is not shown, because it holds a secret."
        }
        Some(text) => text.trim(),
        None => "The error message is not shown, because it is not a known string.",
    };
    Ok((!holds).then(|| explain(codes::ASSERTION_FAILED, text)))
}

/// The module's scope, with `run` and the test's own variables.
struct AssertionScope<'a> {
    module: &'a dyn Scope,
    variables: TestVariables<'a>,
}

impl Scope for AssertionScope<'_> {
    fn lookup(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        match (reference.root.as_str(), reference.attr(0)) {
            ("var", Some(name)) if !self.variables.is_declared(name) => {
                self.variables.lookup(reference)
            }
            ("run", _) => self.variables.lookup(reference),
            // In OpenTofu's tests, what a plan does not yet know of an output is null.
            ("output", _) => {
                self.module.lookup(reference).map(|(value, steps)| (value.unknown_as_null(), steps))
            }
            _ => self.module.lookup(reference),
        }
    }

    fn provider_function(
        &self,
        name: &ProviderFunctionRef,
    ) -> Result<Rc<dyn ProviderFunction>, Diagnostics> {
        self.module.provider_function(name)
    }
}
