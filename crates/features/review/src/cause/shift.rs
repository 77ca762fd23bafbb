//! Notices values that have moved from one `count` index to another, as when a list loses an element.

use orogen_addr::{ConfigResource, InstanceAddr, InstanceKey};
use orogen_value::{Path, Value};
use rustc_hash::FxHashMap;

use crate::difference::Difference;
use crate::index::{ChangeId, Index};

/// Finds values that have moved from one instance of a block to another.
#[derive(Default)]
pub(super) struct Shifts {
    /// The instances whose addresses differ only in their innermost index.
    siblings: Option<FxHashMap<Family, Vec<ChangeId>>>,
    /// Which sibling had each value, unless several had it.
    owners: FxHashMap<(Family, Path), FxHashMap<Value, Option<ChangeId>>>,
}

type Family = (ConfigResource, Vec<InstanceKey>);

impl Shifts {
    /// The sibling that gives up the value that this instance takes.
    pub fn origin(
        &mut self,
        index: &Index<'_>,
        id: ChangeId,
        difference: &Difference,
    ) -> Option<ChangeId> {
        let siblings = self.siblings.get_or_insert_with(|| {
            let mut siblings = FxHashMap::<_, Vec<_>>::default();
            for (id, change) in
                index.plan.changes.iter().enumerate().filter(|(_, it)| it.deposed.is_none())
            {
                family(&change.addr)
                    .into_iter()
                    .for_each(|it| siblings.entry(it).or_default().push(id));
            }
            siblings
        });
        let part = |value: &Value| Some(difference.path.apply(value)?.without_marks_deep());
        let key = (family(&index.change(id).addr)?, difference.path.clone());
        let owners = self.owners.entry(key).or_insert_with_key(|(family, _)| {
            let mut owners = FxHashMap::default();
            for &sibling in siblings.get(family).into_iter().flatten() {
                if let Some(value) = part(&index.change(sibling).before) {
                    owners.entry(value).and_modify(|owner| *owner = None).or_insert(Some(sibling));
                }
            }
            owners
        });
        let value = difference.after.without_marks_deep();
        let owner = (*owners.get(&value)?)?;
        (owner != id && part(&index.change(owner).after) != Some(value)).then_some(owner)
    }
}

fn family(addr: &InstanceAddr) -> Option<Family> {
    let outer = addr.module.steps().iter().map(|step| &step.key);
    let mut keys: Vec<_> = outer.chain([&addr.key]).cloned().collect();
    *keys.iter_mut().rfind(|key| matches!(key, InstanceKey::Index(_)))? = InstanceKey::None;
    Some((addr.config(), keys))
}
