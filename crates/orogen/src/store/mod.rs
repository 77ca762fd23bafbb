//! How every command reaches the state: the workspace, the backend and the encryption that the working
//! folder has chosen.

mod backend;
mod edit;
mod encryption;
mod init;
mod migrate;
mod plan_file;
mod record;
mod remote_state;
mod root;
mod workspace;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use orogen_backend::{
    Access, Backend, Environment, LocalPaths, Remote, Settings, Storage, Store, StoreOptions,
};
use orogen_config::Module;
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics, Expr};
use orogen_value::Value;

use crate::codes;
use crate::context::{Context, setting};
use crate::flags::{LockFlags, StatePathFlags, VariableFlags};
use crate::variables::Variables;

pub use edit::{EditFlags, no_state, parse_address, required_state};
pub use encryption::Encryption;
pub use init::{BackendFlags, initialize};
pub use plan_file::{PlanOrState, check_fresh};
pub use remote_state::RemoteStates;
pub use workspace::{select_workspace, workspace, workspace_override};

/// Evaluates an expression in the root module, with only variables, locals and functions.
pub type Evaluate<'a> = &'a dyn Fn(&Expr) -> Result<Value, Diagnostics>;

/// A backend, the workspace that is current in it, and the keys to its states.
#[derive(Clone)]
pub struct Stores {
    pub workspace: String,
    pub encryption: Encryption,
    settings: Settings,
    /// `None` for the local backend. All of a command's workspaces share its connections.
    remote: Option<Remote>,
}

impl Stores {
    /// For a command that has not loaded the configuration.
    pub fn load(cx: &Context, flags: &VariableFlags) -> Result<Self, Diagnostics> {
        Self::load_with(cx, &Variables::collect(flags, cx.may_ask(true), cx)?)
    }

    /// For one that needs the variables itself too. A variable file may be a pipe, which is read only once.
    pub fn load_with(cx: &Context, variables: &Variables<'_>) -> Result<Self, Diagnostics> {
        root::with_root(cx, variables, |root, evaluate| Self::new(cx, root, evaluate))
    }

    /// Fails if the backend needs `init`.
    pub fn new(cx: &Context, root: &Module, evaluate: Evaluate<'_>) -> Result<Self, Diagnostics> {
        let encryption = Encryption::new(cx, root, evaluate)?;
        let settings = backend::initialized(cx, root, evaluate)?;
        Self::with(cx, settings, encryption)
    }

    fn with(cx: &Context, settings: Settings, encryption: Encryption) -> Result<Self, Diagnostics> {
        let remote = settings.remote(Environment::of_process, &cx.data_dir);
        Ok(Self { workspace: workspace(cx)?, encryption, settings, remote })
    }

    /// The same backend and keys, for another workspace.
    pub fn in_workspace(&self, name: &str) -> Self {
        Self { workspace: name.into(), ..self.clone() }
    }

    pub fn backend(&self) -> Box<dyn Backend> {
        self.backend_at(LocalPaths::default())
    }

    /// As in the references, a remote backend pays no heed to `paths`.
    fn backend_at(&self, paths: LocalPaths) -> Box<dyn Backend> {
        match &self.remote {
            Some(remote) => Box::new(remote.clone()),
            None => Box::new(self.settings.local(paths)),
        }
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// The current workspace's bytes and lock.
    pub fn storage(&self) -> Result<Box<dyn Storage>, Diagnostic> {
        self.storage_at(LocalPaths::default())
    }

    fn storage_at(&self, paths: LocalPaths) -> Result<Box<dyn Storage>, Diagnostic> {
        let storage = self.backend_at(paths).storage(&self.workspace);
        storage.map_err(|error| {
            error.into_diagnostic(codes::UNREADABLE_STATE.titled("Cannot reach the state"))
        })
    }

    pub fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        let names = self.backend().workspaces();
        names.map_err(|error| error.into_diagnostic(codes::CANNOT_LIST_WORKSPACES))
    }

    /// Reads the state, or the file that `-state` names, without a lock. What an interrupted apply
    /// had finished is included. `None` if there has never been a state.
    pub fn read(
        &self,
        cx: &Context,
        state_flag: Option<&str>,
    ) -> Result<Option<Arc<StateFile>>, Diagnostics> {
        let paths = LocalPaths { state: path(state_flag), ..LocalPaths::default() };
        let store = self.open_at(cx, paths, Access::Unlocked)?;
        cx.check_aside(store.announcements())?;
        Ok(store.file())
    }

    /// Locks and reads the state, to plan or to change it. `operation` is shown to those who find it
    /// locked. Warnings about an interrupted apply are held in `cx`.
    pub fn open(
        &self,
        cx: &Context,
        paths: &StatePathFlags,
        lock: &LockFlags,
        operation: &'static str,
    ) -> Result<Store, Diagnostics> {
        let paths = LocalPaths {
            state: path(paths.state.as_deref()),
            state_out: path(paths.state_out.as_deref()),
            backup: path(paths.backup.as_deref()),
            dated_backup: false,
        };
        let store = self.open_at(cx, paths, access(lock, operation))?;
        cx.check(store.warnings())?;
        Ok(store)
    }

    fn open_at(
        &self,
        cx: &Context,
        paths: LocalPaths,
        access: Access,
    ) -> Result<Store, Diagnostic> {
        let mut options = StoreOptions {
            access,
            cipher: self.encryption.state.clone(),
            report: report_late,
            ..StoreOptions::default()
        };
        options.persist_interval = persist_interval()?.unwrap_or(options.persist_interval);
        // Standard output may be a stream of JSON.
        let on_wait = || cx.terminal.print_error("Waiting for the state lock...\n");
        Store::open(self.storage_at(paths)?, options, &on_wait)
    }
}

static LATE_FAULTS: Mutex<Vec<Diagnostic>> = Mutex::new(Vec::new());

fn report_late(fault: Diagnostic) {
    LATE_FAULTS.lock().unwrap_or_else(PoisonError::into_inner).push(fault);
}

/// The errors that arose as stores were dropped, where no call could return them.
pub fn take_late_faults() -> Vec<Diagnostic> {
    std::mem::take(&mut LATE_FAULTS.lock().unwrap_or_else(PoisonError::into_inner))
}

/// An empty flag is no flag.
fn path(flag: Option<&str>) -> Option<PathBuf> {
    flag.filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn access(flags: &LockFlags, operation: &'static str) -> Access {
    if !flags.lock {
        return Access::Unlocked;
    }
    Access::Locked { operation, timeout: flags.lock_timeout }
}

fn persist_interval() -> Result<Option<Duration>, Diagnostic> {
    let parse = |text: String| {
        let seconds = text.parse().ok();
        (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())).ok_or_else(|| {
            let detail = format!("It must be a number of seconds, such as 20, not {text:?}.");
            Diagnostic::error(
                codes::INVALID_ENVIRONMENT_VARIABLE.titled("Invalid TF_STATE_PERSIST_INTERVAL"),
                detail,
            )
        })
    };
    setting("TF_STATE_PERSIST_INTERVAL").map(parse).transpose()
}

/// An error about a file of our own, such as `Cannot write x: No space left on device.`
fn file_error(action: &str, path: &std::path::Path, error: &std::io::Error) -> Diagnostic {
    let detail = format!("{}: {error}.", path.display());
    Diagnostic::error(codes::FILE_ERROR.titled(format!("Cannot {action}")), detail)
}
