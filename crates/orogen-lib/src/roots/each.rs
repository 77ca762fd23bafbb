//! The commands that work on each root by itself: `init`, `validate` and `output`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::member::Member;
use super::{Roots, pool, unit};
use crate::memory::locked;
use crate::{Approval, BackendSetup, InitRequest, Prompt, ValidateRequest, codes};

/// Puts the questions of many roots one at a time, each with its root's path.
struct InTurn {
    path: String,
    prompt: Arc<Mutex<Arc<dyn Prompt>>>,
}

impl Prompt for InTurn {
    fn approve(&self, request: Approval<'_>) -> Result<bool, Diagnostic> {
        let prompt = locked(&self.prompt);
        match request {
            Approval::CopyState(offer) => prompt.approve(Approval::CopyState(&format!(
                "This is about the root {}. {offer}",
                self.path
            ))),
            other => prompt.approve(other),
        }
    }
}

impl Roots {
    /// Sets up the backends of the chosen roots, and installs their modules and providers. The paths in
    /// `request` start from each root's own folder. Returns how many roots there are.
    pub fn init(&self, request: &InitRequest) -> Result<usize, Diagnostics> {
        let prompt = Arc::new(Mutex::new(self.top.prompt.clone()));
        let done = self.for_each(|member| {
            let mut opened = self.open(member, &unit::unknown_outputs)?;
            opened.root.prompt =
                Arc::new(InTurn { path: member.path.clone(), prompt: prompt.clone() });
            if let Some(unit) = opened.root.unit.as_ref().filter(|_| request.upgrade) {
                unit.forget_download()?;
            }
            opened.prepare()?;
            opened.init(request)
        });
        Ok(done?.len())
    }

    /// Checks the configuration of each chosen root, and installs what it needs for that. No state is read.
    pub fn validate(&self, request: &ValidateRequest) -> Result<(), Diagnostics> {
        self.check(&self.chosen)?;
        let init = InitRequest { backend: BackendSetup::Skip, ..InitRequest::default() };
        let done = self.for_each(|member| {
            let opened = self.open(member, &unit::unknown_outputs)?;
            opened.prepare()?;
            let validate = || opened.root.validate_within(request, Some(&self.memory));
            opened.with_hooks("validate", || opened.initialized(&init, validate))
        });
        done.map(drop)
    }

    /// Reads the state of each chosen root, without a lock. A root that has never had one gives `None`.
    pub fn states(&self) -> Result<BTreeMap<String, Option<Arc<StateFile>>>, Diagnostics> {
        self.for_each(|member| self.stored_state(member))
    }

    /// Does `work` for every chosen root, whatever becomes of the others, and gives the results by path.
    fn for_each<T: Send>(
        &self,
        work: impl Fn(&Member) -> Result<T, Diagnostics> + Sync,
    ) -> Result<BTreeMap<String, T>, Diagnostics> {
        self.require_some()?;
        let chosen = Vec::from_iter(self.chosen.iter().map(|&at| &self.members[at]));
        let results =
            pool::map(&chosen, |member| work(member).map_err(|errors| member.label(errors)));
        let mut errors = Diagnostics::new();
        let named =
            |(member, result): (&&Member, _)| Some((member.path.clone(), errors.ok(result)?));
        let results = chosen.iter().zip(results).filter_map(named).collect();
        errors.into_result(results)
    }

    /// Fails if there are no roots at all. It is no error that none is chosen, as when nothing has changed.
    pub fn require_some(&self) -> Result<(), Diagnostic> {
        let detail = "No folder here or below has a `backend` block or a terragrunt.hcl. Run the command \
                      in the folder above your roots, or list them in orogen-roots.hcl.";
        if self.members.is_empty() {
            Err(Diagnostic::error(codes::NO_ROOTS, detail))
        } else {
            Ok(())
        }
    }
}
