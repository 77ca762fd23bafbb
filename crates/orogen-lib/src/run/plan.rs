//! Making a plan, and saving it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_engine::PlanOptions;
use orogen_provider::Schemas;
use orogen_state::StateFile;
use orogen_state::plan::{Importing, Plan, PlanMode, SavedPlan, Snapshot};
use orogen_syntax::{Diagnostic, Diagnostics};
use orogen_value::Value;

use super::destroy_limit::DestroyLimit;
use super::generated::GeneratedFile;
use super::{LockedProject, PLAN_OPERATION};
use crate::memory::with_large_stack;
use crate::store::StateBackend;
use crate::{Root, Timing, codes};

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
    /// Write to this new file the `moved` blocks that keep objects which would be destroyed and created again, and
    /// plan with them. The plan must be a normal one, of everything.
    pub generate_moved_out: Option<PathBuf>,
}

impl PlanRequest {
    /// A move is sure only if every object that could rival it is in the plan.
    fn check(&self) -> Result<(), Diagnostic> {
        let PlanOptions { mode, targets, excludes, patterns, invoke, .. } = &self.options;
        let is_whole = targets.is_empty()
            && excludes.is_empty()
            && patterns.targets.is_empty()
            && patterns.excludes.is_empty();
        let is_normal =
            *mode == PlanMode::Normal && invoke.is_none() && self.generate_config_out.is_none();
        if self.generate_moved_out.is_none() || is_whole && is_normal {
            return Ok(());
        }
        let detail = "-generate-moved-out cannot be used with -target, -exclude, -destroy, -refresh-only, -invoke or \
                      -generate-config-out.";
        Err(Diagnostic::error(codes::CONFLICTING_OPTIONS, detail))
    }
}

/// A plan, with all that [`Root::apply_plan`] needs to carry it out later.
pub struct Planned {
    /// What would be done.
    pub plan: Plan,
    /// Whether any block was written to the request's `generate_config_out`.
    pub has_generated_config: bool,
    /// How many blocks were written to the request's `generate_moved_out`.
    pub generated_moves: usize,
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
    request.check()?;
    let [generated, moved] = [&request.generate_config_out, &request.generate_moved_out]
        .map(|path| path.as_deref().map(|path| GeneratedFile::new(root, path)).transpose());
    let (generated, moved) = (generated?, moved?);
    let mut options = request.options.clone();
    options.generate_config |= generated.is_some();
    let locked = LockedProject::open(root, ".", options.mode == PlanMode::Destroy, PLAN_OPERATION)?;
    let runner = locked.validated_runner(None)?;
    let (plan, moves, mut diagnostics) = match moved {
        Some(_) => runner.engine.plan_with_moves(locked.state(), runner.inputs, &options)?,
        None => {
            runner.plan(locked.state(), &options).map(|(plan, found)| (plan, Vec::new(), found))?
        }
    };
    let is_allowed = diagnostics.ok(DestroyLimit::new(request.max_destroy).spend(&plan)).is_some();
    let mut planned = Planned {
        plan,
        has_generated_config: false,
        generated_moves: 0,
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
    if let Some(file) = moved {
        let blocks = moves.iter().map(|it| format!("\n{}\n", it.block().join("\n")));
        if diagnostics.ok(file.write(&String::from_iter(blocks))).is_some() {
            planned.generated_moves = moves.len();
        }
    }
    locked.show(&runner, &planned.plan);
    root.check_with(diagnostics, Timing::Now).map(|()| planned)
}

/// Some objects are imported by their secret, as a `random_password` is.
fn is_secret_in(object: &Value, id: &str) -> bool {
    object.children().iter().any(|part| part.is_marked() && part.as_str() == Some(id))
}

/// The text of the blocks that the plan has generated.
fn generated_blocks(plan: &Plan) -> String {
    let mut blocks = String::new();
    for change in &plan.changes {
        if let Some(block) = &change.generated_config {
            let origin = match &change.importing {
                Some(Importing::Id(id)) if !is_secret_in(&change.before, id) => {
                    format!(" from {id:?}")
                }
                _ => String::new(),
            };
            blocks += &format!("\n# __generated__ by orogen{origin}\n{}\n", block.trim_end());
        }
    }
    blocks
}
