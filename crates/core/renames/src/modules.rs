//! What the objects around a pair say of it, and which modules move whole.
//!
//! Two customers' copies of one module have many objects that look alike, and a few that do not. So one that
//! differs speaks against all pairs between those two modules, or between those two keys.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, InstanceKey, ModuleInstance};
use orogen_config::Repetition;
use orogen_state::plan::Reason;
use orogen_value::Str;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::doubt::Cause;
use crate::objects::{Id, Side, ancestor, implied_key, key_of, rebased};
use crate::trial::Verdict;
use crate::{Pairs, Search};

/// An old module instance and a new one.
pub(crate) type Ends = (ModuleInstance, ModuleInstance);

impl Search<'_> {
    /// Drops the pairs that are spoken against, and works out afresh which modules move whole.
    pub(crate) fn arrange(&mut self) {
        self.drop_contested_modules();
        self.drop_contested_keys();
        self.choose_modules();
        // A pair with nothing to compare may speak for its module, but does not stand alone.
        for (old, new) in self.pairs.to_vec() {
            let (from, to) = (self.objects.old.addr(old), self.objects.new.addr(new));
            let keeps_name = (&from.resource, &from.key) == (&to.resource, &to.key);
            if !(self.objects.has_values(new)
                || keeps_name && self.has_trials
                || self.follows_module(from, to))
            {
                self.pairs.remove(old);
                self.doubts.insert(old, Cause::NothingToCompare(new));
            }
        }
    }

    /// The attributes in which two objects are known to differ, if they do.
    fn disagreement(&self, old: Id, new: Id, awaits_trial: bool) -> Option<Vec<Str>> {
        match self.verdicts.get(&(old, new)) {
            _ if !self.objects.share_provider(old, new) => Some(vec!["provider".into()]),
            Some(Verdict::Differs { attributes, .. }) => Some(attributes.clone()),
            _ if awaits_trial => None,
            _ => Some(Vec::from_iter(self.objects.differences(old, new).cloned()))
                .filter(|it| !it.is_empty()),
        }
    }

    fn is_unpaired(&self, old: Id, new: Id) -> bool {
        !self.pairs.to.contains_key(&old) && !self.pairs.taken.contains(&new)
    }

    fn drop_contested_modules(&mut self) {
        let mut between = BTreeMap::<Ends, Vec<_>>::new();
        for (old, new) in self.pairs.to_vec().into_iter().chain(self.refused.iter().copied()) {
            let widest = ends(self.objects.old.addr(old), self.objects.new.addr(new)).next();
            widest.into_iter().for_each(|ends| between.entry(ends).or_default().push((old, new)));
        }
        for (ends, pairs) in between {
            let witness = self.couples(&ends).into_iter().find_map(|(old, new)| {
                let attributes = self.disagreement(old, new, self.has_trials)?;
                self.is_unpaired(old, new).then_some((new, attributes))
            });
            let Some((witness, attributes)) = witness else { continue };
            for (old, new) in pairs {
                if self.pairs.to.get(&old) == Some(&new) {
                    self.pairs.remove(old);
                }
                self.refused.insert((old, new));
                let (ends, attributes) = (ends.clone(), attributes.clone());
                self.doubts.insert(old, Cause::OtherModule { ends, witness, attributes });
            }
        }
    }

    fn drop_contested_keys(&mut self) {
        let mut by_key = FxHashMap::<_, Vec<_>>::default();
        for (old, change) in self.objects.old.changes.iter().enumerate() {
            by_key.entry((&change.addr.module, &change.addr.key)).or_default().push(old);
        }
        let mut witnesses = FxHashMap::default();
        let mut contested = Vec::new();
        for (old, new) in self.pairs.to_vec() {
            let (from, to) = (self.objects.old.addr(old), self.objects.new.addr(new));
            if from.key == to.key
                || !matches!((&from.key, &to.key), (InstanceKey::Name(_), InstanceKey::Name(_)))
            {
                continue;
            }
            let differs = |&sibling: &Id| {
                let resource = self.objects.old.addr(sibling).resource.clone();
                let other = self.objects.new.find(&InstanceAddr { resource, ..to.clone() })?;
                let attributes = self.disagreement(sibling, other, false)?;
                self.is_unpaired(sibling, other).then_some((other, attributes))
            };
            let witness = (witnesses.entry((&from.module, &from.key, &to.module, &to.key)))
                .or_insert_with(|| by_key[&(&from.module, &from.key)].iter().find_map(differs));
            contested.extend(witness.clone().map(|witness| (old, new, witness)));
        }
        for (old, new, (witness, attributes)) in contested {
            self.pairs.remove(old);
            self.refused.insert((old, new));
            self.doubts.insert(old, Cause::OtherKey { new, witness, attributes });
        }
    }

    fn choose_modules(&mut self) {
        let mut gone = FxHashMap::default();
        let mut voters = BTreeMap::<Ends, Vec<Id>>::new();
        for (old, new) in self.pairs.to_vec() {
            let (from, to) = (self.objects.old.addr(old), self.objects.new.addr(new));
            let mut is_movable = |(from, to): &Ends| {
                let is_declared = || self.config.descendant(&from.path()).is_some();
                // Without a key at either end, a block would move every instance of the call.
                let is_too_wide = key_of(from).is_none() && key_of(to).is_none() && is_declared();
                !is_too_wide
                    && !self.objects.settled.instances.contains(from)
                    && !self.objects.settled.instances.contains(to)
                    && !self.objects.occupied.instances.contains(to)
                    && *gone.entry(from.clone()).or_insert_with(|| self.is_gone(from))
            };
            if has_same_name(from, to)
                && let Some(ends) = ends(from, to).find(|ends| is_movable(ends))
            {
                voters.entry(ends).or_default().push(new);
            }
        }
        // An inner module that has its own move chooses first, and then the one that keeps the most objects.
        let mut voters = Vec::from_iter(voters);
        voters.sort_by_key(|((from, _), new)| Reverse((from.steps().len(), new.len())));
        (self.modules, self.carried) = (BTreeMap::new(), Pairs::default());
        let mut destinations = FxHashSet::default();
        for (ends, voters) in voters {
            if self.modules.contains_key(&ends.0) || destinations.contains(&ends.1) {
                continue;
            }
            let mut couples = self.couples(&ends);
            couples.retain(|(old, new)| self.pairs.to.get(old) != Some(new));
            let has_evidence = voters.iter().any(|&new| self.objects.has_values(new));
            let may_follow = |&(old, new): &(Id, Id)| {
                self.is_old_free(old)
                    && self.is_new_free(new)
                    && self.disagreement(old, new, self.has_trials).is_none()
                    && (has_evidence || !self.objects.loses_secret(old, new))
            };
            if couples.iter().all(may_follow) {
                couples.into_iter().for_each(|(old, new)| self.carried.insert(old, new));
                destinations.insert(ends.1.clone());
                self.modules.insert(ends.0, ends.1);
            }
        }
    }

    /// Whether a module instance is no longer declared. A `moved` block cannot start from one that is.
    fn is_gone(&self, module: &ModuleInstance) -> bool {
        let Some(config) = self.config.descendant(&module.path()) else { return true };
        self.objects.old.within(module).iter().any(|&old| {
            let change = &self.objects.old.changes[old];
            // If a module on the way down is repeated, it may be an instance of that which is gone.
            let mut below = change.addr.module.steps()[module.steps().len()..].iter();
            let is_always_there = below.try_fold(config, |config, step| {
                let call = config.module.calls.get(&step.name)?;
                let is_single = matches!(call.repetition, Repetition::Single) && step.key.is_none();
                config.children.get(&step.name).filter(|_| is_single)
            });
            change.reason == Some(Reason::DeleteBecauseNoModule) && is_always_there.is_some()
        })
    }

    /// The old and new objects that have the same address within two modules. It looks through the smaller.
    fn couples(&self, (from, to): &Ends) -> Vec<(Id, Id)> {
        let (old, new) = (&self.objects.old, &self.objects.new);
        let across = |here: &Side, there: &Side, from, to| {
            let couple = |&id: &Id| {
                let addr = here.addr(id);
                let addr = InstanceAddr { module: rebased(&addr.module, from, to), ..addr.clone() };
                let implied =
                    || there.find(&InstanceAddr { key: implied_key(&addr.key)?, ..addr.clone() });
                Some((id, there.find(&addr).or_else(implied)?))
            };
            Vec::from_iter(here.within(from).iter().filter_map(couple))
        };
        match old.within(from).len() <= new.within(to).len() {
            true => across(old, new, from, to),
            false => across(new, old, to, from).into_iter().map(|(new, old)| (old, new)).collect(),
        }
    }

    /// Where the moves of whole modules take a module instance.
    pub(crate) fn destination(&self, module: &ModuleInstance) -> ModuleInstance {
        let moved =
            crate::objects::lineage(module).rev().find_map(|it| self.modules.get_key_value(&it));
        moved.map_or_else(|| module.clone(), |(from, to)| rebased(module, from, to))
    }

    /// Whether the moves of whole modules take an object to the resource of `to`.
    pub(crate) fn follows_module(&self, from: &InstanceAddr, to: &InstanceAddr) -> bool {
        has_same_name(from, to)
            && from.module != to.module
            && self.destination(&from.module) == to.module
    }
}

fn has_same_name(from: &InstanceAddr, to: &InstanceAddr) -> bool {
    from.resource == to.resource
        && (from.key == to.key || implied_key(&from.key).as_ref() == Some(&to.key))
}

/// The moves of a module that would take `from` into the module of `to`, the widest first. A module cannot
/// move into itself, or out of itself.
fn ends<'e>(from: &'e InstanceAddr, to: &'e InstanceAddr) -> impl Iterator<Item = Ends> + 'e {
    let (a, b) = (from.module.steps(), to.module.steps());
    let shared = a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count();
    (0..=shared)
        .rev()
        .map(move |cut| {
            (ancestor(&from.module, a.len() - cut), ancestor(&to.module, b.len() - cut))
        })
        .filter(|(a, b)| !a.steps().starts_with(b.steps()) && !b.steps().starts_with(a.steps()))
}
