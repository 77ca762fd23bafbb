//! Making a plan, and saving it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_engine::PlanOptions;
use orogen_provider::Schemas;
use orogen_state::StateFile;
use orogen_state::plan::{Importing, Plan, PlanMode, SavedPlan, Snapshot};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::destroy_limit::DestroyLimit;
use super::generated::GeneratedFile;
use super::{LockedProject, PLAN_OPERATION};
use crate::memory::with_large_stack;
use crate::store::StateBackend;
use crate::{Root, Timing};

/// What [`Root::plan`] is to do. The default is what `orogen plan` does with no flags.
#[derive(Clone, Debug, Default)]
pub struct PlanRequest {
    /// What to plan.
    pub options: PlanOptions,
    /// Fail if the plan would destroy or replace more than this many objects.
    pub max_destroy: Option<usize>,
    /// Save the plan in this file, even if planning fails part way. The file can hold secrets.
    pub out: Option<PathBuf>,
    /// Write a `resource` block to this new file for each `import` block that lacks one.
    pub generate_config_out: Option<PathBuf>,
}

/// A plan, with all that [`Root::apply_plan`] needs to carry it out later.
pub struct Planned {
    /// What would be done.
    pub plan: Plan,
    /// Whether any block was written to the request's `generate_config_out`.
    pub has_generated_config: bool,
    pub(super) backend: StateBackend,
    snapshot: Snapshot,
    schemas: Schemas,
    made_from: Option<Arc<StateFile>>,
}

impl Planned {
    /// The plan in the form that a plan file holds.
    pub fn into_saved(self) -> Result<SavedPlan, Diagnostic> {
        self.backend.saved_plan(self.plan, self.snapshot, &self.schemas, self.made_from.as_deref())
    }

    fn write(&self, path: &Path) -> Result<(), Diagnostic> {
        let (plan, snapshot) = (self.plan.clone(), self.snapshot.clone());
        self.backend.write_plan(
            path,
            &self.backend.saved_plan(plan, snapshot, &self.schemas, self.made_from.as_deref())?,
        )
    }
}

impl Root {
    /// Finds what it would take to make the real objects match the configuration. Nothing is changed, not even
    /// the state, which is locked only until this returns.
    pub fn plan(&self, request: &PlanRequest) -> Result<Planned, Diagnostics> {
        with_large_stack(|| plan(self, request))
    }
}

fn plan(root: &Root, request: &PlanRequest) -> Result<Planned, Diagnostics> {
    let generated = request.generate_config_out.as_deref();
    let generated = generated.map(|path| GeneratedFile::new(root, path)).transpose()?;
    let mut options = request.options.clone();
    options.generate_config |= generated.is_some();
    let locked = LockedProject::open(root, ".", options.mode == PlanMode::Destroy, PLAN_OPERATION)?;
    let runner = locked.validated_runner(None)?;
    let (plan, mut diagnostics) = runner.plan(locked.state(), &options)?;
    let is_allowed = diagnostics.ok(DestroyLimit::new(request.max_destroy).spend(&plan)).is_some();
    let mut planned = Planned {
        plan,
        has_generated_config: false,
        backend: locked.backend.clone(),
        snapshot: locked.project.snapshot.clone(),
        schemas: runner.engine.schemas().clone(),
        made_from: locked.store.file(),
    };
    if let Some(path) = request.out.as_deref().filter(|_| is_allowed) {
        diagnostics.ok(planned.write(path));
    }
    if let Some(file) = generated {
        planned.has_generated_config =
            diagnostics.ok(file.write(&generated_blocks(&planned.plan))) == Some(true);
    }
    locked.show(&runner, &planned.plan);
    root.check_with(diagnostics, Timing::Now).map(|()| planned)
}

/// The text of the blocks that the plan has generated.
fn generated_blocks(plan: &Plan) -> String {
    let mut blocks = String::new();
    for change in &plan.changes {
        if let Some(block) = &change.generated_config {
            let origin = match &change.importing {
                Some(Importing::Id(id)) => format!(" from {id:?}"),
                _ => String::new(),
            };
            blocks += &format!("\n# __generated__ by orogen{origin}\n{}\n", block.trim_end());
        }
    }
    blocks
}
