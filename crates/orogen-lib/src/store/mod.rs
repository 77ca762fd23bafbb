//! How every command reaches the state: the workspace, the backend and the encryption that a root has chosen.

mod backend;
mod caller;
mod encryption;
mod init;
mod migrate;
mod plan_file;
mod record;
mod remote_runs;
mod remote_state;
mod root_module;
mod unsupported;
mod workspace;

use std::sync::{Arc, Once};
use std::time::Duration;

use orogen_backend::{
    Access, Backend, Layout, LocalPaths, Remote, Settings, StateAddress, Storage, StorageError,
    Store, StoreOptions,
};
use orogen_config::Module;
use orogen_state::StateFile;
use orogen_syntax::{Diagnostic, Diagnostics};

use crate::root::file_error;
use crate::variables::Variables;
use crate::{Event, Locking, Root, StateFiles, Timing, codes};

pub use encryption::Encryption;
pub use init::{BackendSetup, initialize};
pub use plan_file::{PlanOrState, carried_schemas, check_fresh, unreadable_plan};
pub use remote_state::{RemoteStates, as_read};
pub use root_module::{Evaluate, evaluator, with_root_module};
pub use unsupported::unsupported_settings;

/// A backend, the workspace that is current in it, and the keys to its states.
#[derive(Clone)]
pub struct StateBackend {
    pub workspace: String,
    pub encryption: Encryption,
    root: Root,
    settings: Settings,
    /// `None` for the local backend. All of a command's workspaces share its connections.
    remote: Option<Remote>,
    /// The files that the local backend uses in place of its own.
    paths: LocalPaths,
}

impl StateBackend {
    /// Finds the backend for a command that has not loaded the configuration.
    pub fn load(root: &Root) -> Result<Self, Diagnostics> {
        Self::load_with(root, &Variables::collect(root)?)
    }

    /// The same, for a command that needs the variables too. A variable file may be a pipe, which is read only once.
    pub fn load_with(root: &Root, variables: &Variables<'_>) -> Result<Self, Diagnostics> {
        root_module::with_root_module(root, variables, |module, evaluate| {
            Self::new(root, module, evaluate)
        })
    }

    /// Finds the backend that `module` names. Fails if it needs `init`.
    pub fn new(root: &Root, module: &Module, evaluate: Evaluate<'_>) -> Result<Self, Diagnostics> {
        let encryption = Encryption::new(root, module, evaluate)?;
        let settings = backend::initialized(root, module, evaluate)?;
        Self::with(root, settings, encryption)
    }

    /// The local backend, whatever the configuration says.
    pub fn local(root: &Root, encryption: Encryption) -> Result<Self, Diagnostics> {
        Self::with(root, Settings::implicit(), encryption)
    }

    fn with(root: &Root, settings: Settings, encryption: Encryption) -> Result<Self, Diagnostics> {
        let remote = settings.remote(root.environment.clone(), &root.data_dir);
        let StateFiles { input, output, backup } = root.state_files.clone();
        Ok(Self {
            workspace: root.workspace()?,
            encryption,
            root: root.clone(),
            settings,
            remote: remote.map(|remote| {
                remote.listing_locks_in(&root.session.locks).called_by(caller::caller(root))
            }),
            paths: LocalPaths { state: input, state_out: output, backup, dated_backup: false },
        })
    }

    /// The same backend and keys, for another workspace.
    pub fn in_workspace(&self, name: &str) -> Self {
        Self { workspace: name.into(), paths: LocalPaths::default(), ..self.clone() }
    }

    /// The same backend, with other files if it is the local one.
    pub fn with_paths(self, paths: LocalPaths) -> Self {
        Self { paths, ..self }
    }

    /// The workspaces and their bytes.
    pub fn raw(&self) -> Box<dyn Backend> {
        match &self.remote {
            Some(remote) => Box::new(remote.clone()),
            None => Box::new(
                self.settings.local(self.paths.clone()).in_folder(self.root.environment.folder()),
            ),
        }
    }

    /// The name of the only workspace, in a backend that can hold no other.
    pub fn only_workspace(&self) -> Option<String> {
        match self.raw().layout() {
            Layout::Single(name) => Some(name),
            Layout::DefaultAndNamed | Layout::OnlyNamed => None,
        }
    }

    /// Creates the current workspace, unless it exists.
    pub fn create_workspace(&self) -> Result<(), Diagnostic> {
        (self.raw().create_workspace(&self.workspace))
            .map_err(|error| error.into_diagnostic(codes::CANNOT_CREATE_WORKSPACE))
    }

    pub fn is_in_folder_of(&self, root: &Root) -> bool {
        self.root.environment.folder() == root.environment.folder()
    }

    /// Where the current workspace's state is, if the settings are complete.
    pub fn address(&self) -> Option<StateAddress> {
        let (kind, arguments) = (self.settings.kind().name(), self.settings.arguments());
        StateAddress::new(kind, arguments, &self.workspace, &self.root.environment)
    }

    pub fn is_remote(&self) -> bool {
        self.remote.is_some()
    }

    /// The current workspace's bytes and lock.
    pub fn storage(&self) -> Result<Box<dyn Storage>, Diagnostic> {
        self.raw().storage(&self.workspace).map_err(unreachable)
    }

    pub fn workspaces(&self) -> Result<Vec<String>, Diagnostic> {
        self.raw()
            .workspaces()
            .map_err(|error| error.into_diagnostic(codes::CANNOT_LIST_WORKSPACES))
    }

    /// Reads the state without a lock. What an interrupted apply had finished is included. `None` if there
    /// has never been a state.
    pub fn read(&self) -> Result<Option<Arc<StateFile>>, Diagnostics> {
        let store = self.open_with(Access::Unlocked)?;
        self.root.check_with(store.announcements(), Timing::Aside)?;
        Ok(store.file())
    }

    /// As [`Self::read`], but if the credentials may read only outputs, the state has nothing else.
    pub fn read_outputs(&self) -> Result<Option<Arc<StateFile>>, Diagnostics> {
        self.read().or_else(|errors| {
            let bytes = self.remote.as_ref().map(|it| it.outputs_alone(&self.workspace));
            let Some(Ok(Some(bytes))) = bytes else { return Err(errors) };
            Ok(remote_state::decode_outputs(&bytes)?.map(Arc::new))
        })
    }

    /// Locks and reads the state, and warns of what an interrupted apply left. `operation` is shown to those
    /// who find it locked.
    pub fn open(&self, operation: &'static str) -> Result<Store, Diagnostics> {
        let store = self.open_quietly(operation)?;
        self.root.check(store.warnings())?;
        Ok(store)
    }

    /// As [`Self::open`], without the warnings.
    pub fn open_quietly(&self, operation: &'static str) -> Result<Store, Diagnostic> {
        self.check_remote_version()?;
        self.open_with(match self.root.locking {
            Locking::Off => Access::Unlocked,
            Locking::Wait(timeout) => Access::Locked { operation, timeout },
        })
    }

    fn open_with(&self, access: Access) -> Result<Store, Diagnostic> {
        let (root, observer) = (&self.root, self.root.observer.clone());
        let defaults = StoreOptions::default();
        let options = StoreOptions {
            access,
            cipher: self.encryption.state.clone(),
            persist_interval: persist_interval(root)?.unwrap_or(defaults.persist_interval),
            rescue_dir: root.environment.folder().to_owned(),
            report: Arc::new(move |error| observer.event(Event::LockNotReleased(error))),
        };
        let announced = Once::new();
        Store::open(self.storage()?, options, &|| {
            announced.call_once(|| root.tell(Event::WaitingForLock));
            !root.session.is_interrupted()
        })
    }
}

fn unreachable(error: StorageError) -> Diagnostic {
    error.into_diagnostic(codes::UNREADABLE_STATE.titled("Cannot reach the state"))
}

fn persist_interval(root: &Root) -> Result<Option<Duration>, Diagnostic> {
    let parse = |text: &str| {
        let seconds = text.parse().ok();
        (seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())).ok_or_else(|| {
            let detail = format!("It must be a number of seconds, such as 20, not {text:?}.");
            Diagnostic::error(
                codes::INVALID_ENVIRONMENT_VARIABLE.titled("Invalid TF_STATE_PERSIST_INTERVAL"),
                detail,
            )
        })
    };
    root.setting("TF_STATE_PERSIST_INTERVAL").map(parse).transpose()
}
