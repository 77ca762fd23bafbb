//! What `plan`, `apply`, `destroy`, `refresh` and `import` share: a project, its locked state, and signals.

mod saved;
mod view;

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::sync::Arc;

use orogen_backend::Store;
use orogen_engine::{Engine, Inputs, Interrupt, PlanOptions};
use orogen_state::plan::{Plan, PlanMode};
use orogen_state::{State, StateFile};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::codes;
use crate::context::Context;
use crate::flags::OperationFlags;
use crate::project::{self, Execution, Project};
use crate::signals::{self, Watch};
use crate::store::Stores;
use crate::variables::Variables;

pub use view::{View, ViewFlags};

/// Dropping it releases the lock and ends the providers.
pub struct Operation<'a> {
    pub project: Project<'a>,
    pub stores: Stores,
    pub inputs: Inputs,
    view: &'a View<'a>,
    /// This and `file` are never freed, as that takes long for a large state.
    store: &'static Store,
    file: ManuallyDrop<Arc<StateFile>>,
    parallelism: usize,
    interrupt: Interrupt,
    _signals: Watch,
}

/// What an operation needs, before it locks the state.
pub struct Request<'a> {
    pub cx: &'a Context,
    pub view: &'a View<'a>,
    pub flags: &'a OperationFlags,
    /// Shown to those who find the state locked.
    pub purpose: &'static str,
}

impl<'a> Request<'a> {
    fn variables(&self) -> Result<Variables<'a>, Diagnostics> {
        let may_ask = self.cx.may_ask(self.flags.input) && !self.view.is_json();
        Variables::collect(&self.flags.variables, may_ask, self.cx)
    }

    /// Opens the configuration in `dir`. Unless `may_be_empty`, there must be one.
    pub fn open(self, dir: &str, may_be_empty: bool) -> Result<Operation<'a>, Diagnostics> {
        let variables = self.variables()?;
        let (project, stores) = Project::load(self.cx, &variables, dir)?;
        if project.config.module.files.is_empty() && !may_be_empty {
            let detail = "This folder has no .tf or .tofu file. Change to the configuration's folder, or use \
                          -chdir. To destroy all that is in the state, run `orogen destroy`.";
            return Err(Diagnostic::error(codes::NO_CONFIGURATION, detail).into());
        }
        self.show_root_warnings(&project.root_warnings)?;
        let inputs = project::inputs(&variables, &project.config.module)?;
        self.lock(project, stores, inputs)
    }

    /// As in the references, warnings from reading the root module come before the plan, and others after it.
    fn show_root_warnings(&self, of_root: &Diagnostics) -> Result<(), Diagnostics> {
        let held = self.cx.with_held_warnings(Diagnostics::new());
        let (now, later): (Vec<_>, Vec<_>) = held.into_iter().partition(|it| of_root.contains(it));
        self.cx.report(now);
        self.cx.check(later)
    }

    fn lock(
        self,
        project: Project<'a>,
        stores: Stores,
        inputs: Inputs,
    ) -> Result<Operation<'a>, Diagnostics> {
        let Self { cx, view, flags, purpose } = self;
        let store: &Store =
            Box::leak(Box::new(stores.open(cx, &flags.paths, &flags.lock, purpose)?));
        let interrupt = Interrupt::default();
        let watch = watch_signals(cx, store, interrupt.clone());
        let file = ManuallyDrop::new(
            store.file().unwrap_or_else(|| Arc::new(StateFile::new(State::default()))),
        );
        let parallelism = flags.parallelism;
        Ok(Operation {
            project,
            stores,
            inputs,
            view,
            store,
            file,
            parallelism,
            interrupt,
            _signals: watch,
        })
    }
}

/// The first signal raises `interrupt`. The second stores what has finished, and ends the process.
pub fn watch_signals(
    cx: &Context,
    store: impl Deref<Target = Store> + Send + Sync + 'static,
    interrupt: Interrupt,
) -> Watch {
    let announce = cx.announcer();
    signals::watch(move || {
        if !interrupt.is_raised() {
            interrupt.raise();
            return announce(
                "Interrupt received. Waiting for what is under way; interrupt again to leave at once.",
            );
        }
        match store.save_now() {
            Ok(()) => announce(
                "Interrupted again. What had finished is stored; the next run names what had not.",
            ),
            Err(error) => announce(&error.to_string()),
        }
        crate::store::take_late_faults().iter().for_each(|fault| announce(&fault.to_string()));
        std::process::exit(1);
    })
}

impl Operation<'_> {
    /// The state as it was when it was locked.
    pub fn state(&self) -> &State {
        &self.file.state
    }

    pub fn store(&self) -> &Store {
        self.store
    }

    pub fn engine(&self) -> Result<Engine<'_>, Diagnostics> {
        let execution = Execution {
            observer: self.view,
            parallelism: self.parallelism,
            interrupt: self.interrupt.clone(),
            ..Execution::default()
        };
        self.project.engine(self.state(), execution)
    }

    /// An engine for a configuration that is valid and has a value for each required variable.
    pub fn validated_engine(&self) -> Result<Engine<'_>, Diagnostics> {
        let Project { config, toolkit, .. } = &self.project;
        let unset =
            config.module.variables.values().filter(|it| !self.inputs.contains_key(&it.name));
        let mut diagnostics: Diagnostics =
            unset.filter_map(|it| it.finalize(None, None).err()).collect();
        let Some(engine) = diagnostics.ok(self.engine()) else {
            return Err(diagnostics);
        };
        diagnostics.extend(toolkit.validate(config, &engine));
        toolkit.cx.check(diagnostics).map(|()| engine)
    }

    /// A plan, which is `errored` if the diagnostics hold an error. It is never freed.
    pub fn plan(
        &self,
        engine: &Engine<'_>,
        options: &PlanOptions,
    ) -> Result<(&'static Plan, Diagnostics), Diagnostics> {
        self.plan_from(self.state(), engine, options)
    }

    /// As [`plan`](Self::plan), from the state that an earlier round has left.
    pub fn plan_from(
        &self,
        state: &State,
        engine: &Engine<'_>,
        options: &PlanOptions,
    ) -> Result<(&'static Plan, Diagnostics), Diagnostics> {
        match engine.plan(state, &self.inputs, options) {
            (Some(plan), diagnostics) => Ok((Box::leak(Box::new(plan)), diagnostics)),
            (None, diagnostics) => Err(diagnostics),
        }
    }

    /// Shows a plan, or as much as was planned before an error.
    pub fn show(&self, engine: &Engine<'_>, plan: &Plan) {
        if !plan.errored || !plan.is_empty() {
            self.view.plan(plan, self.project.config, engine.schemas());
        }
    }

    /// Applies `plan` and stores the outcome, whatever it is. The state is never freed.
    pub fn apply(&self, engine: &Engine<'_>, plan: &Plan) -> Result<&'static State, Diagnostics> {
        if self.interrupt.is_raised() {
            return Err(Diagnostic::error(codes::INTERRUPTED, "Nothing was applied.").into());
        }
        let ephemeral = project::ephemeral_inputs(&self.inputs, &self.project.config.module);
        let (state, mut diagnostics) =
            self.view.applying(plan, || engine.apply(plan, &ephemeral, self.store));
        if plan.is_whole() && plan.mode != PlanMode::RefreshOnly && !diagnostics.has_errors() {
            self.store.settle();
        }
        let state = Box::leak(Box::new(state));
        diagnostics.ok(self.store.save(state));
        self.view.conclude(diagnostics).map(|()| &*state)
    }
}

impl Drop for Operation<'_> {
    fn drop(&mut self) {
        self.store.close();
    }
}
