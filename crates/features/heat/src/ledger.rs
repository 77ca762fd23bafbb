//! The state as an apply changes it. The provider reads it, and adds to the journal through it.

use std::collections::HashMap;
use std::sync::Arc;

use async_trait::async_trait;
use orogen_addr::{InstanceAddr, ProviderConfigAddr};
use orogen_state::{DeposedKey, InstanceState, Object, RecordError, Recorder, State, StateChange};
use parking_lot::Mutex;

use crate::Record;
use crate::lower::provider_address;

/// A stack's state as an apply changes it. The provider reads it, and adds to the journal through
/// it.
pub struct Ledger {
    contents: Mutex<LedgerContents>,
}

struct LedgerContents {
    state: State,
    /// The id of every object that the state has had in this run, with its resource.
    ids: HashMap<String, InstanceAddr>,
    /// Where changes go. Without it they stay in memory.
    journal: Option<(Arc<dyn Recorder>, Record)>,
}

fn ids_in(
    addr: InstanceAddr,
    instance: &InstanceState,
) -> impl Iterator<Item = (String, InstanceAddr)> {
    instance.objects().filter_map(move |(_, object)| Some((object.attributes.id()?, addr.clone())))
}

impl Ledger {
    /// Starts from the state that the run begins with.
    pub fn new(state: &State) -> Arc<Self> {
        let ids =
            state.instances().flat_map(|(addr, _, instance)| ids_in(addr, instance)).collect();
        let contents = LedgerContents { state: state.clone(), ids, journal: None };
        Arc::new(Self { contents: Mutex::new(contents) })
    }

    /// Prepares the ledger for an apply. Every state that reaches `journal` has `record` in it.
    pub fn open(&self, journal: Arc<dyn Recorder>, record: Record) {
        self.contents.lock().journal = Some((journal, record));
    }

    fn journal(&self) -> Option<Arc<dyn Recorder>> {
        self.contents.lock().journal.as_ref().map(|(journal, _)| journal.clone())
    }

    pub(crate) fn has_id(&self, id: &str) -> bool {
        self.contents.lock().ids.contains_key(id)
    }

    /// Returns the object that has this id, with the name of its type.
    pub(crate) fn with_id(&self, id: &str) -> Option<(String, Arc<Object>)> {
        let contents = self.contents.lock();
        let addr = contents.ids.get(id)?;
        let mut objects = contents.state.instance(addr)?.objects();
        let (_, object) = objects.find(|(_, it)| it.attributes.id().as_deref() == Some(id))?;
        Some((addr.resource.type_name.to_string(), object.clone()))
    }

    /// How many objects have a type of which `is_counted` holds.
    pub(crate) fn count(&self, is_counted: impl Fn(&str) -> bool) -> usize {
        let contents = self.contents.lock();
        let instances =
            contents.state.instances().filter(|(addr, ..)| is_counted(&addr.resource.type_name));
        instances.map(|(.., it)| it.objects().count()).sum()
    }

    pub(crate) fn has_type(&self, type_name: &str) -> bool {
        self.contents.lock().state.resources.keys().any(|addr| addr.resource.type_name == type_name)
    }

    pub(crate) fn instance(&self, addr: &InstanceAddr) -> InstanceState {
        self.contents.lock().state.instance(addr).cloned().unwrap_or_default()
    }

    pub(crate) fn count_tainted(&self, type_name: &str) -> usize {
        let contents = self.contents.lock();
        let instances =
            contents.state.instances().filter(|(addr, ..)| addr.resource.type_name == type_name);
        instances.flat_map(|(.., it)| it.objects()).filter(|(_, object)| object.tainted).count()
    }

    /// Stores an object that is still being made, beside those that its resource had `before`.
    /// The engine's own record of the instance replaces this when the create ends.
    pub(crate) async fn hold(
        &self,
        addr: &InstanceAddr,
        before: &InstanceState,
        object: Object,
    ) -> Result<(), RecordError> {
        let mut instance = before.clone();
        let key = instance.current.is_some().then(DeposedKey::random);
        instance.set_object(key.as_ref(), Some(Arc::new(object)));
        let provider = ProviderConfigAddr {
            module: Default::default(),
            provider: provider_address(),
            alias: None,
        };
        self.record(StateChange::Instance { addr: addr.clone(), provider, instance, settled: None })
            .await
    }
}

#[async_trait]
impl Recorder for Ledger {
    async fn begin(&self, state: &State) -> Result<(), RecordError> {
        let whole = {
            let mut contents = self.contents.lock();
            contents.state = state.clone();
            contents.journal.as_ref().map(|(_, record)| record.put_in(state))
        };
        match self.journal().zip(whole) {
            Some((journal, whole)) => journal.begin(&whole).await,
            None => Ok(()),
        }
    }

    async fn record(&self, change: StateChange) -> Result<(), RecordError> {
        {
            let mut contents = self.contents.lock();
            contents.state.apply(&change);
            if let StateChange::Instance { addr, instance, .. } = &change {
                contents.ids.extend(ids_in(addr.clone(), instance));
            }
        }
        // A checkpoint says more than the engine's note that a create has begun, which only makes the
        // next run tell the user to look for the object by hand.
        match self.journal().filter(|_| !matches!(change, StateChange::Started { .. })) {
            Some(journal) => journal.record(change).await,
            None => Ok(()),
        }
    }
}

/// Makes an old object current again where its replacement failed, so that it is kept if it still suits.
/// With `wanted`, it also undoes replacements that succeeded, back to the objects of that state.
pub fn restore_replaced(state: &mut State, wanted: Option<&State>) {
    for (addr, resource) in &mut state.resources {
        for (key, instance) in &mut resource.instances {
            let wanted = wanted.and_then(|state| state.object(&addr.instance(key.clone()), None));
            let wanted = wanted.and_then(|object| object.attributes.id());
            let Some(current) = &mut instance.current else { continue };
            let mut sound = instance.deposed.values_mut().filter(|object| !object.tainted);
            let old = match wanted {
                Some(id) => sound.find(|object| object.attributes.id().as_ref() == Some(&id)),
                None => sound.next().filter(|_| current.tainted && sound.next().is_none()),
            };
            if let Some(old) = old {
                std::mem::swap(current, old);
            }
        }
    }
}
