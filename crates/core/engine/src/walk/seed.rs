//! Gives resources the values that a state or a plan holds for them, without asking any provider.

use std::collections::BTreeMap;

use orogen_addr::{InstanceKey, ResourceAddr};
use orogen_config::Repetition;
use orogen_state::State;
use orogen_state::plan::{Action, Plan, PlanMode};
use orogen_value::Value;

use super::{Frame, Walk};
use crate::dag::Outcome;
use crate::program::{ResourceItem, Slot};

impl Walk<'_> {
    pub fn seed_from_state(
        &self,
        frame: &Frame,
        slot: Slot,
        item: &ResourceItem<'_>,
        state: &State,
    ) -> Outcome {
        let addr = frame.resource_addr(&item.block.addr);
        frame.set_instances(slot, self.stored_values(&addr, item, state, |_| true)?);
        Ok(())
    }

    /// Gives a resource its planned values. What is to be destroyed is gone for the rest of the
    /// configuration, unless everything is being destroyed: providers may need those values until
    /// the end.
    pub fn seed_from_plan(
        &self,
        frame: &Frame,
        slot: Slot,
        item: &ResourceItem<'_>,
        plan: &Plan,
    ) -> Outcome {
        let addr = frame.resource_addr(&item.block.addr);
        let planned: BTreeMap<_, _> = (plan.changes[plan.positions_of(&addr)].iter())
            .filter(|change| change.deposed.is_none())
            .map(|change| (&change.addr.key, change))
            .collect();
        let is_left_out = |key: &InstanceKey| {
            !planned.contains_key(key)
                && plan.spared.binary_search(&addr.instance(key.clone())).is_err()
        };
        let mut values = self.stored_values(&addr, item, &plan.prior_state, is_left_out)?;
        values.extend(planned.into_iter().filter_map(|(key, change)| match change.action {
            Action::Delete | Action::Forget if plan.mode == PlanMode::Destroy => {
                Some((key.clone(), change.before.clone()))
            }
            Action::Delete | Action::Forget => None,
            _ => Some((key.clone(), item.mark(&change.after, &[]))),
        }));
        if values.is_empty() && matches!(item.block.repetition, Repetition::Single) {
            // Terraform and OpenTofu know no type for an object that is not to exist, and outputs
            // record that.
            values.insert(InstanceKey::None, Value::DYNAMIC);
        }
        frame.set_instances(slot, values);
        Ok(())
    }

    pub fn stored_values(
        &self,
        addr: &ResourceAddr,
        item: &ResourceItem<'_>,
        state: &State,
        is_wanted: impl Fn(&InstanceKey) -> bool,
    ) -> Outcome<BTreeMap<InstanceKey, Value>> {
        let stored = state.resources.get(addr).into_iter().flat_map(|resource| &resource.instances);
        stored
            .filter(|(key, _)| is_wanted(key))
            .filter_map(|(key, instance)| Some((key, instance.current.as_ref()?)))
            .map(|(key, object)| {
                let value = item.decode(object);
                let value = value.map_err(|error| error.with_address(addr.instance(key.clone())));
                Ok((key.clone(), self.report(value)?))
            })
            .collect()
    }
}
