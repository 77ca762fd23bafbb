//! Editing a state by hand: moving, forgetting and tainting instances, and replacing a provider.
//!
//! No real object is touched.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use orogen_addr::{InstanceAddr, Mode, ProviderAddr, ResourceAddr, Target};
use orogen_backend::{LocalPaths, Store};
use orogen_platform::file::real_path;
use orogen_state::{Move, Object, State};
use orogen_syntax::{Diagnostic, Diagnostics};

use super::{MOVE_OPERATION, no_state};
use crate::store::{Encryption, StateBackend};
use crate::variables::Variables;
use crate::{Approval, Root, codes};

/// What [`Root::move_in_state`] is to move.
#[derive(Clone, Debug)]
pub struct MoveRequest {
    /// A module, a resource or an instance.
    pub from: Target,
    /// Its new address.
    pub to: Target,
    /// Move it into this other state file, which is created if need be.
    pub into_file: Option<PathBuf>,
    /// Where to keep the previous contents of that file.
    pub into_backup: Option<PathBuf>,
    /// Only say what would be moved.
    pub is_dry_run: bool,
}

impl Root {
    /// Gives a module, a resource or an instance another address, and returns each move that this took.
    pub fn move_in_state(&self, request: &MoveRequest) -> Result<Vec<Move>, Diagnostics> {
        let MoveRequest { from, to, into_file, into_backup, is_dry_run } = request;
        let backend = self.backend_to_edit()?;
        let (source, mut state) = open_existing(&backend, MOVE_OPERATION)?;
        let is_other =
            |path: &&PathBuf| !is_same_file(&self.resolve(path), source.location().as_ref());
        let other_store = match into_file.as_ref().filter(is_other) {
            Some(path) => {
                let paths = with_backup(Some(path.clone()), into_backup.clone());
                let other =
                    StateBackend::local(self, backend.encryption.clone())?.with_paths(paths);
                Some(other.open_quietly(MOVE_OPERATION)?)
            }
            None => None,
        };
        let mut other = other_store.as_ref().map(copy_of_state);
        let moves = state.move_to(from, to, other.as_mut()).map_err(|error| {
            let detail = format!("{from} cannot be moved to {to}: {error}. Nothing was changed.");
            Diagnostic::error(codes::INVALID_MOVE, detail)
        })?;
        if !is_dry_run {
            // In this order, a failure leaves the objects in both states rather than in neither.
            if let Some((store, other)) = other_store.zip(other) {
                store.save(&other)?;
            }
            source.save(&state)?;
        }
        Ok(moves)
    }

    /// Forgets the instances that `targets` select, and returns their addresses. Unless it `is_dry_run`, there
    /// must be at least one.
    pub fn remove_from_state(
        &self,
        targets: &[Target],
        is_dry_run: bool,
    ) -> Result<Vec<InstanceAddr>, Diagnostics> {
        let (store, mut state) = open_existing(&self.backend_to_edit()?, "state-rm")?;
        let mut removed = Vec::new();
        for target in targets {
            for addr in state.select(target) {
                state.remove_instance(&addr);
                removed.push(addr);
            }
        }
        if is_dry_run {
            return Ok(removed);
        }
        if removed.is_empty() {
            let detail = "The state has nothing there. `orogen state list` shows what it has.";
            return Err(Diagnostic::error(
                codes::INVALID_ADDRESS.titled("Invalid target address"),
                detail,
            )
            .into());
        }
        store.save(&state)?;
        Ok(removed)
    }

    /// Points the resources of the provider `from` at `to`. Unless `is_approved`, the prompt is asked first.
    ///
    /// Returns the resources that were changed, or `None` if the prompt turned it down.
    pub fn replace_provider(
        &self,
        from: &ProviderAddr,
        to: &ProviderAddr,
        is_approved: bool,
    ) -> Result<Option<Vec<ResourceAddr>>, Diagnostics> {
        let (store, mut state) = open_existing(&self.backend_to_edit()?, "state-replace-provider")?;
        let mut changed = Vec::new();
        for (addr, resource) in &mut state.resources {
            if resource.provider.provider == *from {
                resource.provider.provider = to.clone();
                changed.push(addr.clone());
            }
        }
        if !changed.is_empty() {
            if !is_approved
                && !self.prompt.approve(Approval::ReplaceProvider {
                    from,
                    to,
                    resources: &changed,
                })?
            {
                return Ok(None);
            }
            store.save(&state)?;
        }
        Ok(Some(changed))
    }

    /// Sets or removes the mark that makes the next apply replace an instance.
    ///
    /// If the state has no such instance, that is an error. With `allows_missing` it is a warning, and the
    /// result is false.
    pub fn set_tainted(
        &self,
        addr: &InstanceAddr,
        tainted: bool,
        allows_missing: bool,
    ) -> Result<bool, Diagnostics> {
        if tainted && addr.resource.mode != Mode::Managed {
            let detail = format!("{addr} is not a managed resource, so it is never replaced.");
            return Err(Diagnostic::error(codes::CANNOT_TAINT, detail).into());
        }
        let store = StateBackend::load(self)?.open(if tainted { "taint" } else { "untaint" })?;
        let mut state = copy_of_state(&store);
        let resource = state.resources.get_mut(&addr.resource_addr());
        let Some(object) =
            resource.and_then(|it| it.instances.get_mut(&addr.key)?.current.as_mut())
        else {
            let report = if allows_missing { Diagnostic::warning } else { Diagnostic::error };
            let detail = format!(
                "The state has no current object for {addr}. `orogen state list` shows its instances."
            );
            return self
                .check(report(codes::UNKNOWN_ADDRESS.titled("No such resource instance"), detail))
                .map(|()| false);
        };
        if !tainted && !object.tainted {
            let detail = format!("{addr} has no mark to remove.");
            return Err(Diagnostic::error(codes::NOT_TAINTED, detail).into());
        }
        Arc::<Object>::make_mut(object).tainted = tainted;
        store.save(&state)?;
        Ok(true)
    }

    /// With a state file named, the configured backend is not consulted, and need not be set up.
    fn backend_to_edit(&self) -> Result<StateBackend, Diagnostics> {
        let (variables, files) = (Variables::collect(self)?, self.state_files.clone());
        let backend = match files.input {
            Some(_) => StateBackend::local(self, Encryption::load(self, &variables)?)?,
            None => StateBackend::load_with(self, &variables)?,
        };
        Ok(backend.with_paths(LocalPaths {
            state_out: files.output,
            ..with_backup(files.input, files.backup)
        }))
    }
}

/// These commands always keep a backup. As in Terraform and OpenTofu, `-` means the default here.
fn with_backup(state: Option<PathBuf>, backup: Option<PathBuf>) -> LocalPaths {
    let backup = backup.filter(|path| path.as_os_str() != "-");
    LocalPaths { state, state_out: None, backup, dated_backup: true }
}

fn open_existing(
    backend: &StateBackend,
    operation: &'static str,
) -> Result<(Store, State), Diagnostic> {
    let store = backend.open_quietly(operation)?;
    let state = store.file().ok_or_else(no_state)?.state.clone();
    Ok((store, state))
}

fn copy_of_state(store: &Store) -> State {
    store.file().map(|file| file.state.clone()).unwrap_or_default()
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    real_path(a).is_ok_and(|a| real_path(b).is_ok_and(|b| a == b))
}
