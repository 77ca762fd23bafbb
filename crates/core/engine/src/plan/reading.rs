//! Reads the stored objects from their clouds: at each cloud's own pace, and without waiting for the graph.
//!
//! A refresh needs only an object's state and its provider's settings. So as soon as a provider is configured,
//! its objects are read, and each instance takes its answer when the walk reaches it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use async_lock::OnceCell;
use orogen_addr::{InstanceAddr, InstanceKey, Mode};
use orogen_state::Object;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Planner, Refresh};
use crate::dag::{NodeId, Outcome};
use crate::object::{ObjectHandle, Reading};
use crate::pace::{can_hurry, runs_programs};
use crate::program::{Program, ResourceItem};

/// The reads that do not wait for the graph.
#[derive(Default)]
pub(super) struct ReadAhead {
    /// Each object's reading, which is made by whoever asks first, and kept until its instance takes it.
    readings: FxHashMap<InstanceAddr, OnceCell<Cell<Option<Box<Reading>>>>>,
    /// The blocks that the walk has come to.
    pub reached: RefCell<FxHashSet<NodeId>>,
}

/// An object that can be read as soon as its provider is configured.
pub(super) struct EarlyObject<'e> {
    block: (NodeId, &'e ResourceItem<'e>),
    addr: InstanceAddr,
    object: &'e Object,
}

impl<'p> Planner<'p> {
    /// Lists the objects to read ahead, by the node of their provider, with those that the walk needs first in front.
    pub(super) fn prepare_read_ahead(&mut self) -> Vec<(NodeId, Vec<EarlyObject<'p>>)> {
        let program = self.walk.program;
        let is_plain = |item: &ResourceItem<'_>| {
            item.mode() == Mode::Managed && can_hurry(&item.provider, &item.schema)
        };
        let candidate = |node| program.item(node).as_resource().filter(|item| is_plain(item));
        if !self.reads_everything() || !self.stored.keys().any(|&node| candidate(node).is_some()) {
            return Vec::new();
        }
        let must_wait = behind_side_effects(program);
        let mut by_provider = BTreeMap::<_, Vec<_>>::new();
        for node in program.dag.sorted() {
            let (Some(item), Some(link)) = (candidate(node), program.provider_link(node)) else {
                continue;
            };
            // Which instance of a provider serves an object is known only once its block is evaluated.
            if must_wait[node] || !self.selection.nodes[node] || link.key.is_some() {
                continue;
            }
            for &(addr, resource) in self.stored.get(&node).into_iter().flatten() {
                for (key, instance) in &resource.instances {
                    let addr = addr.instance(key.clone());
                    if let Some(object) = instance.current.as_deref()
                        && object.provider_key == InstanceKey::None
                        && self.selection.admits(node, &addr)
                    {
                        self.read_ahead.readings.insert(addr.clone(), OnceCell::new());
                        let early = EarlyObject { block: (node, item), addr, object };
                        by_provider.entry(link.node).or_default().push(early);
                    }
                }
            }
        }
        by_provider.into_iter().collect()
    }

    /// Reads the objects of one provider. It reports nothing, and gives up once anything has failed.
    pub(super) async fn read_ahead(
        &self,
        provider: NodeId,
        objects: &[EarlyObject<'_>],
    ) -> Outcome {
        let walk = &self.walk;
        let read = async |EarlyObject { block, addr, object }: &EarlyObject<'_>| {
            let Ok(served) = walk.served_by(provider, &InstanceKey::None, addr) else { return };
            let schema = block.1.schema.clone();
            let handle = ObjectHandle::new(walk, addr.clone(), served, schema, Some(*block));
            let is_early = !self.read_ahead.reached.borrow().contains(&block.0);
            let read = async || {
                // Something that the block waits for may be what makes the read succeed.
                let reading = self.read(&handle, object).await;
                Cell::new(reading.filter(|reading| !(is_early && reading.has_failed())))
            };
            self.read_ahead.readings[addr].get_or_init(read).await;
        };
        let wanted = objects.iter().take_while(|_| !walk.has_failed_node());
        walk.all_reading(wanted.map(async |object| {
            read(object).await;
            Ok(())
        }))
        .await
    }

    /// Gives what the cloud says of an object. `None` leaves the reading to the usual path.
    pub(super) async fn reading(
        &self,
        handle: &ObjectHandle<'_>,
        object: &Object,
    ) -> Option<Box<Reading>> {
        if !self.reads_everything() {
            return None;
        }
        match self.read_ahead.readings.get(&handle.addr).filter(|_| handle.deposed.is_none()) {
            Some(cell) => {
                cell.get_or_init(async || Cell::new(self.read(handle, object).await)).await.take()
            }
            None => self.read(handle, object).await,
        }
    }

    async fn read(&self, handle: &ObjectHandle<'_>, object: &Object) -> Option<Box<Reading>> {
        if self.request.moves.former_type(&handle.addr).is_some() || !handle.provider.is_settled {
            return None;
        }
        Box::pin(handle.read_quietly(object)).await.map(Box::new)
    }

    fn reads_everything(&self) -> bool {
        self.refresh_mode() == Refresh::All
    }
}

/// Marks the nodes that wait for an ephemeral resource or a program, other than through their provider.
/// Such a thing may open the tunnel that a read needs.
fn behind_side_effects(program: &Program<'_>) -> Vec<bool> {
    let has_effects = |(_, item): &(NodeId, &ResourceItem<'_>)| match item.mode() {
        Mode::Data => runs_programs(&item.schema),
        mode => mode == Mode::Ephemeral,
    };
    let sources = program.resources().filter(has_effects).map(|(node, _)| node);
    program.dag.reversed().reach(sources, |_, waiter| program.provider_item(waiter).is_none())
}
