//! Copying every workspace's state from one backend to another.

use orogen_backend::{DEFAULT_WORKSPACE, Layout, check_workspace_name};
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use super::StateBackend;
use crate::{Approval, Question, Root, Timing, codes};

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
    /// Gives the new name of the current workspace, if it has one.
    pub fn run(
        &self,
        from: &StateBackend,
        to: &StateBackend,
    ) -> Result<Option<String>, Diagnostics> {
        let names = from.workspaces()?;
        let current = if let [only] = &names[..] { only } else { &from.workspace };
        if let Some(only) = to.only_workspace() {
            self.warn_of_others(&names, current);
            if names.contains(current) {
                let (from, to) = (from.in_workspace(current), to.in_workspace(&only));
                if !is_in_place(&from, &to) {
                    self.copy(&from, || Ok(to))?;
                }
            }
            return Ok(None);
        }
        let mut renamed = None;
        for name in &names {
            let from = from.in_workspace(name);
            let new_name = match self.same_workspace(&from, to)? {
                Some(name) => Some(name),
                None if is_in_place(&from, &to.in_workspace(name)) => None,
                None => self.copy(&from, || Ok(to.in_workspace(&self.new_name(&from, to)?)))?,
            };
            renamed = new_name.filter(|it| name == current && *it != to.workspace).or(renamed);
        }
        Ok(renamed)
    }

    fn warn_of_others(&self, names: &[String], current: &str) {
        let others = Vec::from_iter(names.iter().map(String::as_str).filter(|it| *it != current));
        if !others.is_empty() {
            let detail = format!(
                "The new backend holds one state, so only the current workspace, {current:?}, is \
                 offered to it. These stay where they were: {}.",
                others.join(", ")
            );
            self.root.warn(Diagnostic::warning(codes::WORKSPACES_NOT_COPIED, detail), Timing::Now);
        }
    }

    /// If a `cloud` block leads to the organization that the state is in already, this gives the workspace the
    /// block's tags, and returns its name there.
    fn same_workspace(
        &self,
        from: &StateBackend,
        to: &StateBackend,
    ) -> Result<Option<String>, Diagnostic> {
        let name = from.remote.as_ref().and_then(|it| it.name_in_organization(&from.workspace));
        let cloud = to.remote.as_ref().filter(|_| to.settings.kind().is_cloud());
        let Some((name, cloud)) = name.zip(cloud) else { return Ok(None) };
        if from.address() != to.in_workspace(&name).address() {
            return Ok(None);
        }
        let adopted = cloud.adopt_workspace(&name);
        adopted.map_err(|error| error.into_diagnostic(codes::CANNOT_CREATE_WORKSPACE))?;
        Ok(Some(name))
    }

    fn new_name(&self, from: &StateBackend, to: &StateBackend) -> Result<String, Diagnostic> {
        let workspace = from.workspace.as_str();
        if to.raw().layout() == Layout::DefaultAndNamed {
            return Ok(from.only_workspace().map_or(workspace, |_| DEFAULT_WORKSPACE).into());
        }
        let is_unnamed = workspace == DEFAULT_WORKSPACE;
        let chosen = self.root.workspace_override().filter(|_| is_unnamed).map(String::from);
        // A `cloud` block has no prefix, so a name such as `prod` may be too short for a whole organization.
        let may_ask = is_unnamed || !self.force && to.settings.kind().is_cloud();
        let ask = || may_ask.then(|| self.root.prompt.answer(Question::NewName { workspace }))?;
        let name = chosen.or_else(ask).unwrap_or_else(|| workspace.into());
        if name == DEFAULT_WORKSPACE {
            let detail = "The default workspace has a state, and the new backend has no default \
                          workspace. Give the name that it is to have in TF_WORKSPACE, for this command.";
            let summary = codes::CANNOT_CREATE_WORKSPACE.titled("The workspace needs a name");
            return Err(Diagnostic::error(summary, detail));
        }
        check_workspace_name(&name).map(|()| name)
    }

    /// `to` is called only if there is something to copy. Gives the workspace that has the state now.
    fn copy(
        &self,
        from: &StateBackend,
        to: impl FnOnce() -> Result<StateBackend, Diagnostic>,
    ) -> Result<Option<String>, Diagnostics> {
        let source = from.open(OPERATION)?;
        let file = source.file().filter(|file| !file.state.is_empty());
        // A first apply that was killed early has left warnings, but no state.
        if file.is_none() && !source.has_unsettled() {
            return Ok(None);
        }
        let to = to()?;
        let (old_place, new_place) = (source.location(), to.storage()?.location());
        if is_in_place(from, &to) {
            return Ok(Some(to.workspace));
        }
        to.create_workspace()?;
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
                    return Ok(None);
                }
                destination.replace(file.followed_by(file.state.clone()))?;
            }
        }
        destination.inherit_unsettled(&source)?;
        if self.clear_source {
            source.clear()?;
        }
        Ok(Some(to.workspace))
    }
}

/// Tells whether both lead to one state. That takes no lock, and sends nothing.
fn is_in_place(from: &StateBackend, to: &StateBackend) -> bool {
    let real = |backend: &StateBackend| {
        let place = backend.storage().ok()?.location();
        Some(orogen_platform::file::real_path(&place).unwrap_or_else(|_| place.into()))
    };
    real(from).is_some_and(|place| Some(place) == real(to))
}

fn summary(file: &StateFile) -> String {
    let instances = file.state.instances().count();
    format!("{instances} resource instance(s), at serial {}", file.serial)
}
