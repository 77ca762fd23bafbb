//! Resources that are marked unhealthy, by hand or by a check. The next update replaces them.

use std::collections::{HashMap, HashSet};

use orogen_addr::InstanceAddr;
use orogen_state::State;
use orogen_syntax::Diagnostic;

use crate::provider::kinds_in_state;
use crate::record::{Event, Record};
use crate::resource_type::Cloud;

const UNHEALTHY: &str = "CHECK_FAILED";
const HEALTHY: &str = "CHECK_COMPLETE";

/// The id of each current object, by its address.
fn ids_in(state: &State) -> HashMap<String, String> {
    let id_of = |(addr, _, it): (InstanceAddr, _, &orogen_state::InstanceState)| {
        Some((addr.to_string(), it.current.as_ref()?.attributes.id()?))
    };
    state.instances().filter_map(id_of).collect()
}

impl Record {
    /// Marks the resource at `path` as unhealthy, with all that is inside it. Without a reason, takes the mark off.
    pub fn mark(
        &mut self,
        state: &State,
        path: &str,
        reason: Option<&str>,
    ) -> Result<(), Diagnostic> {
        self.resource(path)?;
        let inside = self.resources.iter().filter(|it| it.is_within(path));
        let verdicts = inside.map(|it| (it.path.clone(), reason.map(str::to_owned))).collect();
        let events = self.judge(state, verdicts);
        self.add_events(events);
        Ok(())
    }

    /// Takes in what a check has found: why each unhealthy resource is so, by its path. Returns the events of it.
    pub fn note_check(&mut self, state: &State, unhealthy: HashMap<String, String>) -> Vec<Event> {
        let count = unhealthy.len();
        // As in Heat, a resource that is found healthy loses its mark.
        let verdicts =
            self.resources.iter().map(|it| (it.path.clone(), unhealthy.get(&it.path).cloned()));
        let mut events = self.judge(state, verdicts.collect());
        events.push(match count {
            0 => Event::now("", HEALTHY.into(), "Stack CHECK completed successfully"),
            _ => Event::now("", UNHEALTHY.into(), &format!("Unhealthy resources: {count}")),
        });
        events
    }

    /// Sets or takes off the mark of each resource in `verdicts` that has an object.
    fn judge(&mut self, state: &State, verdicts: HashMap<String, Option<String>>) -> Vec<Event> {
        let (ids, mut events) = (ids_in(state), Vec::new());
        for entry in &self.resources {
            let (Some(verdict), Some(id)) = (verdicts.get(&entry.path), ids.get(&entry.address))
            else {
                continue;
            };
            if let Some(reason) = verdict {
                self.unhealthy.insert(entry.address.clone(), id.clone());
                events.push(Event::now(&entry.path, UNHEALTHY.into(), reason));
            } else if self.unhealthy.remove(&entry.address).is_some() {
                events.push(Event::now(&entry.path, HEALTHY.into(), "state changed"));
            }
        }
        events
    }

    /// The objects of `state` that an update replaces although their properties may be the same.
    pub fn due_replacements(&self, state: &State, cloud: &dyn Cloud) -> HashSet<InstanceAddr> {
        let (ids, kinds) = (ids_in(state), kinds_in_state(cloud));
        let is_due = |addr: &InstanceAddr| {
            let address = addr.to_string();
            self.unhealthy.get(&address).is_some_and(|id| ids.get(&address) == Some(id))
                || kinds
                    .get(addr.resource.type_name.as_str())
                    .is_some_and(|it| it.is_always_replaced)
        };
        state.instances().map(|(addr, ..)| addr).filter(is_due).collect()
    }
}
