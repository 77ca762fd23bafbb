//! One run over one stack: it is lowered, planned and applied, as often as it takes.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use orogen_addr::InstanceAddr;
use orogen_backend::Store;
use orogen_heat::{
    Changes, Cloud, Definition, DriftRules, Event, Facts, Inventory, Ledger, Lowered, Providers,
    Purpose, Record, Request, RunSettings, lower,
};
use orogen_state::State;
use orogen_syntax::Diagnostics;

use super::StackOutcome;
use super::files::TemplateFiles;
use crate::Root;
use crate::memory::with_large_stack;
use crate::session::{Listing, Work};
use crate::user_data::UserDataChecks;

const DEFAULT_TIMEOUT_MINUTES: u64 = 60;

/// What is being done to a stack.
#[derive(Clone, Copy, PartialEq, derive_more::Display)]
#[display(rename_all = "UPPERCASE")]
pub enum Verb {
    Adopt,
    Create,
    Update,
    Delete,
    Rollback,
}

/// What a run is to make of a stack.
pub struct Goal {
    pub verb: Verb,
    /// What the stack is lowered from. Without it, all its objects go.
    pub source: Option<Source>,
    /// The path of the only resource that may change. The run's status is then that resource's, not the stack's.
    pub scope: Option<String>,
    /// Whether drift is put right too.
    pub converges: bool,
}

/// What a stack is lowered from. It stays the same for the length of a run.
pub struct Source {
    pub stack: Record,
    pub earlier: Definition,
    pub changes: Changes,
    pub purpose: Purpose,
}

impl Source {
    /// The stack just as its record has it.
    pub fn stored(stack: &Record) -> Self {
        let (earlier, changes) = (stack.definition.clone(), Changes::default());
        Self { stack: stack.clone(), earlier, changes, purpose: Purpose::Restore }
    }
}

impl Goal {
    pub fn new(verb: Verb, source: Option<Source>) -> Self {
        Self { verb, source, scope: None, converges: false }
    }

    /// The path of what the run's status is for, which is empty for the stack itself.
    pub fn subject(&self) -> &str {
        self.scope.as_deref().unwrap_or_default()
    }
}

/// What becomes of a run's plans.
pub(super) enum Outlet {
    /// They are only shown.
    DryRun,
    /// They are applied, and the results stored.
    Store(
        Arc<Store>,
        #[expect(dead_code, reason = "it lists the store until it is dropped")] Listing,
    ),
    /// Each create takes over one of these objects, and the state stays in memory.
    Adoption(Arc<Inventory>),
}

/// One stack for the length of a command.
pub struct StackRun<'a> {
    pub(super) root: &'a Root,
    pub(super) cloud: Arc<dyn Cloud>,
    pub(super) outlet: Outlet,
    pub(super) user_data: Arc<UserDataChecks>,
    pub record: Record,
    pub state: State,
    /// Whether an apply has begun. Until then nothing has been changed or stored.
    pub has_begun: bool,
    /// The summary and detail of each warning so far. Every pass comes upon them again.
    told: HashSet<(String, String)>,
}

/// How far a run has come towards its goal.
#[derive(Default)]
pub(super) struct Course {
    pub facts: Facts,
    pub deadline: Option<Instant>,
    /// The objects that are yet to be replaced, whatever their properties.
    pub replacements: HashSet<InstanceAddr>,
    /// Whether the run has stored that it is in progress, and not yet how it ended.
    pub is_under_way: bool,
}

impl<'a> StackRun<'a> {
    pub fn new(root: &'a Root, cloud: Arc<dyn Cloud>, record: Record, state: State) -> Self {
        let (outlet, user_data) = (Outlet::DryRun, Arc::new(UserDataChecks::new(root)));
        Self {
            root,
            cloud,
            outlet,
            user_data,
            record,
            state,
            has_begun: false,
            told: HashSet::new(),
        }
    }

    /// From now on plans are applied, and their results stored in `store`.
    pub fn store_in(&mut self, store: &Arc<Store>) {
        self.outlet =
            Outlet::Store(store.clone(), self.root.session.list(Work::Run(store.clone())));
    }

    pub(super) fn store(&self) -> Option<&Arc<Store>> {
        if let Outlet::Store(store, _) = &self.outlet { Some(store) } else { None }
    }

    /// Drops the warnings that have been given already.
    pub(super) fn news(&mut self, mut diagnostics: Diagnostics) -> Diagnostics {
        let key = |it: &orogen_syntax::Diagnostic| (it.summary.clone(), it.detail.clone());
        diagnostics.retain(|it| it.is_error() || !self.told.contains(&key(it)));
        self.told.extend(diagnostics.warnings().map(key));
        diagnostics
    }

    /// Turns a template into a configuration for the engine, and reports its warnings.
    pub fn lower(
        &mut self,
        source: &Source,
        facts: Option<&Facts>,
    ) -> Result<Lowered, Diagnostics> {
        let lowered = self.lower_quietly(source, facts)?;
        let mut warnings = lowered.warnings.clone();
        warnings.extend(self.user_data.check_template(&lowered));
        let warnings = self.news(warnings);
        self.root.check(warnings)?;
        Ok(lowered)
    }

    fn lower_quietly(
        &self,
        source: &Source,
        facts: Option<&Facts>,
    ) -> Result<Lowered, Diagnostics> {
        let Source { stack, earlier, changes, purpose } = source;
        let disk = &match self.outlet {
            Outlet::Adoption(_) => TemplateFiles::None,
            _ => TemplateFiles::Of(self.root),
        };
        let (purpose, sources, cloud) = (*purpose, &self.root.sources, &*self.cloud);
        with_large_stack(|| {
            lower(Request { stack, earlier, changes, purpose, facts, cloud, sources, disk })
        })
    }

    /// Lowers the stack for the first time, which changes nothing.
    pub fn prepare(&mut self, goal: &Goal) -> Result<Lowered, Diagnostics> {
        let Some(source) = &goal.source else { return Ok(Lowered::default()) };
        let lowered = self.lower(source, Some(&Facts::default()))?;
        if lowered.is_partial() {
            // A guess at the rest finds its mistakes before anything is made.
            self.lower(source, None)?;
        }
        Ok(lowered)
    }

    /// Makes the provider that serves `lowered`.
    pub(super) fn providers(
        &self,
        lowered: Arc<Lowered>,
        ledger: Arc<Ledger>,
        goal: &Goal,
        deadline: Option<Instant>,
    ) -> Result<Providers, Diagnostics> {
        let record = goal.source.as_ref().map_or(&self.record, |it| &it.stack);
        // Validating asks no cloud, so it also works if an image that the template names is gone.
        let last_template =
            (goal.verb == Verb::Update && self.record.may_hold_drift()).then(|| {
                self.lower_quietly(
                    &Source { purpose: Purpose::Validate, ..Source::stored(record) },
                    None,
                )
            });
        let drift_rules = DriftRules {
            converges: goal.converges,
            unfinished: self.record.unfinished.clone(),
            last_template: last_template.transpose()?,
        };
        let inventory =
            if let Outlet::Adoption(it) = &self.outlet { Some(it.clone()) } else { None };
        let settings =
            RunSettings { deadline, width: self.root.parallelism.width(), drift_rules, inventory };
        Ok(Providers::new(lowered, self.cloud.clone(), ledger, settings))
    }

    /// After a failure, goes for the goal that `undo` gives, if the stack is to be rolled back.
    pub fn or_roll_back(
        mut self,
        outcome: Result<StackOutcome, Diagnostics>,
        undo: impl FnOnce(&mut Self) -> Goal,
    ) -> Result<StackOutcome, Diagnostics> {
        outcome.map_err(|mut errors| {
            if self.has_begun && self.record.rolls_back && !self.root.session.is_interrupted() {
                let goal = undo(&mut self);
                errors.ok(self.pursue(&goal));
            }
            errors
        })
    }

    /// Brings the stack to `goal`, or in a dry run only plans.
    pub fn pursue(&mut self, goal: &Goal) -> Result<StackOutcome, Diagnostics> {
        let lowered = self.prepare(goal)?;
        self.pursue_from(goal, lowered)
    }

    /// As [`Self::pursue`], once [`Self::prepare`] has given `lowered`.
    pub fn pursue_from(
        &mut self,
        goal: &Goal,
        lowered: Lowered,
    ) -> Result<StackOutcome, Diagnostics> {
        let minutes = self.record.timeout_minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES);
        let deadline = Instant::now().checked_add(Duration::from_secs(minutes.saturating_mul(60)));
        let mut course = Course { deadline, ..Course::default() };
        if goal.verb == Verb::Update && goal.scope.is_none() {
            course.replacements = self.record.due_replacements(&self.state, &*self.cloud);
        }
        course.facts.keep_files(&lowered);
        let outcome = with_large_stack(|| self.make_passes(goal, lowered, &mut course));
        outcome.map_err(|mut errors| {
            // An apply stores its own failure. This one came between two.
            if let Some(store) = self.store().filter(|_| course.is_under_way).cloned() {
                let reason = errors.errors().next().map(ToString::to_string).unwrap_or_default();
                let event = Event::now(goal.subject(), format!("{}_FAILED", goal.verb), &reason);
                self.root.tell(crate::Event::Stack(&self.record.name, &event));
                self.record.add_events([event]);
                errors.ok(store.save(&self.record.put_in(&self.state)));
            }
            errors
        })
    }

    fn make_passes(
        &mut self,
        goal: &Goal,
        mut lowered: Lowered,
        course: &mut Course,
    ) -> Result<StackOutcome, Diagnostics> {
        loop {
            let stack = goal.source.as_ref().map_or(&self.record, |it| &it.stack);
            let outcome = self.pass(goal, lowered.hiding_secrets_of(stack), course)?;
            lowered = match (outcome, &goal.source) {
                (Some(outcome), _) => return Ok(outcome),
                (None, Some(source)) => self.lower(source, Some(&course.facts))?,
                (None, None) => Lowered::default(),
            };
        }
    }
}
