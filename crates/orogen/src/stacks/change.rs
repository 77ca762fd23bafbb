//! Creating, updating and deleting a stack, each as a plan and an apply of the engine.

use std::sync::Arc;
use std::time::Duration;

use orogen_backend::Store;
use orogen_engine::{Engine, Inputs, Interrupt, Overrides, PlanOptions, Setup};
use orogen_heat::{
    Changes, Cloud, Definition, Ledger, Lowered, Providers, Purpose, Record, Request, for_display,
    lower, restore_replaced,
};
use orogen_lang::{DiskHost, Phase};
use orogen_openstack::OpenStack;
use orogen_provider::Provisioners;
use orogen_render::{TextOptions, text};
use orogen_state::State;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::progress::Progress;
use super::{CloudFlags, Stacks, Stored, is_name, not_found};
use crate::context::Context;
use crate::flags::DEFAULT_PARALLELISM;
use crate::operation::watch_signals;
use crate::user_data::UserDataChecks;

const DEFAULT_TIMEOUT_MINUTES: u64 = 60;

pub struct Settings {
    pub changes: Changes,
    pub keeps_existing: bool,
    pub is_dry_run: bool,
    pub rolls_back: Option<bool>,
    pub timeout_minutes: Option<u64>,
    pub tags: Option<Vec<String>>,
}

impl Settings {
    fn apply_to(&self, record: &mut Record) {
        let keeps = self.keeps_existing;
        record.rolls_back = self.rolls_back.unwrap_or(keeps && record.rolls_back);
        record.timeout_minutes = self.timeout_minutes.or(record.timeout_minutes.filter(|_| keeps));
        if self.tags.is_some() || !keeps {
            record.tags = self.tags.clone().unwrap_or_default();
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verb {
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
struct Session<'a> {
    cx: &'a Context,
    cloud: Arc<dyn Cloud>,
    /// None in a dry run.
    store: Option<Arc<Store>>,
    interrupt: Interrupt,
    user_data: UserDataChecks,
    record: Record,
    state: State,
    /// Whether an apply has begun. Until then nothing has been changed or stored.
    has_begun: bool,
}

fn cloud(flags: Option<&CloudFlags>) -> Arc<dyn Cloud> {
    Arc::new(OpenStack::from_environment(flags.and_then(|it| it.os_cloud.clone())))
}

/// Lowers a template without values for its parameters, and without a cloud.
pub fn validate(cx: &Context, changes: &Changes) -> Result<Lowered, Diagnostics> {
    cx.reserve_stdout();
    let session = Session::new(cx, None, Record::new("stack"));
    session.lower(&Definition::default(), changes, Purpose::Validate)
}

impl Stacks<'_> {
    /// Gives no record in a dry run. The name comes last among `words`.
    pub fn create(
        &self,
        words: &[String],
        settings: &Settings,
        flags: &CloudFlags,
    ) -> Result<Option<Record>, Diagnostics> {
        let name = only_name(self.cx, words, settings)?;
        if !is_name(name) {
            let detail = "Start it with a letter, and use up to 200 letters, digits, dashes, dots and underscores.";
            return Err(Diagnostic::error("Invalid stack name", detail).into());
        }
        let mut session = Session::new(self.cx, Some(flags), Record::new(name));
        settings.apply_to(&mut session.record);
        let lowered = session.lower(&Definition::default(), &settings.changes, Purpose::Run)?;
        if settings.is_dry_run {
            check_vacant(&Stored::of(self.place(name).read(self.cx, None)?)?)?;
            return session.run(Verb::Create, lowered).map(|()| None);
        }
        let (store, stored) = self.lock(name, flags)?;
        check_vacant(&stored)?;
        let _signals = session.hold(&store);
        let outcome = session.run(Verb::Create, lowered);
        if !session.has_begun {
            self.vacate(name, &store)?;
        }
        session.conclude(outcome, |_| Ok(Lowered::default()))
    }

    pub fn update(
        &self,
        words: &[String],
        settings: &Settings,
        flags: &CloudFlags,
    ) -> Result<Option<Record>, Diagnostics> {
        let name = self.find(only_name(self.cx, words, settings)?)?.name;
        let (store, stored) = self.lock(&name, flags)?;
        let before = stored.record.ok_or_else(|| not_found(&name, ""))?;
        let mut session =
            Session { state: stored.state, ..Session::new(self.cx, Some(flags), before.clone()) };
        restore_replaced(&mut session.state, None);
        let state_before = session.state.clone();
        settings.apply_to(&mut session.record);
        let earlier =
            if settings.keeps_existing { &before.definition } else { &Definition::default() };
        let lowered = session.lower(earlier, &settings.changes, Purpose::Run)?;
        if settings.is_dry_run {
            return session.run(Verb::Update, lowered).map(|()| None);
        }
        let _signals = session.hold(&store);
        let outcome = session.run(Verb::Update, lowered);
        session.conclude(outcome, |session| {
            restore_replaced(&mut session.state, Some(&state_before));
            let as_it_was = Session::new(session.cx, Some(flags), before.clone());
            as_it_was.lower(&before.definition, &Changes::default(), Purpose::Run)
        })
    }

    /// Asks first, unless `is_approved`. Tells whether it went ahead.
    pub fn delete(
        &self,
        names: &[String],
        is_approved: bool,
        flags: &CloudFlags,
    ) -> Result<bool, Diagnostics> {
        let names = names
            .iter()
            .map(|name| Ok(self.find(name)?.name))
            .collect::<Result<Vec<_>, Diagnostics>>()?;
        if !is_approved && !self.confirm_delete(&names)? {
            return Ok(false);
        }
        for name in &names {
            let (store, stored) = self.lock(name, flags)?;
            let record = stored.record.ok_or_else(|| not_found(name, ""))?;
            let mut session =
                Session { state: stored.state, ..Session::new(self.cx, Some(flags), record) };
            let _signals = session.hold(&store);
            session.run(Verb::Delete, Lowered::default())?;
            self.vacate(name, &store)?;
        }
        Ok(true)
    }

    fn confirm_delete(&self, names: &[String]) -> Result<bool, Diagnostic> {
        let title =
            format!("Are you sure you want to delete this stack(s) [y/N]? {}", names.join(", "));
        let question = crate::terminal::Question { title: &title, description: "", secret: false };
        let answer = self.cx.terminal.ask(&question).map_err(|mut error| {
            error.detail += " To delete without being asked, add --yes.";
            error
        })?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }
}

/// A stray word is most often the value in `-P NAME VALUE`, which lowering explains best.
fn only_name<'w>(
    cx: &Context,
    words: &'w [String],
    settings: &Settings,
) -> Result<&'w str, Diagnostics> {
    if let [name] = words {
        return Ok(name);
    }
    if settings.changes.template.is_some() {
        validate(cx, &settings.changes)?;
    }
    let detail =
        format!("Give one stack's name, not {}. A parameter is written NAME=VALUE.", words.len());
    Err(Diagnostic::error("Invalid command line", detail).into())
}

fn check_vacant(stored: &Stored) -> Result<(), Diagnostic> {
    let detail = match &stored.record {
        Some(Record { name, status, .. }) => {
            format!(
                "The stack {name:?} exists, and is {}. Update it, or delete it first.",
                status.name
            )
        }
        None if stored.state.is_empty() => return Ok(()),
        None => "The state in which this stack would be kept belongs to something else.".into(),
    };
    Err(Diagnostic::error("Stack already exists", detail))
}

impl<'a> Session<'a> {
    fn new(cx: &'a Context, flags: Option<&CloudFlags>, record: Record) -> Self {
        let (interrupt, state) = Default::default();
        let user_data = UserDataChecks::from_environment();
        Self {
            cx,
            cloud: cloud(flags),
            store: None,
            user_data,
            interrupt,
            record,
            state,
            has_begun: false,
        }
    }

    fn hold(&mut self, store: &Arc<Store>) -> crate::signals::Watch {
        self.store = Some(store.clone());
        watch_signals(self.cx, store.clone(), self.interrupt.clone())
    }

    fn lower(
        &self,
        earlier: &Definition,
        changes: &Changes,
        purpose: Purpose,
    ) -> Result<Lowered, Diagnostics> {
        let (cx, stack, cloud) = (self.cx, &self.record, &*self.cloud);
        let conceal = &|span| cx.conceal(span);
        let lowered = lower(Request {
            stack,
            earlier,
            changes,
            purpose,
            cloud,
            sources: &cx.sources,
            disk: &orogen_config::Disk,
            conceal,
        })?;
        cx.check(lowered.warnings.clone())?;
        cx.check(self.user_data.check_template(&lowered))?;
        Ok(lowered)
    }

    /// After a failure, goes back to what `undo` gives, if the stack is to be rolled back.
    fn conclude(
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

    fn run(&mut self, verb: Verb, lowered: Lowered) -> Result<(), Diagnostics> {
        let cx = self.cx;
        // A stack that is taken apart keeps its definition, for an update to start from.
        let is_removal = lowered.is_removal();
        if !is_removal {
            self.record.define(&lowered);
        }
        let (lowered, ledger) = (Arc::new(lowered), Ledger::new(&self.state));
        let minutes = self.record.timeout_minutes.unwrap_or(DEFAULT_TIMEOUT_MINUTES);
        let timeout = Duration::from_secs(minutes.saturating_mul(60));
        let providers =
            Providers::new(lowered.clone(), self.cloud.clone(), ledger.clone(), timeout);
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
        let diagnostics = providers.explain(diagnostics);
        let Some(plan) = plan.filter(|_| !diagnostics.has_errors()) else {
            return Err(diagnostics);
        };
        let Some(store) = self.store.clone() else {
            let options = TextOptions { style: cx.terminal.style, show_sensitive: false };
            cx.terminal
                .render(|out| text::plan(out, &for_display(&plan), engine.schemas(), options));
            return cx.check(diagnostics);
        };
        cx.report(diagnostics);
        if self.interrupt.is_raised() {
            return Err(Diagnostic::error("Interrupted", "Nothing was changed.").into());
        }

        let tell = |stage: &str, reason: &str| {
            progress.tell("", format!("{}_{stage}", verb.name()), reason)
        };
        tell("IN_PROGRESS", &format!("Stack {} started", verb.name()));
        self.record.add_events(progress.take(&Diagnostics::new()));
        store.save(&self.record.put_in(&self.state))?;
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
