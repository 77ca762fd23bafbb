//! Copying every workspace's state from one backend to another.

use orogen_backend::DEFAULT_WORKSPACE;
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::StateBackend;
use crate::{Approval, Root, Timing, codes};

const OPERATION: &str = "migration";

/// One copy of all states, by `init`.
pub struct Migration<'a> {
    pub root: &'a Root,
    /// Do not ask.
    pub force: bool,
    /// Leave no state where one was copied from.
    pub clear_source: bool,
}

impl Migration<'_> {
    pub fn run(&self, from: &StateBackend, to: &StateBackend) -> Result<(), Diagnostics> {
        if !to.raw().has_workspaces() {
            return self.copy_current(from, to);
        }
        for name in from.workspaces()? {
            self.copy(&from.in_workspace(&name), &to.in_workspace(&name))?;
        }
        Ok(())
    }

    fn copy_current(&self, from: &StateBackend, to: &StateBackend) -> Result<(), Diagnostics> {
        let mut others = from.workspaces()?;
        others.retain(|name| *name != from.workspace);
        if !others.is_empty() {
            let detail = format!(
                "The new backend holds one state, so only the current workspace, {:?}, is offered \
                 to it. These stay where they were: {}.",
                from.workspace,
                others.join(", ")
            );
            self.root.warn(Diagnostic::warning(codes::WORKSPACES_NOT_COPIED, detail), Timing::Now);
        }
        self.copy(from, &to.in_workspace(DEFAULT_WORKSPACE))
    }

    fn copy(&self, from: &StateBackend, to: &StateBackend) -> Result<(), Diagnostics> {
        let (old_place, new_place) = (from.storage()?.location(), to.storage()?.location());
        let real = |place: &str| std::fs::canonicalize(place).unwrap_or_else(|_| place.into());
        if real(&old_place) == real(&new_place) {
            return Ok(());
        }
        let source = from.open(OPERATION)?;
        let file = source.file().filter(|file| !file.state.is_empty());
        // A first apply that was killed early has left warnings, but no state.
        if file.is_none() && !source.has_unsettled() {
            return Ok(());
        }
        let destination = to.open(OPERATION)?;
        if let Some(file) = &file {
            let present = destination.file().filter(|file| !file.state.is_empty());
            let is_copy = |present: &StateFile| {
                present.lineage == file.lineage && present.state.same_content(&file.state)
            };
            if !present.as_deref().is_some_and(is_copy) {
                let consequence = match present {
                    Some(present) => {
                        format!("It would REPLACE the state there: {}.", summary(&present))
                    }
                    None => "There is no state there yet.".into(),
                };
                let offer = format!(
                    "The state in {old_place} has {}.\nThe workspace {:?} now uses {new_place}.\n{consequence}",
                    summary(file),
                    from.workspace,
                );
                if !self.force && !self.root.prompt.approve(Approval::CopyState(&offer))? {
                    return Ok(());
                }
                destination.replace(file.followed_by(file.state.clone()))?;
            }
        }
        destination.inherit_unsettled(&source)?;
        if self.clear_source {
            source.clear()?;
        }
        Ok(())
    }
}

fn summary(file: &StateFile) -> String {
    let instances = file.state.instances().count();
    format!("{instances} resource instance(s), at serial {}", file.serial)
}
