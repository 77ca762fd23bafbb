//! The plans and applies that follow from one lowering of a stack.
//!
//! Most runs make one pass, with one plan. A decision that waits for a resource takes a pass more, and a group
//! that changes in batches takes a plan for each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use orogen_addr::Target;
use orogen_engine::codes::{INCOMPLETE_APPLY, OBJECTS_IN_USE, TARGETING};
use orogen_engine::{Inputs, PlanOptions, spare_unless};
use orogen_heat::{Ledger, Lowered, Providers, Stage};
use orogen_provider::Provisioners;
use orogen_state::plan::Plan;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::keeper::StackKeeper;
use super::progress::Progress;
use super::run::{Course, Goal, Outlet, StackRun, Verb};
use super::{StackOutcome, StackPlan};
use crate::runner::Runner;
use crate::{Refresh, Timing, codes};

struct Pass<'p, 'r> {
    run: &'p mut StackRun<'r>,
    goal: &'p Goal,
    course: &'p mut Course,
    lowered: &'p Lowered,
    ledger: &'p Ledger,
    providers: &'p Providers,
    progress: &'p Progress<'p>,
    runner: Runner<'p>,
}

impl StackRun<'_> {
    /// Returns `None` if it has found out more, so that the stack must be lowered again.
    pub(super) fn pass(
        &mut self,
        goal: &Goal,
        lowered: Lowered,
        course: &mut Course,
    ) -> Result<Option<StackOutcome>, Diagnostics> {
        let (root, lowered, ledger) = (self.root, Arc::new(lowered), Ledger::new(&self.state));
        let providers = self.providers(lowered.clone(), ledger.clone(), goal, course.deadline)?;
        // A stack that is taken apart keeps its definition, for an update to start from.
        if !lowered.is_removal() {
            self.record.define(&lowered);
        }
        let progress =
            Progress::new(root, &self.record, !matches!(self.outlet, Outlet::Adoption(_)));
        let (provisioners, inputs) = (Provisioners::default(), Inputs::new());
        let (name, user_data) = (self.record.name.clone(), self.user_data.clone());
        let mut setup =
            root.setup(&lowered.config, &providers, &provisioners, &*user_data, &progress, &name);
        setup.parallelism = setup.parallelism.widened(providers.waits());
        let runner = Runner::new(setup, &inputs, &self.state)?;
        let (lowered, ledger, providers, progress) = (&*lowered, &*ledger, &providers, &progress);
        let pass = Pass { run: self, goal, course, lowered, ledger, providers, progress, runner };
        if lowered.is_partial() { pass.find_out() } else { pass.finish() }
    }
}

/// The targets of a stack's plans are not the user's, and neither are the warnings of them.
fn without_targeting(mut diagnostics: Diagnostics) -> Diagnostics {
    diagnostics.retain(|it| {
        ![INCOMPLETE_APPLY, OBJECTS_IN_USE, TARGETING].into_iter().any(|code| it.is(code))
    });
    diagnostics
}

impl Pass<'_, '_> {
    fn is_dry_run(&self) -> bool {
        matches!(self.run.outlet, Outlet::DryRun)
    }

    /// Finds out what the stack's decisions wait for: from a plan if that knows, and otherwise by applying it.
    fn find_out(mut self) -> Result<Option<StackOutcome>, Diagnostics> {
        let stage = self.providers.next_round(self.goal.scope.as_deref());
        let plan = self.plan_stage(&stage, Refresh::All)?;
        if self.providers.learn_from_plan(&plan, &mut self.course.facts) {
            return Ok(None);
        }
        if self.is_dry_run() {
            let (stage, warning) = self.providers.known_part();
            let plan = self.plan_stage(&stage, Refresh::All)?;
            self.review(&plan)?;
            self.run.root.check(warning)?;
            return Ok(Some(self.shown(&plan)));
        }
        self.review(&plan)?;
        let mut plan = self.apply_batches(plan, &stage.targets)?;
        spare_unless(&mut plan, "the rest of the stack", |_| false);
        self.apply(&plan, false)?;
        if self.providers.learn_from_state(&plan, &self.run.state, &mut self.course.facts) {
            return Ok(None);
        }
        let detail =
            "The resources that decide which others exist have been applied, and gave no value.";
        Err(Diagnostic::error(orogen_heat::codes::VALUE_NOT_KNOWN_IN_TIME, detail).into())
    }

    /// Plans all that the goal asks for, and applies it.
    fn finish(mut self) -> Result<Option<StackOutcome>, Diagnostics> {
        let StackRun { record, state, .. } = &*self.run;
        let scope = self.goal.scope.as_deref();
        let targets = scope
            .map(|path| self.providers.targets_within(record, state, path))
            .unwrap_or_default();
        let refresh = if self.lowered.is_removal() { Refresh::None } else { Refresh::All };
        let plan = self.plan(&targets, refresh)?;
        if !self.is_dry_run() && self.providers.add_spares(&plan, &mut self.course.facts) {
            return Ok(None);
        }
        self.review(&plan)?;
        if self.is_dry_run() {
            return Ok(Some(self.shown(&plan)));
        }
        let last = self.apply_batches(plan, &targets)?;
        self.apply(&last, !self.course.facts.has_spares())?;
        let is_done = !self.course.facts.drop_spares();
        Ok(is_done.then(|| StackOutcome::Changed(Box::new(self.run.record.clone()))))
    }

    /// Applies all of each group's batches but the last, and gives the plan of what is left.
    fn apply_batches(&mut self, plan: Plan, targets: &[Target]) -> Result<Plan, Diagnostics> {
        self.providers.begin(&plan, &mut self.run.record);
        let mut stages = self.providers.batches(&plan).peekable();
        if stages.peek().is_none() || matches!(self.run.outlet, Outlet::Adoption(_)) {
            return Ok(plan);
        }
        self.run.state = plan.prior_state;
        for stage in stages {
            let plan = self.plan_stage(&stage, Refresh::None)?;
            self.apply(&plan, false)?;
            self.pause(stage.pause)?;
        }
        self.plan(targets, Refresh::None)
    }

    fn plan(&mut self, targets: &[Target], refresh: Refresh) -> Result<Plan, Diagnostics> {
        let targeted = orogen_addr::TargetSet::from_iter(targets);
        let is_planned = |addr: &&orogen_addr::InstanceAddr| {
            self.lowered.declares(addr) && (targets.is_empty() || targeted.touches(&addr.config()))
        };
        let replace = self.course.replacements.iter().filter(is_planned).cloned().collect();
        let options =
            PlanOptions { refresh, targets: targets.to_vec(), replace, ..PlanOptions::default() };
        let explain = |it| self.providers.explain(without_targeting(it));
        let (plan, diagnostics) = self.runner.plan(&self.run.state, &options).map_err(explain)?;
        self.report(explain(diagnostics))?;
        Ok(plan)
    }

    fn plan_stage(&mut self, stage: &Stage, refresh: Refresh) -> Result<Plan, Diagnostics> {
        let mut plan = self.plan(&stage.targets, refresh)?;
        spare_unless(&mut plan, "the rest of the stack", |change| stage.is_due(change));
        Ok(plan)
    }

    /// Refuses a plan that goes beyond what is allowed, and warns of what it erases or leaves.
    fn review(&mut self, plan: &Plan) -> Result<(), Diagnostics> {
        match &self.goal.scope {
            Some(path) => self.providers.check_scope(plan, path)?,
            None if self.goal.verb == Verb::Update => self.providers.check_restrictions(plan)?,
            None => {}
        }
        self.report(self.providers.review(plan))
    }

    fn report(&mut self, diagnostics: Diagnostics) -> Result<(), Diagnostics> {
        let timing = if self.is_dry_run() { Timing::WithResult } else { Timing::Now };
        let news = self.run.news(diagnostics);
        self.run.root.check_with(news, timing)
    }

    fn shown(&self, plan: &Plan) -> StackOutcome {
        StackOutcome::Planned(Box::new(StackPlan {
            plan: self.providers.for_display(plan),
            schemas: self.runner.engine.schemas().clone(),
            changes: self.providers.changes(plan),
            record: self.run.record.clone(),
            is_whole: !self.lowered.is_partial(),
        }))
    }

    fn apply(&mut self, plan: &Plan, is_last: bool) -> Result<(), Diagnostics> {
        let Self { goal, ledger, providers, progress, .. } = *self;
        let (store, is_first) = (self.run.store().cloned(), !self.course.is_under_way);
        let (record, store) = (&mut self.run.record, store.as_ref());
        let mut keeper =
            StackKeeper { goal, record, store, ledger, providers, progress, is_first, is_last };
        let (state, diagnostics) = self.runner.apply(plan, &mut keeper)?;
        (self.run.state, self.run.has_begun) = (state, true);
        self.course.is_under_way = !is_last && !diagnostics.has_errors();
        plan.changes.iter().for_each(|change| _ = self.course.replacements.remove(&change.addr));
        let news = self.run.news(without_targeting(diagnostics));
        self.run.root.check(news)
    }

    fn pause(&self, length: Duration) -> Result<(), Diagnostic> {
        let start = Instant::now();
        while let Some(left) = length.checked_sub(start.elapsed()).filter(|it| !it.is_zero()) {
            if self.run.root.session.is_interrupted() {
                return Err(Diagnostic::error(
                    codes::INTERRUPTED,
                    "The run was stopped between two batches.",
                ));
            } else if self.course.deadline.is_some_and(|it| Instant::now() > it) {
                let summary = codes::INTERRUPTED.titled("Timed out");
                return Err(Diagnostic::error(
                    summary,
                    "The stack's timeout ran out between two batches.",
                ));
            }
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }
}
