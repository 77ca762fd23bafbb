//! Heat stacks: where they are kept, how the engine is run over them, and how they are shown.
//!
//! The stack NAME is the workspace `stack-NAME` of the working folder's backend.

mod change;
mod flags;
mod progress;
mod session;
mod sheet;
mod views;

use std::sync::Arc;

use orogen_backend::{DEFAULT_WORKSPACE, Store};
use orogen_heat::Record;
use orogen_state::{State, StateFile};
use orogen_syntax::{Diagnostic, Diagnostics, did_you_mean};

use crate::codes;
use crate::context::Context;
use crate::flags::{LockFlags, StatePathFlags, VariableFlags};
use crate::store::Stores;

pub use change::{Settings, validate};
pub use flags::{CloudFlags, InputFlags, UpdateFlags};
pub use sheet::{Sheet, SheetFlags};
pub use views::*;

const PREFIX: &str = "stack-";

pub struct Stacks<'a> {
    cx: &'a Context,
    stores: Stores,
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

impl<'a> Stacks<'a> {
    pub fn open(cx: &'a Context) -> Result<Self, Diagnostics> {
        cx.reserve_stdout();
        Ok(Self { cx, stores: Stores::load(cx, &VariableFlags::default())? })
    }

    /// A backend without workspaces holds one stack, in its only state.
    fn place(&self, name: &str) -> Stores {
        match self.stores.backend().has_workspaces() {
            true => self.stores.in_workspace(&format!("{PREFIX}{name}")),
            false => self.stores.in_workspace(DEFAULT_WORKSPACE),
        }
    }

    fn names(&self) -> Result<Vec<String>, Diagnostic> {
        if !self.stores.backend().has_workspaces() {
            return Ok(vec![String::new()]);
        }
        let workspaces = self.stores.workspaces()?;
        Ok(workspaces.iter().filter_map(|it| it.strip_prefix(PREFIX)).map(str::to_owned).collect())
    }

    fn read(&self, name: &str) -> Result<Option<Record>, Diagnostics> {
        Ok(Stored::of(self.place(name).read(self.cx, None)?)?.record)
    }

    pub fn all(&self) -> Result<Vec<Record>, Diagnostics> {
        self.names()?.iter().filter_map(|name| self.read(name).transpose()).collect()
    }

    /// By name or by id.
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

    fn lock(&self, name: &str, flags: &CloudFlags) -> Result<(Arc<Store>, Stored), Diagnostics> {
        let lock = LockFlags { lock: true, lock_timeout: flags.lock_timeout };
        let store = self.place(name).open(
            self.cx,
            &StatePathFlags::default(),
            &lock,
            "OperationTypeApply",
        )?;
        let stored = Stored::of(store.file())?;
        Ok((Arc::new(store), stored))
    }

    /// Removes the place of a stack that has no objects and no record any more.
    fn vacate(&self, name: &str, store: &Store) -> Result<(), Diagnostic> {
        if self.place(name).workspace == DEFAULT_WORKSPACE {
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

fn not_found(name: &str, hint: &str) -> Diagnostic {
    let detail = format!("There is no stack {name:?} in this folder or its backend.{hint}");
    Diagnostic::error(codes::UNKNOWN_STACK, detail)
}
