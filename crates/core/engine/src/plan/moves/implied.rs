//! The moves that need no `moved` block: a resource or a module that gains `count` keeps its objects at
//! index 0, and the reverse. They apply to what the written moves leave at an address that is not declared.

use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, InstanceKey, Mode};
use orogen_config::Repetition;
use orogen_state::State;

use super::Entry;
use super::pattern::{AddrStep, FlatAddr, flatten, unflatten};
use crate::program::{Item, Program};

/// Whether any object has such a move to make.
pub(super) fn any(program: &Program<'_>, state: &State) -> bool {
    state.resources.iter().any(|(addr, resource)| {
        // The keys are in order, and those that can move come first.
        let mut keys = resource.instances.keys().take(2);
        keys.any(|key| destination(program, &flatten(&addr.instance(key.clone()))).is_some())
    })
}

/// Makes the moves, and tells whether there were any.
pub(super) fn run(
    program: &Program<'_>,
    entries: &mut BTreeMap<FlatAddr, Entry>,
    blocked: &mut Vec<(InstanceAddr, InstanceAddr)>,
) -> bool {
    let moves = entries.keys().filter_map(|from| Some((from.clone(), destination(program, from)?)));
    let mut has_moved = false;
    for (from, to) in moves.collect::<Vec<_>>() {
        match entries.get(&to) {
            // A written move has chosen another object for this place.
            Some(occupant) if flatten(&occupant.origin) != to => {}
            Some(_) => blocked.extend(unflatten(&from).zip(unflatten(&to))),
            None => {
                let entry = entries.remove(&from);
                entries.extend(entry.map(|entry| (to, entry)));
                has_moved = true;
            }
        }
    }
    has_moved
}

/// `from`, with the key of each step made to fit its block, if any has to change.
fn destination(program: &Program<'_>, from: &FlatAddr) -> Option<FlatAddr> {
    let (mut site, mut to) = (Program::ROOT, None::<FlatAddr>);
    for (depth, (block, key)) in from.iter().enumerate() {
        let unit = program.unit(site);
        let slot = match block {
            AddrStep::Module(name) => unit.names.calls.get(name.as_str()).copied(),
            AddrStep::Resource(resource) => unit.resource_slot(resource),
        };
        let repetition = match slot.map(|slot| (slot, &unit.items[slot])) {
            Some((slot, Item::Call(item))) => {
                site = program.sites[site].children[&slot];
                &item.call.repetition
            }
            Some((_, Item::Resource(item))) if item.mode() == Mode::Managed => {
                &item.block.repetition
            }
            _ => break,
        };
        let fitting = match (repetition, key) {
            (Repetition::Count(_), InstanceKey::None) => InstanceKey::Index(0),
            (Repetition::Single | Repetition::Enabled(_), InstanceKey::Index(0)) => {
                InstanceKey::None
            }
            _ => continue,
        };
        to.get_or_insert_with(|| from.clone())[depth].1 = fitting;
    }
    to
}
