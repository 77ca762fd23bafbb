//! Finds destroys and creations that look like one object under a new address.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, InstanceKey, ModuleInstance, ResourceAddr, Target};
use orogen_state::plan::{Action, Reason};
use orogen_value::{Str, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::kind::ChangeKind;
use crate::index::{ChangeId, Index, lineage};

/// The most ways to fill in one resource type's attributes that are tried, as each costs a pass.
const MAX_SHAPES: usize = 64;

/// An object that is destroyed and one that is created, which look like a rename.
pub(crate) struct Rename {
    pub from: Target,
    pub to: Target,
}

impl Rename {
    pub fn block(&self) -> [String; 4] {
        let Self { from, to } = self;
        ["moved {".into(), format!("  from = {from}"), format!("  to   = {to}"), "}".into()]
    }
}

/// Finds the likely renames, each as wide as is right: a module, a resource, or one instance.
pub(crate) fn renames(index: &Index<'_>) -> Vec<Rename> {
    let mut pairs = pairs(index);
    // A new resource is often written just to get a new password or key. So an object that holds a
    // secret of its own moves only along with a module that other objects vouch for.
    pairs.retain(|&old, &mut new| !loses_secret(index, old, new));
    let settled = settled_modules(index);
    let mut verdicts = BTreeMap::new();
    let mut renames = BTreeMap::new();
    let mut covered = FxHashSet::default();
    for (&old, &new) in &pairs {
        let (from, to) = (&index.change(old).addr, &index.change(new).addr);
        let module = modules(index, from, to).into_iter().find(|ends| {
            *verdicts.entry(ends.clone()).or_insert_with(|| {
                let is_free = !settled.contains(&ends.0) && !settled.contains(&ends.1);
                is_free && is_gone(index, &ends.0) && module_fits(index, ends)
            })
        });
        if let Some((from, to)) = module
            && renames.insert(Target::Module(from.clone()), Target::Module(to.clone())).is_none()
        {
            covered.extend(
                [from, to].iter().flat_map(|module| index.changes_in(module).iter().copied()),
            );
        }
    }
    pairs.retain(|old, new| {
        !covered.contains(old)
            && !covered.contains(new)
            && index.change(*new).settled_attributes().next().is_some()
    });
    let mut whole = BTreeMap::new();
    for (&old, &new) in &pairs {
        let (from, to) = (&index.change(old).addr, &index.change(new).addr);
        let ends = (from.resource_addr(), to.resource_addr());
        let moves_whole = *(whole.entry(ends.clone()))
            .or_insert_with(|| resource_fits(index, &pairs, &ends.0, &ends.1));
        match moves_whole {
            true => renames.insert(Target::Resource(ends.0), Target::Resource(ends.1)),
            false => renames.insert(exactly(from), exactly(to)),
        };
    }
    renames.into_iter().map(|(from, to)| Rename { from, to }).collect()
}

/// Whether the old object has a secret that the provider would make afresh for the new one.
fn loses_secret(index: &Index<'_>, old: ChangeId, new: ChangeId) -> bool {
    let (before, after) = (&index.change(old).before, &index.change(new).after);
    before.as_entries().into_iter().flatten().any(|(name, value)| {
        value.deep_marks().is_sensitive()
            && !value.is_null()
            && after.get(name).is_some_and(|planned| planned.is_unknown())
    })
}

/// The module instances, and their calls, that objects stay in, move into or move out of. A move of
/// the whole would collide with those objects, or form a cycle with the blocks that moved them.
fn settled_modules(index: &Index<'_>) -> FxHashSet<ModuleInstance> {
    let mut settled = FxHashSet::default();
    for change in &index.plan.changes {
        let stays =
            !matches!(change.action, Action::Create | Action::Delete | Action::Read | Action::Open);
        let own = (stays || change.moved_from.is_some()).then_some(&change.addr);
        for module in own.into_iter().chain(&change.moved_from).flat_map(|it| lineage(&it.module)) {
            settled.insert(with_last_key(&module, InstanceKey::None));
            settled.insert(module);
        }
    }
    settled
}

fn with_last_key(module: &ModuleInstance, key: InstanceKey) -> ModuleInstance {
    let mut steps = module.steps().to_vec();
    if let Some(last) = steps.last_mut() {
        last.key = key;
    }
    steps.into_iter().collect()
}

fn exactly(addr: &InstanceAddr) -> Target {
    if addr.key.is_none() {
        Target::Resource(addr.resource_addr())
    } else {
        Target::Instance(addr.clone())
    }
}

/// The moves of a module that would take `from` to `to`, the widest first.
fn modules(
    index: &Index<'_>,
    from: &InstanceAddr,
    to: &InstanceAddr,
) -> Vec<(ModuleInstance, ModuleInstance)> {
    let (a, b) = (from.module.steps(), to.module.steps());
    let shared = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    let (a, b) = (&a[..a.len() - shared], &b[..b.len() - shared]);
    let (Some(last_a), Some(last_b)) = (a.last(), b.last()) else {
        return Vec::new();
    };
    let [a, b] = [a, b].map(|steps| ModuleInstance::from_iter(steps.to_vec()));
    let mut modules = Vec::new();
    if from.resource == to.resource && from.key == to.key {
        if last_a.key == last_b.key && index.config.descendant(&a.path()).is_none() {
            modules
                .push((with_last_key(&a, InstanceKey::None), with_last_key(&b, InstanceKey::None)));
        }
        if !(last_a.key.is_none() && last_b.key.is_none()) {
            modules.push((a, b));
        }
    }
    modules
}

/// Whether a module instance is no longer declared. A `moved` block cannot start from one that is.
fn is_gone(index: &Index<'_>, module: &ModuleInstance) -> bool {
    index.config.descendant(&module.path()).is_none()
        || (index.changes_in(module).iter().map(|&id| index.change(id)))
            .filter(|change| change.addr.module.steps().starts_with(module.steps()))
            .all(|change| change.reason == Some(Reason::DeleteBecauseNoModule))
}

/// Whether each object of the module that is planned anew at its place in `to` has every planned value.
fn module_fits(index: &Index<'_>, (from, to): &(ModuleInstance, ModuleInstance)) -> bool {
    let depth = from.steps().len();
    let is_whole_call = [from, to].iter().all(|it| *it == &with_last_key(it, InstanceKey::None));
    index.changes_in(from).iter().all(|&id| {
        let old = index.change(id);
        let (own, below) = old.addr.module.steps().split_at(depth);
        let to = match own.last() {
            Some(step) if is_whole_call => with_last_key(to, step.key.clone()),
            _ => to.clone(),
        };
        let module = to.join(&below.iter().cloned().collect());
        let new = index.find(&InstanceAddr { module, ..old.addr.clone() });
        new.is_none_or(|new| is_alike(index, id, new))
    })
}

fn is_alike(index: &Index<'_>, old: ChangeId, new: ChangeId) -> bool {
    let (old, new) = (index.change(old), index.change(new));
    old.provider.provider == new.provider.provider
        && new.settled_attributes().all(|(name, value)| old.had(name, value))
}

/// Whether the block of `from` is gone, and each of its instances is paired with the same one of `to`.
fn resource_fits(
    index: &Index<'_>,
    pairs: &BTreeMap<ChangeId, ChangeId>,
    from: &ResourceAddr,
    to: &ResourceAddr,
) -> bool {
    index.changes_of(from).all(|id| {
        let old = index.change(id);
        old.reason == Some(Reason::DeleteBecauseNoResourceConfig)
            && (pairs.get(&id))
                .is_some_and(|&new| index.change(new).addr == to.instance(old.addr.key.clone()))
    })
}

/// A destroyed object is paired with a new one if it has every value that is planned for that.
fn pairs(index: &Index<'_>) -> BTreeMap<ChangeId, ChangeId> {
    let mut destroyed = FxHashMap::<_, Vec<_>>::default();
    let mut created = BTreeMap::<_, BTreeMap<Vec<Str>, Vec<_>>>::new();
    for (id, change) in index.plan.changes.iter().enumerate() {
        if ChangeKind::of(change) == Some(ChangeKind::Destroy)
            && change.deposed.is_none()
            && change.moved_from.is_none()
        {
            destroyed.entry(&change.addr.resource.type_name).or_default().push(id);
        }
    }
    for (id, change) in index.plan.changes.iter().enumerate() {
        let type_name = &change.addr.resource.type_name;
        if change.action == Action::Create
            && destroyed.contains_key(type_name)
            && index.drift(&change.addr).is_none()
        {
            let names = change.settled_attributes().map(|(name, _)| name.clone()).collect();
            created.entry(type_name).or_default().entry(names).or_default().push(id);
        }
    }
    let mut pairs = BTreeMap::new();
    for (type_name, shapes) in created {
        let all_new: Vec<_> = shapes.values().flatten().copied().collect();
        // The more is known of a new object, the surer its pair is, so those choose first.
        let mut shapes = Vec::from_iter(shapes);
        shapes.sort_by_key(|(names, _)| Reverse(names.len()));
        for (names, new) in shapes.into_iter().take(MAX_SHAPES) {
            let mut alike = FxHashMap::<_, [Vec<ChangeId>; 2]>::default();
            let old = destroyed[type_name].iter().filter(|id| !pairs.contains_key(*id));
            for (side, &id) in old.map(|id| (0, id)).chain(new.iter().map(|id| (1, id))) {
                let change = index.change(id);
                let object = [&change.before, &change.after][side];
                let values: Vec<_> =
                    names.iter().map(|it| object.get(it).map(Value::without_marks_deep)).collect();
                alike.entry((&change.provider.provider, values)).or_default()[side].push(id);
            }
            pairs.extend(alike.values().flat_map(|[old, new]| match_up(index, old, new)));
        }
        // What a provider has filled in keeps equal values apart, so a lone pair gets a closer look.
        let taken: FxHashSet<_> =
            destroyed[type_name].iter().filter_map(|id| pairs.get(id)).collect();
        let old: Vec<_> =
            destroyed[type_name].iter().filter(|id| !pairs.contains_key(*id)).collect();
        let new: Vec<_> = all_new.iter().filter(|id| !taken.contains(id)).collect();
        if let (&[&old], &[&new]) = (&old[..], &new[..])
            && is_alike(index, old, new)
        {
            pairs.insert(old, new);
        }
    }
    pairs
}

/// Among several that look alike, their keys tell which is which, or else their names too.
fn match_up(index: &Index<'_>, old: &[ChangeId], new: &[ChangeId]) -> Vec<(ChangeId, ChangeId)> {
    if let ([old], [new]) = (old, new) {
        return vec![(*old, *new)];
    }
    let mut pairs = BTreeMap::new();
    for uses_names in [false, true] {
        let mut alike = BTreeMap::<_, [Vec<ChangeId>; 2]>::new();
        for (side, &id) in old.iter().map(|id| (0, id)).chain(new.iter().map(|id| (1, id))) {
            let addr = &index.change(id).addr;
            let keys = addr.module.steps().iter().map(|step| &step.key).chain([&addr.key]);
            let keys = Vec::from_iter(keys.filter(|key| !key.is_none()));
            alike.entry((keys, uses_names.then_some(&addr.resource))).or_default()[side].push(id);
        }
        let lone = alike.into_values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
        pairs.extend(lone.map(|[old, new]| (old[0], new[0])));
    }
    pairs.into_iter().collect()
}
