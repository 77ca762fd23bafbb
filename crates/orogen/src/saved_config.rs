//! The configuration that a saved plan carries.

use orogen_config::{Config, Given, Loader, RootVariables, Snapshot, Surroundings, Variable};
use orogen_functions::{DiskHost, Phase};
use orogen_review::Review;
use orogen_state::plan::{Plan, SavedPlan};
use orogen_syntax::Diagnostics;

use crate::context::Context;

struct Planned<'a>(&'a Plan);

impl RootVariables for Planned<'_> {
    fn value(&self, variable: &Variable) -> Result<Option<Given>, Diagnostics> {
        let value = self.0.variables.get(&variable.name).cloned();
        Ok(value.map(|value| Given { value, span: None }))
    }
}

/// Loads it as it was, whatever has become of the files. Its warnings were shown when it was planned.
pub fn load(cx: &Context, saved: &SavedPlan) -> Result<Config, Diagnostics> {
    let snapshot =
        Snapshot { files: saved.snapshot.files.clone(), modules: saved.snapshot.modules.clone() };
    let surroundings = Surroundings {
        sources: &cx.sources,
        host: &DiskHost::new(Phase::Apply),
        variables: &Planned(&saved.plan),
        workspace: &saved.workspace,
        original_dir: &cx.original_dir,
    };
    let (config, diagnostics) = Loader::new(&snapshot, surroundings).load(".", &mut &snapshot);
    diagnostics.into_result(config)
}

/// Gives `present` the plan with its configuration. No provider is needed, nor anything installed.
pub fn review<T>(
    cx: &Context,
    saved: &SavedPlan,
    present: impl FnOnce(Review<'_>) -> T,
) -> Result<T, Diagnostics> {
    Ok(present(Review { plan: &saved.plan, config: &load(cx, saved)?, sources: &cx.sources }))
}
