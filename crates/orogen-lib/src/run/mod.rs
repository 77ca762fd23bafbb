//! The commands that run the engine over a root's own state: plan, apply, refresh and import.

mod apply;
mod destroy_limit;
mod generated;
mod plan;
mod query;
mod refresh;
mod saved;

use std::sync::Arc;

use orogen_backend::Store;
use orogen_engine::{Inputs, Upstream, missing_inputs};
use orogen_state::plan::{Plan, PlanMode};
use orogen_state::{Recorder, State, StateFile};
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::memory::FreedLater;
use crate::project::{Execution, Project};
use crate::runner::{Keeper, Runner};
use crate::session::{Listing, Work};
use crate::store::StateBackend;
use crate::variables::Variables;
use crate::{Flavor, Root, RunEvent, Timing, codes};

pub use apply::{ApplyRequest, left_undone};
pub use destroy_limit::DestroyLimit;
pub use plan::{PlanRequest, Planned};
pub use query::QueryRequest;
pub use saved::{refuse_errored, refuse_rounds, unsaved_inputs};

/// What those who find the state locked by an apply are told. Terraform and OpenTofu use the same word.
pub const APPLY_OPERATION: &str = "OperationTypeApply";
/// The same, for a plan.
pub const PLAN_OPERATION: &str = "OperationTypePlan";

/// A project whose state is locked. Dropping it releases the lock and ends the providers.
pub struct LockedProject<'a> {
    root: &'a Root,
    pub project: Project<'a>,
    pub backend: StateBackend,
    inputs: Inputs,
    pub store: FreedLater<Arc<Store>>,
    /// The state as it was when it was locked.
    file: FreedLater<Arc<StateFile>>,
    _listing: Listing,
}

impl<'a> LockedProject<'a> {
    /// Opens the configuration in `dir`. Unless `may_be_empty`, there must be one. `operation` is shown to
    /// those who find the state locked.
    pub fn open(
        root: &'a Root,
        dir: &str,
        may_be_empty: bool,
        operation: &'static str,
    ) -> Result<Self, Diagnostics> {
        let variables = Variables::collect(root)?;
        // As in Terraform and OpenTofu, warnings of the root module come before the plan.
        let (project, backend) = Project::load(root, &variables, dir, Timing::Now)?;
        let is_empty = project.config.module.files.is_empty();
        let folder = root.resolve(dir);
        let ignores_unit = root.unit.is_none() && orogen_terragrunt::is_unit(&folder);
        // An empty state left here would be copied over the unit's own by Terragrunt.
        if is_empty && ignores_unit {
            let detail = "This folder is a Terragrunt unit. Add -all to the command, which then reads its files.";
            return Err(Diagnostic::error(codes::NO_CONFIGURATION, detail).into());
        }
        // Terragrunt runs orogen in a copy of the unit. It has written the backend into any folder that it runs in.
        if ignores_unit
            && project.config.module.backend.is_none()
            && !orogen_terragrunt::is_copy(&folder)
        {
            let detail = "This folder is a Terragrunt unit, whose state and inputs may be elsewhere. Objects that \
                          exist may then be planned again. Add -only=. to the command, which then reads its files.";
            root.check_with(Diagnostic::warning(codes::IGNORED_UNIT, detail), Timing::Now)?;
        }
        if is_empty && !may_be_empty {
            let detail = "This folder has no .tf or .tofu file. Change to the configuration's folder, or use \
                          -chdir. For the roots in the folders below, add -all. To destroy all that is in the \
                          state, run `orogen destroy`.";
            return Err(Diagnostic::error(codes::NO_CONFIGURATION, detail).into());
        }
        backend.check_runs_here()?;
        let inputs = variables.inputs(&project.config.module)?;
        Self::lock(project, backend, inputs, operation)
    }

    fn lock(
        project: Project<'a>,
        backend: StateBackend,
        inputs: Inputs,
        operation: &'static str,
    ) -> Result<Self, Diagnostics> {
        tracing::debug!("opening the state of the workspace {}", backend.workspace);
        let (root, store) = (project.parts.root, Arc::new(backend.open(operation)?));
        let file = store.file().unwrap_or_else(|| Arc::new(StateFile::new(State::default())));
        tracing::debug!("the state is open, at serial {}", file.serial);
        let _listing = root.session.list(Work::Run(store.clone()));
        let (store, file) = (FreedLater::new(store), FreedLater::new(file));
        Ok(Self { root, project, backend, inputs, store, file, _listing })
    }

    pub fn state(&self) -> &State {
        &self.file.state
    }

    fn runner<'r>(&'r self, upstream: Option<&'r dyn Upstream>) -> Result<Runner<'r>, Diagnostics> {
        let interrupt = self.root.session.interrupt.clone();
        let execution =
            Execution { reports_progress: true, interrupt, upstream, ..Execution::default() };
        self.project.parts.runner(&self.project.config, &self.inputs, self.state(), execution)
    }

    /// A runner for a configuration that is valid and has a value for each required variable.
    pub fn validated_runner<'r>(
        &'r self,
        upstream: Option<&'r dyn Upstream>,
    ) -> Result<Runner<'r>, Diagnostics> {
        let mut diagnostics = missing_inputs(&self.project.config.module, &self.inputs);
        let Some(runner) = diagnostics.ok(self.runner(upstream)) else {
            return Err(diagnostics);
        };
        diagnostics.extend(self.project.parts.validate(&runner));
        self.root.check(diagnostics).map(|()| runner)
    }

    /// Tells the observer of a plan, or of as much as was planned before an error.
    fn show(&self, runner: &Runner<'_>, plan: &Plan) {
        if !plan.errored || !plan.is_empty() {
            let (config, schemas) = (runner.config, runner.engine.schemas());
            self.root.tell(RunEvent::Planned { plan, config, schemas });
            self.warn_of_forgetting(plan);
        }
    }

    /// Terraform's summary of a plan does not count what is forgotten, so a warning names it.
    fn warn_of_forgetting(&self, plan: &Plan) {
        let forgotten = plan.changes.iter().filter(|change| change.action.forgets());
        let list = String::from_iter(forgotten.map(|change| format!("\n  {}", change.addr)));
        if !list.is_empty() && self.root.flavor() == Flavor::Terraform {
            let summary = codes::OBJECTS_ABANDONED
                .titled("Some objects will no longer be managed by Terraform");
            let detail =
                format!("This plan removes these from the state, and does not destroy them:{list}");
            self.root.warn(Diagnostic::warning(summary, detail), Timing::Now);
        }
    }

    /// Applies `plan` and stores the outcome, whatever it is.
    fn apply(&self, runner: &Runner<'_>, plan: &Plan) -> Result<State, Diagnostics> {
        let (state, diagnostics) = runner
            .apply(plan, &mut StoreKeeper { root: self.root, store: &self.store, is_last: true })?;
        self.root.check_with(diagnostics, Timing::Now).map(|()| state)
    }
}

impl Drop for LockedProject<'_> {
    fn drop(&mut self) {
        self.store.close();
        tracing::debug!("the state is closed");
    }
}

/// Keeps an apply in a root's backend.
pub struct StoreKeeper<'a> {
    pub root: &'a Root,
    pub store: &'a Store,
    /// Whether nothing is left of the plan after this turn.
    pub is_last: bool,
}

impl Keeper for StoreKeeper<'_> {
    fn begin(&mut self, plan: &Plan) -> Result<(), Diagnostic> {
        self.root.tell(RunEvent::Applying(plan));
        Ok(())
    }

    fn keeps_fingerprints(&self) -> bool {
        true
    }

    fn recorder(&self) -> &dyn Recorder {
        self.store
    }

    fn keep(&mut self, plan: &Plan, state: &State, mut diagnostics: Diagnostics) -> Diagnostics {
        let Self { root, store, is_last } = *self;
        root.tell(RunEvent::Applied);
        if is_last
            && plan.is_whole()
            && plan.mode != PlanMode::RefreshOnly
            && !diagnostics.has_errors()
        {
            store.settle();
        }
        tracing::debug!("storing the state, with {} resources", state.resources.len());
        diagnostics.ok(store.save(state));
        diagnostics
    }
}
