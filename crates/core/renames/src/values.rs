//! Pairs old and new objects by their values. They are sorted into groups by hashing, so that no object is
//! compared with all others.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, InstanceKey};
use orogen_value::{Str, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Search;
use crate::doubt::Cause;
use crate::objects::{Id, Objects};

/// The most sets of attributes that are tried for one resource type, as each costs a pass.
const MAX_SHAPES: usize = 64;
/// In a group with no more couples than this, each is compared in full.
const MAX_COUPLES: usize = 256;

/// Old and new objects that may be the same.
#[derive(Default)]
struct Group {
    old: Vec<Id>,
    new: Vec<Id>,
}

impl Search<'_> {
    /// With `is_bold`, it also pairs objects that stand alone but do not look alike. Providers rewrite values,
    /// and blocks ignore changes, so only a plan can tell.
    pub(crate) fn pair_by_values(&mut self, is_bold: bool) {
        let mut by_type = BTreeMap::<_, Group>::new();
        for (side, changes) in
            [&self.objects.old.changes, &self.objects.new.changes].into_iter().enumerate()
        {
            for (id, change) in changes.iter().enumerate() {
                let type_name = change.addr.resource.type_name.clone();
                let kind = (type_name, change.provider.clone(), change.provider_key.clone());
                match side {
                    0 if self.is_old_free(id) => by_type.entry(kind).or_default().old.push(id),
                    1 if self.is_new_free(id) => by_type.entry(kind).or_default().new.push(id),
                    _ => {}
                }
            }
        }
        for all in by_type.into_values().filter(|it| !it.old.is_empty() && !it.new.is_empty()) {
            self.pair_type(all, is_bold);
        }
    }

    fn pair_type(&mut self, all: Group, is_bold: bool) {
        // Objects that a group has spoken for, even if it could not pair them.
        let mut claimed = FxHashSet::default();
        for (names, new) in shapes(&self.objects, &all).into_iter().take(MAX_SHAPES) {
            let values = |object: &Value| {
                Vec::from_iter(names.iter().map(|it| object.get(it).map(Value::without_marks_deep)))
            };
            let mut groups = FxHashMap::<_, Group>::default();
            for id in new {
                groups.entry(values(&self.objects.new.changes[id].after)).or_default().new.push(id);
            }
            for &id in all.old.iter().filter(|&id| !claimed.contains(id)) {
                if let Some(group) = groups.get_mut(&values(self.objects.recorded(id))) {
                    group.old.push(id);
                }
            }
            for group in groups.into_values().filter(|group| !group.old.is_empty()) {
                claimed.extend(self.pair_group(group, is_bold));
            }
        }
    }

    /// Returns the old objects that look like one of the group's new ones.
    fn pair_group(&mut self, mut group: Group, is_bold: bool) -> Vec<Id> {
        let is_open = |old, new| !self.refused.contains(&(old, new));
        let is_alike = |old, new| is_open(old, new) && self.objects.are_alike(old, new);
        let is_equal = |old, new| is_open(old, new) && self.objects.are_equal(old, new);
        let is_worth_trying = |old, new| is_alike(old, new) || is_bold && is_open(old, new);
        let mut found = group.take(group.only_matches(is_alike));
        found.extend(group.take(group.only_matches(is_equal)));
        for uses_names in [true, false] {
            let mut couples = group.by_address(&self.objects, uses_names);
            couples.retain(|&(old, new)| is_worth_trying(old, new));
            found.extend(group.take(couples));
        }
        found.extend(group.take(group.only_matches(is_worth_trying)));

        let rivals = |old| {
            group
                .new
                .iter()
                .copied()
                .take(MAX_COUPLES.isqrt())
                .filter(move |&new| is_alike(old, new))
        };
        let rivals = group.old.iter().map(|&old| (old, Vec::from_iter(rivals(old))));
        let rivals = Vec::from_iter(rivals.filter(|(_, new)| !new.is_empty()));
        let claimed = found.iter().map(|it| it.0).chain(rivals.iter().map(|it| it.0)).collect();
        self.doubts.extend(rivals.into_iter().map(|(old, new)| (old, Cause::Ambiguous(new))));
        for (old, new) in found {
            // A new resource is often written just to get a new password or key. So an object that holds a
            // secret of its own moves only along with a module that other objects speak for.
            if !self.objects.loses_secret(old, new) {
                self.pairs.insert(old, new);
            } else if self.objects.are_alike(old, new) {
                self.doubts.insert(old, Cause::Secret(new));
            }
        }
        claimed
    }
}

/// Sorts the new objects by which of their attributes have a value that some old object has too. The more is
/// known of an object, the surer its pair is, so those come first.
fn shapes(objects: &Objects, all: &Group) -> Vec<(Vec<Str>, Vec<Id>)> {
    let attributes = all.old.iter().filter_map(|&id| objects.recorded(id).as_entries()).flatten();
    let seen = FxHashSet::from_iter(attributes.map(|(name, it)| (name, it.without_marks_deep())));
    let mut shapes = BTreeMap::<Vec<Str>, Vec<_>>::new();
    for &id in &all.new {
        let settled = objects.new.changes[id].settled_attributes();
        let shared = settled.filter(|&(name, it)| seen.contains(&(name, it.without_marks_deep())));
        shapes.entry(shared.map(|(name, _)| name.clone()).collect()).or_default().push(id);
    }
    let mut shapes = Vec::from_iter(shapes);
    shapes.sort_by_key(|(names, _)| Reverse(names.len()));
    shapes
}

impl Group {
    /// Takes these couples out of the group.
    fn take(&mut self, couples: Vec<(Id, Id)>) -> Vec<(Id, Id)> {
        let (old, new): (FxHashSet<_>, FxHashSet<_>) = couples.iter().copied().unzip();
        self.old.retain(|id| !old.contains(id));
        self.new.retain(|id| !new.contains(id));
        couples
    }

    /// The couples in which each fits the other, and nothing else.
    fn only_matches(&self, fits: impl Fn(Id, Id) -> bool) -> Vec<(Id, Id)> {
        if self.old.len().saturating_mul(self.new.len()) > MAX_COUPLES {
            return Vec::new();
        }
        let all = self.old.iter().flat_map(|&old| self.new.iter().map(move |&new| (old, new)));
        let fitting = Vec::from_iter(all.filter(|&(old, new)| fits(old, new)));
        let is_alone = |&(old, new): &(Id, Id)| {
            fitting.iter().filter(|other| other.0 == old || other.1 == new).nth(1).is_none()
        };
        fitting.iter().copied().filter(is_alone).collect()
    }

    /// Among several that look alike, their names and keys tell which is which. Keys alone do so only from one
    /// block to one other.
    fn by_address(&self, objects: &Objects, uses_names: bool) -> Vec<(Id, Id)> {
        let old = Vec::from_iter(self.old.iter().map(|&id| (id, objects.old.addr(id))));
        let new = Vec::from_iter(self.new.iter().map(|&id| (id, objects.new.addr(id))));
        let is_one_block = |side: &[(Id, &InstanceAddr)]| {
            side.windows(2).all(|two| two[0].1.config() == two[1].1.config())
        };
        if !(uses_names || is_one_block(&old) && is_one_block(&new)) {
            return Vec::new();
        }
        let mut alike = BTreeMap::<(Vec<&InstanceKey>, _), [Vec<Id>; 2]>::new();
        for (side, objects) in [old, new].into_iter().enumerate() {
            for (id, addr) in objects {
                let keys = addr.module.steps().iter().map(|step| &step.key).chain([&addr.key]);
                let keys = keys.filter(|key| !key.is_none()).collect();
                alike.entry((keys, uses_names.then_some(&addr.resource))).or_default()[side]
                    .push(id);
            }
        }
        let lone = alike.into_values().filter(|[old, new]| old.len() == 1 && new.len() == 1);
        lone.map(|[old, new]| (old[0], new[0])).collect()
    }
}
