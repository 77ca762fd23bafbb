//! Finds destroys and creations that look like one object under a new address.

use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, InstanceKey, ModuleInstance, Target};
use orogen_state::plan::{Action, Reason};
use orogen_value::{Str, Value};
use rustc_hash::FxHashMap;

use super::kind::Kind;
use crate::index::{ChangeId, Index};

/// Of one resource type, no more ways to fill in its attributes are tried, as each costs a pass.
const MAX_SHAPES: usize = 64;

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

/// Each as wide as is right: a module, a resource, or one instance.
pub(crate) fn renames(index: &Index<'_>) -> Vec<Rename> {
    let pairs = pairs(index);
    let mut verdicts = BTreeMap::new();
    let mut renames = BTreeMap::new();
    for (&old, &new) in &pairs {
        let (from, to) = (&index.change(old).addr, &index.change(new).addr);
        let is_right = |(from, to): &(Target, Target)| {
            *verdicts
                .entry((from.clone(), to.clone()))
                .or_insert_with(|| moves_all(index, &pairs, from, to))
        };
        let wide = wider(index, old, from, to).into_iter().find(is_right);
        let (from, to) = wide.unwrap_or_else(|| (exactly(from), exactly(to)));
        renames.insert(from, to);
    }
    renames.into_iter().map(|(from, to)| Rename { from, to }).collect()
}

fn exactly(addr: &InstanceAddr) -> Target {
    if addr.key.is_none() {
        Target::Resource(addr.resource_addr())
    } else {
        Target::Instance(addr.clone())
    }
}

/// A `moved` block cannot name what is still declared.
fn wider(
    index: &Index<'_>,
    old: ChangeId,
    from: &InstanceAddr,
    to: &InstanceAddr,
) -> Vec<(Target, Target)> {
    let (a, b) = (from.module.steps(), to.module.steps());
    let mut wider = Vec::new();
    if from.resource == to.resource && from.key == to.key {
        let shared = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
        if let ([a @ .., last_a], [b @ .., last_b]) =
            (&a[..a.len() - shared], &b[..b.len() - shared])
        {
            let (a, b) =
                (ModuleInstance::from_iter(a.to_vec()), ModuleInstance::from_iter(b.to_vec()));
            let call = |key: &InstanceKey| a.child(last_a.name.clone(), key.clone());
            let pair = |old: &InstanceKey, new: &InstanceKey| {
                (
                    Target::Module(call(old)),
                    Target::Module(b.child(last_b.name.clone(), new.clone())),
                )
            };
            if index.config.descendant(&call(&InstanceKey::None).path()).is_none() {
                wider.push(pair(&InstanceKey::None, &InstanceKey::None));
            }
            if !last_a.key.is_none() && !last_b.key.is_none() {
                wider.push(pair(&last_a.key, &last_b.key));
            }
        }
    }
    if from.key == to.key && index.change(old).reason == Some(Reason::DeleteBecauseNoResourceConfig)
    {
        wider.push((Target::Resource(from.resource_addr()), Target::Resource(to.resource_addr())));
    }
    wider
}

/// Whether moving `from` to `to` puts each of its objects where its pair is.
fn moves_all(
    index: &Index<'_>,
    pairs: &BTreeMap<ChangeId, ChangeId>,
    from: &Target,
    to: &Target,
) -> bool {
    let within: Vec<_> = match from {
        Target::Module(module) => index.changes_in(module).to_vec(),
        Target::Resource(addr) => index.changes_of(addr).collect(),
        Target::Instance(addr) => Vec::from_iter(index.find(addr)),
    };
    let rest = |id: ChangeId, prefix: &Target| {
        index.change(id).addr.to_string().strip_prefix(&prefix.to_string()).map(str::to_owned)
    };
    within
        .into_iter()
        .all(|old| pairs.get(&old).is_some_and(|&new| rest(old, from) == rest(new, to)))
}

/// A destroyed object is paired with a new one if it has every value that is planned for that.
fn pairs(index: &Index<'_>) -> BTreeMap<ChangeId, ChangeId> {
    let mut destroyed = FxHashMap::<_, Vec<_>>::default();
    let mut created = BTreeMap::<_, BTreeMap<Vec<Str>, Vec<_>>>::new();
    for (id, change) in index.plan.changes.iter().enumerate() {
        if Kind::of(change) == Some(Kind::Destroy)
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
            let is_set = |(_, value): &(&Str, &Value)| value.is_wholly_known() && !value.is_null();
            let entries = change.after.as_entries().into_iter().flatten();
            let names = entries.filter(is_set).map(|(name, _)| name.clone()).collect();
            created.entry(type_name).or_default().entry(names).or_default().push(id);
        }
    }
    let mut pairs = BTreeMap::new();
    for (type_name, shapes) in created {
        for (names, new) in
            shapes.into_iter().filter(|(names, _)| !names.is_empty()).take(MAX_SHAPES)
        {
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
    }
    pairs
}

/// Among several that look alike, only keys can tell which is which.
fn match_up(index: &Index<'_>, old: &[ChangeId], new: &[ChangeId]) -> Vec<(ChangeId, ChangeId)> {
    if let ([old], [new]) = (old, new) {
        return vec![(*old, *new)];
    }
    let mut by_keys = BTreeMap::<_, [Vec<ChangeId>; 2]>::new();
    for (side, &id) in old.iter().map(|id| (0, id)).chain(new.iter().map(|id| (1, id))) {
        let addr = &index.change(id).addr;
        let keys = addr.module.steps().iter().map(|step| &step.key).chain([&addr.key]);
        by_keys.entry(Vec::from_iter(keys.filter(|key| !key.is_none()))).or_default()[side]
            .push(id);
    }
    let lone = by_keys.into_values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
    lone.map(|[old, new]| (old[0], new[0])).collect()
}
