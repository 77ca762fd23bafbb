//! `replace_triggered_by`.

use std::collections::BTreeMap;

use orogen_addr::{InstanceKey, ResourceAddr};
use orogen_config::{AddressStep, Trigger};
use orogen_state::plan::{Action, ResourceChange};
use orogen_syntax::Diagnostic;
use orogen_value::{Path, PathStep, Value};
use rustc_hash::FxHashMap;

use super::Planner;
use crate::dag::Outcome;
use crate::object::Declared;
use crate::program::instance_key;

/// What is planned for the resources that some trigger names.
#[derive(Default)]
pub(super) struct Triggers(FxHashMap<ResourceAddr, Planned>);

#[derive(Default)]
struct Planned {
    any_changes: bool,
    /// Before and after, for each instance that is updated or replaced.
    instances: BTreeMap<InstanceKey, Option<(Value, Value)>>,
}

impl Triggers {
    /// `stored` is the object before it was refreshed. One that vanished and is made again has been
    /// replaced as surely as any other.
    pub fn record(&mut self, change: &ResourceChange, stored: Option<Value>) {
        let before = match change.action {
            Action::Update | Action::DeleteThenCreate | Action::CreateThenDelete => {
                Some(change.before.clone())
            }
            Action::Create => stored,
            _ => None,
        };
        let planned = self.0.entry(change.addr.resource_addr()).or_default();
        planned.any_changes |= before.is_some();
        planned
            .instances
            .insert(change.addr.key.clone(), before.map(|before| (before, change.after.clone())));
    }
}

impl Planner<'_> {
    pub(super) fn is_triggered(&self, declared: Declared<'_>) -> Outcome<bool> {
        for trigger in &declared.item.block.lifecycle.replace_triggered_by {
            if self.fires(declared, trigger)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn fires(&self, declared: Declared<'_>, trigger: &Trigger) -> Outcome<bool> {
        let steps = trigger.steps.iter().map(|step| match step {
            AddressStep::Attribute(name) => Ok(PathStep::Attr(name.clone())),
            AddressStep::Index(index) => {
                Ok(PathStep::Key(declared.env.evaluate(index)?.without_marks_deep()))
            }
        });
        let steps = steps.collect::<Outcome<Vec<_>>>()?;
        let (key, path) = match &steps[..] {
            [PathStep::Key(key), path @ ..] => (instance_key(key).unwrap_or_default(), path),
            path => (InstanceKey::None, path),
        };
        let addr = declared.env.frame.resource_addr(&trigger.resource);
        let triggers = self.triggers.borrow();
        let fires = triggers.0.get(&addr).and_then(|planned| {
            if steps.is_empty() {
                return Some(planned.any_changes);
            }
            let path = Path::from(path.to_vec());
            let part = |value: &Value| path.apply(value).map(|part| part.without_marks_deep());
            let changed = planned.instances.get(&key)?.as_ref();
            Some(
                changed
                    .is_some_and(|(before, after)| path.is_empty() || part(before) != part(after)),
            )
        });
        fires.ok_or_else(|| {
            let detail = format!(
                "The plan has no instance {}, so it cannot trigger a replacement.",
                addr.instance(key)
            );
            self.walk.fail(
                Diagnostic::error("Invalid replace_triggered_by reference", detail)
                    .at(trigger.span),
            )
        })
    }
}
