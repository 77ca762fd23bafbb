//! Heat stacks: where they are kept, and how the engine is run over them.
//!
//! The stack NAME is the workspace `stack-NAME` of the root's backend.

mod change;
mod files;
mod handover;
mod keeper;
mod operate;
mod pass;
mod progress;
mod run;

use std::sync::Arc;

use orogen_backend::{Layout, Store};
use orogen_heat::{Changes, Definition, Inspection, Lowered, Purpose, Record};
use orogen_openstack::OpenStack;
use orogen_state::{State, StateFile};
use orogen_syntax::{Diagnostic, Diagnostics, did_you_mean};

use crate::run::APPLY_OPERATION;
use crate::store::StateBackend;
use crate::{Root, codes};
pub use change::{StackOutcome, StackPlan, StackRequest};
pub use handover::AdoptRequest;
use run::{Source, StackRun};

const PREFIX: &str = "stack-";

/// The Heat stacks in a root's backend. [`Root::stacks`] gives it.
pub struct Stacks<'a> {
    root: &'a Root,
    backend: StateBackend,
    cloud: Arc<OpenStack>,
}

/// A stack's state, apart from its record.
struct Stored {
    record: Option<Record>,
    state: State,
}

impl Stored {
    fn of(file: Option<Arc<StateFile>>) -> Result<Self, Diagnostic> {
        let mut state = file.map(|file| file.state.clone()).unwrap_or_default();
        let mut record = Record::take(&mut state)?;
        record.iter_mut().for_each(|record| record.catch_up(&state));
        Ok(Self { record, state })
    }
}

impl Root {
    /// Finds the backend that holds the stacks. `settings` are those of `clouds.yaml`, such as `cloud` or
    /// `region_name`, and win over it and over the `OS_*` variables.
    pub fn stacks(&self, settings: &[(String, String)]) -> Result<Stacks<'_>, Diagnostics> {
        Ok(Stacks {
            root: self,
            backend: StateBackend::load(self)?,
            cloud: self.openstack(settings),
        })
    }

    /// Checks a Heat template and all that it includes, without values for its parameters and without a cloud.
    pub fn validate_template(&self, changes: &Changes) -> Result<Lowered, Diagnostics> {
        let (stack, earlier) = (Record::new("stack"), Definition::default());
        let mut run = StackRun::new(self, self.openstack(&[]), stack.clone(), State::default());
        run.lower(
            &Source { stack, earlier, changes: changes.clone(), purpose: Purpose::Validate },
            None,
        )
    }

    /// The name of every type that a Heat template can use, sorted.
    pub fn resource_types(&self) -> Vec<&'static str> {
        orogen_heat::resource_types(&*self.openstack(&[])).iter().map(|it| it.name).collect()
    }

    fn openstack(&self, settings: &[(String, String)]) -> Arc<OpenStack> {
        Arc::new(OpenStack::new(self.environment.clone(), settings.to_vec()))
    }
}

impl Stacks<'_> {
    /// A backend without workspaces holds one stack, in its only state.
    fn place(&self, name: &str) -> StateBackend {
        let only = self.backend.only_workspace();
        self.backend.in_workspace(&only.unwrap_or_else(|| format!("{PREFIX}{name}")))
    }

    fn names(&self) -> Result<Vec<String>, Diagnostic> {
        if self.backend.only_workspace().is_some() {
            return Ok(vec![String::new()]);
        }
        let workspaces = self.backend.workspaces()?;
        Ok(workspaces.iter().filter_map(|it| it.strip_prefix(PREFIX)).map(str::to_owned).collect())
    }

    fn read(&self, name: &str) -> Result<Option<Record>, Diagnostics> {
        let place = self.place(name);
        Ok(if self.is_absent(&place)? { None } else { Stored::of(place.read()?)?.record })
    }

    /// In an organization, a workspace that does not exist can be neither read nor locked.
    fn is_absent(&self, place: &StateBackend) -> Result<bool, Diagnostic> {
        let needs_creating = self.backend.raw().layout() == Layout::OnlyNamed;
        Ok(needs_creating && !self.backend.workspaces()?.contains(&place.workspace))
    }

    /// The record of every stack.
    pub fn all(&self) -> Result<Vec<Record>, Diagnostics> {
        self.names()?.iter().filter_map(|name| self.read(name).transpose()).collect()
    }

    /// The record of the stack with this name or id.
    pub fn find(&self, name: &str) -> Result<Record, Diagnostics> {
        if is_name(name)
            && let Some(record) = self.read(name)?.filter(|record| record.name == name)
        {
            return Ok(record);
        }
        let mut all = self.all()?;
        match all.iter().position(|record| record.id == name) {
            Some(index) => Ok(all.swap_remove(index)),
            None => Err(not_found(name, &did_you_mean(name, all.iter().map(|it| &it.name))).into()),
        }
    }

    /// The record of the stack with this name or id, or of the stack that holds a nested one of that name or id.
    /// Beside it is what starts the paths of that one's resources, such as `group/0/`.
    pub fn find_nested(&self, name: &str) -> Result<(Record, String), Diagnostics> {
        self.find(name).map(|record| (record, String::new())).or_else(|errors| {
            let holder = self.all()?.into_iter().find_map(|record| {
                let is_named = |it: &&orogen_heat::Entry| {
                    it.nested.as_ref().is_some_and(|it| it.name == name || it.id == name)
                };
                let prefix = format!("{}/", record.resources.iter().find(is_named)?.path);
                Some((record, prefix))
            });
            holder.ok_or(errors)
        })
    }

    /// The stack with this name or id, with its template and its objects.
    pub fn inspect(&self, name: &str) -> Result<Inspection, Diagnostics> {
        let name = self.find(name)?.name;
        let Stored { record, state } = Stored::of(self.place(&name).read()?)?;
        Ok(Inspection::new(record.ok_or_else(|| not_found(&name, ""))?, &state, &*self.cloud))
    }

    /// Locks the stack with this name or id.
    fn open(&self, name: &str) -> Result<(Arc<Store>, Record, State), Diagnostics> {
        let name = self.find(name)?.name;
        let (store, stored) = self.lock(&name)?;
        Ok((store, stored.record.ok_or_else(|| not_found(&name, ""))?, stored.state))
    }

    fn lock(&self, name: &str) -> Result<(Arc<Store>, Stored), Diagnostics> {
        let place = self.place(name);
        if self.is_absent(&place)? {
            place.create_workspace()?;
        }
        let store = place.open(APPLY_OPERATION)?;
        let stored = Stored::of(store.file())?;
        Ok((Arc::new(store), stored))
    }

    /// Removes the place of a stack that has no objects and no record any more.
    fn vacate(&self, store: &Store) -> Result<(), Diagnostic> {
        if self.backend.only_workspace().is_some() {
            store.close();
            return Ok(());
        }
        let removed = store.remove();
        removed.map_err(|error| {
            error.into_diagnostic(
                codes::STATE_NOT_REMOVED.titled("Cannot remove the stack's empty state"),
            )
        })
    }
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() <= 200
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
}

fn check_name(name: &str) -> Result<(), Diagnostic> {
    let detail =
        "Start it with a letter, and use up to 200 letters, digits, dashes, dots and underscores.";
    if is_name(name) { Ok(()) } else { Err(Diagnostic::error(codes::INVALID_STACK_NAME, detail)) }
}

fn not_found(name: &str, hint: &str) -> Diagnostic {
    let detail = format!("There is no stack {name:?} in this folder or its backend.{hint}");
    Diagnostic::error(codes::UNKNOWN_STACK, detail)
}
