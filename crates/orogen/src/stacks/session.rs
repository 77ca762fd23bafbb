//! Runs the engine over one stack, and keeps the stack's record in step with it.

use std::sync::Arc;
use std::time::Duration;

use orogen_backend::Store;
use orogen_engine::{Engine, Inputs, Interrupt, Overrides, PlanOptions, Setup};
use orogen_heat::{
    Changes, Cloud, Definition, DriftRules, Ledger, Lowered, Providers, Purpose, Record, Request,
    lower,
};
use orogen_lang::{DiskHost, Phase};
use orogen_openstack::OpenStack;
use orogen_provider::Provisioners;
use orogen_render::{TextOptions, text};
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::CloudFlags;
use super::progress::Progress;
use crate::codes;
use crate::context::Context;
use crate::flags::DEFAULT_PARALLELISM;
use crate::operation::watch_signals;
use crate::user_data::UserDataChecks;

const DEFAULT_TIMEOUT_MINUTES: u64 = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Create,
    Update,
    Delete,
    Rollback,
}

impl Verb {
    fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Rollback => "ROLLBACK",
        }
    }
}

/// One stack for the length of a command.
pub struct Session<'a> {
    cx: &'a Context,
    cloud: Arc<dyn Cloud>,
    /// None in a dry run.
    store: Option<Arc<Store>>,
    interrupt: Interrupt,
    user_data: UserDataChecks,
    pub record: Record,
    pub state: State,
    /// Whether an update also puts drift right. A rollback never does.
    pub converges: bool,
    /// Whether an apply has begun. Until then nothing has been changed or stored.
    pub has_begun: bool,
}

fn cloud(flags: Option<&CloudFlags>) -> Arc<dyn Cloud> {
    Arc::new(OpenStack::from_environment(flags.and_then(|it| it.os_cloud.clone())))
}

impl<'a> Session<'a> {
    pub fn new(cx: &'a Context, flags: Option<&CloudFlags>, record: Record, state: State) -> Self {
        let user_data = UserDataChecks::from_environment();
        Self {
            cx,
            cloud: cloud(flags),
            store: None,
            user_data,
            interrupt: Interrupt::default(),
            record,
            state,
            converges: false,
            has_begun: false,
        }
    }

    /// From now on runs are applied, and stored in `store`.
    pub fn hold(&mut self, store: &Arc<Store>) -> crate::signals::Watch {
        self.store = Some(store.clone());
        watch_signals(self.cx, store.clone(), self.interrupt.clone())
    }

    pub fn lower(
        &self,
        earlier: &Definition,
        changes: &Changes,
        purpose: Purpose,
    ) -> Result<Lowered, Diagnostics> {
        let lowered = self.lower_quietly(earlier, changes, purpose)?;
        self.cx.check(lowered.warnings.clone())?;
        self.cx.check(self.user_data.check_template(&lowered))?;
        Ok(lowered)
    }

    fn lower_quietly(
        &self,
        earlier: &Definition,
        changes: &Changes,
        purpose: Purpose,
    ) -> Result<Lowered, Diagnostics> {
        let (cx, stack, cloud) = (self.cx, &self.record, &*self.cloud);
        let conceal = &|span| cx.conceal(span);
        lower(Request {
            stack,
            earlier,
            changes,
            purpose,
            cloud,
            sources: &cx.sources,
            disk: &orogen_config::Disk,
            conceal,
        })
    }

    fn drift_rules(&self, verb: Verb) -> Result<DriftRules, Diagnostics> {
        let record = &self.record;
        // Validating asks no cloud, so it also works if an image that the template names is gone.
        let last_template = (verb == Verb::Update && record.may_hold_drift()).then(|| {
            self.lower_quietly(&record.definition, &Changes::default(), Purpose::Validate)
        });
        Ok(DriftRules {
            converges: verb == Verb::Update && self.converges,
            unfinished: record.unfinished.clone(),
            last_template: last_template.transpose()?,
        })
    }

    /// After a failure, goes back to what `undo` gives, if the stack is to be rolled back.
    pub fn conclude(
        mut self,
        outcome: Result<(), Diagnostics>,
        undo: impl FnOnce(&mut Self) -> Result<Lowered, Diagnostics>,
    ) -> Result<Option<Record>, Diagnostics> {
        let Err(mut errors) = outcome else {
            return Ok(Some(self.record));
        };
        if self.has_begun && self.record.rolls_back && !self.interrupt.is_raised() {
            let undone = undo(&mut self).and_then(|earlier| self.run(Verb::Rollback, earlier));
            errors.ok(undone);
        }
        Err(errors)
    }

    /// Plans, and then applies the plan or, with no store, prints it.
    pub fn run(&mut self, verb: Verb, lowered: Lowered) -> Result<(), Diagnostics> {
        let (cx, lowered) = (self.cx, lowered.hiding_secrets_of(&self.record));
        let drift_rules = self.drift_rules(verb)?;
        // A stack that is taken apart keeps its definition, for an update to start from.
        let is_removal = lowered.is_removal();
        if !is_removal {
            self.record.define(&lowered);
        }
        let (lowered, ledger) = (Arc::new(lowered), Ledger::new(&self.state));
        let minutes = self.record.timeout_minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES);
        let timeout = Duration::from_secs(minutes.saturating_mul(60));
        let providers = Providers::new(
            lowered.clone(),
            self.cloud.clone(),
            ledger.clone(),
            timeout,
            drift_rules,
        );
        let progress = Progress::new(cx, &self.record);
        let setup = Setup {
            config: &lowered.config,
            sources: &cx.sources,
            providers: &providers,
            provisioners: &Provisioners::default(),
            host: &DiskHost::new(Phase::Apply),
            observer: &progress,
            advisor: &self.user_data,
            workspace: &self.record.name.clone(),
            original_dir: &cx.original_dir,
            parallelism: DEFAULT_PARALLELISM,
            deprecations: &|_| false,
            interrupt: self.interrupt.clone(),
            overrides: Overrides::default(),
        };
        let engine = Engine::new(setup, &self.state)?;
        let options = PlanOptions { skip_refresh: is_removal, ..PlanOptions::default() };
        let (plan, diagnostics) = engine.plan(&self.state, &Inputs::new(), &options);
        let mut diagnostics = providers.explain(diagnostics);
        let Some(plan) = plan.filter(|_| !diagnostics.has_errors()) else {
            return Err(diagnostics);
        };
        diagnostics.extend(providers.review(&plan));
        let Some(store) = self.store.clone() else {
            let options = TextOptions { style: cx.terminal.style, show_sensitive: false };
            let plan = providers.for_display(&plan);
            cx.terminal.render(|out| text::plan(out, &plan, engine.schemas(), options));
            return cx.check(diagnostics);
        };
        cx.report(diagnostics);
        if self.interrupt.is_raised() {
            return Err(Diagnostic::error(codes::INTERRUPTED, "Nothing was changed.").into());
        }

        let tell = |stage: &str, reason: &str| {
            progress.tell("", format!("{}_{stage}", verb.name()), reason)
        };
        tell("IN_PROGRESS", &format!("Stack {} started", verb.name()));
        self.record.add_events(progress.take(&Diagnostics::new()));
        providers.begin(&plan, &mut self.record);
        store.save(&self.record.put_in(&plan.prior_state))?;
        self.has_begun = true;
        ledger.open(store.clone(), self.record.clone());
        let (state, diagnostics) = engine.apply(&plan, &Inputs::new(), &*ledger);
        let mut diagnostics = providers.explain(diagnostics);
        let failure = diagnostics.errors().next().map(ToString::to_string);
        diagnostics.extend(providers.conclude(&mut self.record, &state, failure.is_none()));
        match &failure {
            Some(reason) => tell("FAILED", reason),
            None => tell("COMPLETE", &format!("Stack {} completed successfully", verb.name())),
        }
        self.record.add_events(progress.take(&diagnostics));
        let is_gone = verb == Verb::Delete && failure.is_none();
        diagnostics.ok(store.save(&if is_gone {
            state.clone()
        } else {
            self.record.put_in(&state)
        }));
        self.state = state;
        cx.check(diagnostics)
    }
}
