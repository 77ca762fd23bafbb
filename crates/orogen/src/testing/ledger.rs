//! The states of a test file. They live in memory, and reach the disk only if objects are left in them.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{fmt, mem};

use async_trait::async_trait;
use orogen_addr::Mode;
use orogen_platform::private;
use orogen_state::{RecordError, Recorder, State, StateChange, StateFile};

/// By the source of the module that each belongs to. Up to date even in the middle of an apply.
#[derive(Default)]
pub struct Ledger(Mutex<BTreeMap<String, State>>);

/// Objects that could not be destroyed.
pub struct Leftovers {
    /// Each instance, with the key of the object if it is deposed.
    pub objects: Vec<(String, Option<String>)>,
    saved_to: io::Result<String>,
}

impl Ledger {
    pub fn state(&self, key: &str) -> State {
        self.states().get(key).cloned().unwrap_or_default()
    }

    pub fn set(&self, key: &str, state: State) {
        self.states().insert(key.into(), state);
    }

    pub fn recorder<'a>(&'a self, key: &'a str) -> impl Recorder + 'a {
        Page { ledger: self, key }
    }

    /// Forgets a state, after saving it if it still has objects.
    pub fn close(&self, key: &str) -> Option<Leftovers> {
        Leftovers::of(self.states().remove(key)?)
    }

    pub fn abandon_all(&self) -> Vec<Leftovers> {
        mem::take(&mut *self.states()).into_values().filter_map(Leftovers::of).collect()
    }

    fn states(&self) -> MutexGuard<'_, BTreeMap<String, State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Page<'a> {
    ledger: &'a Ledger,
    key: &'a str,
}

#[async_trait]
impl Recorder for Page<'_> {
    async fn begin(&self, state: &State) -> Result<(), RecordError> {
        self.ledger.set(self.key, state.clone());
        Ok(())
    }

    async fn record(&self, change: StateChange) -> Result<(), RecordError> {
        self.ledger.states().entry(self.key.into()).or_default().apply(&change);
        Ok(())
    }
}

impl Leftovers {
    fn of(state: State) -> Option<Self> {
        let mut objects = Vec::new();
        for (addr, _, instance) in
            state.instances().filter(|(addr, ..)| addr.resource.mode == Mode::Managed)
        {
            objects.extend(
                instance
                    .objects()
                    .map(|(deposed, _)| (addr.to_string(), deposed.map(ToString::to_string))),
            );
        }
        (!objects.is_empty()).then(|| Self { objects, saved_to: save(state) })
    }
}

/// Never over an earlier file, which may be the only record of other objects.
fn save(state: State) -> io::Result<String> {
    let text = StateFile::new(state).encode().map_err(io::Error::other)?;
    let mut path = "errored_test.tfstate".to_owned();
    let mut number = 1;
    loop {
        match private::create_new(path.as_ref()) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            file => return file?.write_all(text.as_bytes()).map(|()| path),
        }
        path = format!("errored_test.{number}.tfstate");
    }
}

impl fmt::Display for Leftovers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "The test left these objects behind. Destroy them by hand:")?;
        for (addr, deposed) in &self.objects {
            match deposed {
                Some(key) => writeln!(f, "  - {addr} (deposed object {key})")?,
                None => writeln!(f, "  - {addr}")?,
            }
        }
        match &self.saved_to {
            Ok(path) => write!(f, "Their state is in {path}."),
            Err(error) => write!(f, "Their state could not be saved: {error}."),
        }
    }
}
