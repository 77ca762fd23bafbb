use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_lite::future::block_on;
use orogen_addr::{InstanceAddr, ProviderConfigAddr};
use orogen_backend::encryption::Cipher;
use orogen_backend::{Access, Backend, LocalBackend, LocalPaths, Store, StoreOptions};
use orogen_state::plan::Action;
use orogen_state::{
    Attributes, InstanceState, Object, Recorder, Slot, State, StateChange, StateFile,
};
use orogen_syntax::Diagnostic;

pub const STATE: &str = "terraform.tfstate";
pub const JOURNAL: &str = ".terraform.tfstate.journal";
pub const LOCKED: Access = Access::Locked { operation: "test", timeout: Duration::ZERO };

/// A working folder. Snapshots are off unless `interval` is changed, so dropping a store in the
/// middle of an apply leaves what `kill -9` would.
pub struct Folder {
    dir: tempfile::TempDir,
    pub cipher: Cipher,
    pub paths: LocalPaths,
    pub interval: Duration,
}

impl Folder {
    pub fn new() -> Self {
        Self {
            dir: tempfile::tempdir().unwrap(),
            cipher: Cipher::default(),
            paths: LocalPaths::default(),
            interval: Duration::MAX,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn backend(&self) -> LocalBackend {
        let workspaces = self.path("terraform.tfstate.d");
        LocalBackend::new(Some(self.path(STATE)), Some(workspaces), self.paths.clone())
    }

    pub fn try_open(&self, access: Access) -> Result<Store, Diagnostic> {
        self.open_workspace("default", access)
    }

    pub fn open_workspace(&self, name: &str, access: Access) -> Result<Store, Diagnostic> {
        let options = StoreOptions {
            access,
            cipher: self.cipher.clone(),
            persist_interval: self.interval,
            rescue_dir: self.dir.path().into(),
            report: std::sync::Arc::new(|fault| panic!("{fault}")),
        };
        Store::open(self.backend().storage(name).unwrap(), options, &|| true)
    }

    pub fn open(&self) -> Store {
        self.try_open(LOCKED).unwrap()
    }

    pub fn refusal(&self) -> String {
        self.try_open(LOCKED).err().unwrap().to_string()
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn stored(&self, name: &str) -> StateFile {
        let file = StateFile::decode(self.read(name).as_bytes());
        file.unwrap().unwrap()
    }

    pub fn names(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.dir.path()).unwrap();
        let name = |entry: std::fs::DirEntry| entry.file_name().into_string().unwrap();
        let mut names: Vec<_> = entries.map(|entry| name(entry.unwrap())).collect();
        names.sort();
        names
    }
}

fn addr(name: &str) -> InstanceAddr {
    format!("a_b.{name}").parse().unwrap()
}

pub fn started(name: &str) -> StateChange {
    StateChange::Started { addr: addr(name), deposed: None, action: Action::Create }
}

pub fn created(name: &str) -> StateChange {
    let attributes = Attributes::Json(format!(r#"{{"id":"id-{name}"}}"#).into());
    let provider = ProviderConfigAddr::parse_instance(r#"provider["h.io/n/a"]"#);
    StateChange::Instance {
        addr: addr(name),
        provider: provider.unwrap().0,
        instance: InstanceState {
            current: Some(Arc::new(Object::new(attributes, 0))),
            ..InstanceState::default()
        },
        settled: Some(Slot::Current),
    }
}

pub fn state(names: &[&str]) -> State {
    let mut state = State::default();
    names.iter().for_each(|name| state.apply(&created(name)));
    state
}

pub fn apply(store: &Store, from: &[&str], changes: impl IntoIterator<Item = StateChange>) {
    block_on(store.begin(&state(from))).unwrap();
    for change in changes {
        block_on(store.record(change)).unwrap();
    }
}
