//! One `run` block: validate, plan, perhaps apply, and assert.

use orogen_config::{Run, RunCommand};
use orogen_engine::{Basis, Engine, PlanOptions, is_failed_condition};
use orogen_state::plan::PlanMode;
use orogen_state::{OutputState, State};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::{Marks, Value};

use super::stage::Stage;
use super::variables::TestVariables;
use super::{Session, Status, assertions, expectations};
use crate::codes;

pub struct Verdict {
    pub status: Status,
    pub diagnostics: Diagnostics,
    /// For `-verbose`: the plan or the state, as the report shows it.
    pub details: Option<String>,
    /// Whether anything was applied, even if that failed.
    applied: bool,
}

impl Verdict {
    pub fn new(status: Status) -> Self {
        Self { status, diagnostics: Diagnostics::new(), details: None, applied: false }
    }

    /// Takes in `diagnostics`, and ends the run if they hold an error.
    fn absorb(&mut self, diagnostics: Diagnostics) -> Option<()> {
        let goes_on = !diagnostics.has_errors();
        self.diagnostics.extend(diagnostics);
        goes_on.then_some(())
    }
}

impl<'a> Session<'a> {
    pub(super) fn run(&mut self, run: &'a Run) -> Verdict {
        let mut verdict = Verdict::new(Status::Error);
        let Some(stage) = verdict.diagnostics.ok(self.stage(run)) else {
            return verdict;
        };
        if let Some(status) = self.perform(&stage, &mut verdict) {
            verdict.status = status;
        }
        if verdict.applied {
            self.outputs.insert(run.name.clone(), outputs(&self.ledger.state(stage.state_key())));
            self.applied.retain(|earlier| earlier.state_key() != stage.state_key());
            self.applied.push(stage);
        }
        verdict
    }

    fn stage(&self, run: &'a Run) -> Result<Stage<'a>, Diagnostics> {
        let base = self.suite.run_modules.get(&run.span).unwrap_or(self.suite.config);
        let inputs = TestVariables::new(self, run, &base.module).inputs()?;
        Stage::new(self.file, run, base, inputs, Value::object(self.outputs.clone()))
    }

    /// Nothing if an error kept the run from reaching its assertions.
    fn perform(&self, stage: &Stage<'_>, verdict: &mut Verdict) -> Option<Status> {
        let (run, toolkit, report) = (stage.run, self.suite.toolkit, &self.suite.report);
        let state = self.ledger.state(stage.state_key());
        let engine =
            verdict.diagnostics.ok(stage.engine(toolkit, &state, self.interrupt.clone()))?;
        verdict.absorb(toolkit.validate(&stage.config, &engine))?;
        let (plan, mut diagnostics) = engine.plan(&state, &stage.inputs, &plan_options(run));

        if run.command == RunCommand::Plan {
            verdict.absorb(expectations::settle(&run.expect_failures, diagnostics))?;
            // An expected failure can come before there is any plan.
            let basis = plan.as_ref().map_or(Basis::State(&state), Basis::Plan);
            verdict.details = plan
                .as_ref()
                .and_then(|plan| report.plan_details(plan, &stage.config, engine.schemas()));
            return self.assert(stage, &engine, basis, verdict);
        }

        if diagnostics.errors().any(|error| expectations::is_expected(&run.expect_failures, error))
        {
            let detail = "The expected failure came while planning, so nothing could be applied. Add `command = plan`.";
            diagnostics
                .push(Diagnostic::warning(codes::EARLY_EXPECTED_FAILURE, detail).at(run.span));
        }
        // `check` blocks are judged after the apply.
        diagnostics.retain(|diagnostic| diagnostic.is_error() || !is_failed_condition(diagnostic));
        verdict.absorb(diagnostics)?;
        let (state, diagnostics) = stage.apply(&engine, &plan?, self.ledger);
        verdict.applied = true;
        verdict.absorb(expectations::settle(&run.expect_failures, diagnostics))?;
        verdict.details = report.state_details(&state, engine.schemas());
        self.assert(stage, &engine, Basis::State(&state), verdict)
    }

    fn assert(
        &self,
        stage: &Stage<'_>,
        engine: &Engine<'_>,
        basis: Basis<'_>,
        verdict: &mut Verdict,
    ) -> Option<Status> {
        if stage.run.asserts.is_empty() {
            return Some(Status::Pass);
        }
        let variables = TestVariables::new(self, stage.run, &stage.config.module);
        let (checked, faults) = engine.evaluate(basis, &stage.inputs, |module| {
            assertions::check(&stage.run.asserts, module, variables)
        });
        // The plan has reported the module's own faults; here they matter only as the cause of an error.
        let (status, diagnostics) = checked.unwrap_or((Status::Error, Diagnostics::new()));
        verdict
            .diagnostics
            .extend(faults.into_iter().filter(|_| status == Status::Error).chain(diagnostics));
        Some(status)
    }
}

fn plan_options(run: &Run) -> PlanOptions {
    PlanOptions {
        mode: if run.options.refresh_only { PlanMode::RefreshOnly } else { PlanMode::Normal },
        skip_refresh: !run.options.refresh,
        targets: run.options.targets.clone(),
        replace: run.options.replace.clone(),
        ..PlanOptions::default()
    }
}

fn outputs(state: &State) -> Value {
    let marks = |output: &OutputState| {
        if output.sensitive { Marks::SENSITIVE } else { Marks::NONE }
    };
    Value::object(
        state
            .outputs
            .iter()
            .map(|(name, output)| (name.clone(), output.value.clone().with_marks(marks(output)))),
    )
}
