//! Writes the pairs down in as few `moved` blocks as are right: for a call, a module instance, a resource or one object.
//!
//! Moves chain. So a block for something inside a module that moves starts from the module's new address.

use std::collections::BTreeMap;

use orogen_addr::{InstanceAddr, ModuleInstance, ResourceAddr, Target};
use orogen_state::plan::Reason;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Search;
use crate::objects::{Id, ancestor, call_of, key_of, lineage, rebased, with_key};

/// One `moved` block of the root module.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Move {
    pub from: Target,
    pub to: Target,
}

impl Move {
    /// Returns the lines of its text.
    pub fn block(&self) -> [String; 4] {
        let Self { from, to } = self;
        ["moved {".into(), format!("  from = {from}"), format!("  to   = {to}"), "}".into()]
    }
}

impl Search<'_> {
    /// Returns the blocks that make every pair so far, those for modules first.
    pub fn moves(&self) -> Vec<Move> {
        let mut moves = [self.module_moves(), self.resource_moves()].concat();
        moves.sort();
        moves
    }

    fn module_moves(&self) -> Vec<Move> {
        let mut instances = FxHashMap::<_, Vec<_>>::default();
        self.objects
            .old
            .modules()
            .for_each(|it| instances.entry(call_of(it)).or_default().push(it));
        let paired =
            self.pairs.to.keys().flat_map(|&old| lineage(&self.objects.old.addr(old).module));
        let paired = FxHashSet::from_iter(paired);
        // Where a module is once those around it have moved.
        let start = |module: &ModuleInstance| {
            let caller = ancestor(module, module.steps().len() - 1);
            rebased(module, &caller, &self.destination(&caller))
        };
        let mut by_calls = BTreeMap::<_, Vec<_>>::new();
        for (from, to) in self.modules.iter().filter(|&(from, to)| start(from) != *to) {
            by_calls.entry((call_of(from), call_of(to))).or_default().push((from, to));
        }
        let (mut moves, mut filled) = (Vec::new(), FxHashSet::default());
        for ((from, to), each) in by_calls {
            let follows = |&instance: &&ModuleInstance| {
                let namesake = with_key(&to, key_of(instance));
                match self.modules.get(instance) {
                    Some(destination) => *destination == namesake,
                    None => {
                        !paired.contains(instance) && self.objects.new.within(&namesake).is_empty()
                    }
                }
            };
            let is_whole = self.config.descendant(&start(&from).path()).is_none()
                && !self.objects.settled.calls.contains(&from)
                && !self.objects.settled.calls.contains(&to)
                && !self.objects.occupied.calls.contains(&to)
                && instances[&from].iter().all(follows)
                && filled.insert(to.clone());
            let ends = if is_whole { vec![(&from, &to)] } else { each };
            moves.extend(ends.into_iter().map(|(from, to)| Move {
                from: Target::Module(start(from)),
                to: Target::Module(to.clone()),
            }));
        }
        moves
    }

    fn resource_moves(&self) -> Vec<Move> {
        let (old, new) = (&self.objects.old, &self.objects.new);
        let mut instances = FxHashMap::<_, Vec<Id>>::default();
        (0..old.changes.len())
            .for_each(|id| instances.entry(old.addr(id).resource_addr()).or_default().push(id));
        let mut by_resources = BTreeMap::<_, Vec<_>>::new();
        for (from, to) in [self.pairs.to_vec(), self.carried.to_vec()].concat() {
            let ends = (old.addr(from).resource_addr(), new.addr(to).resource_addr());
            // Terraform and OpenTofu need a block for what gains or loses `count` in a module that moves.
            if !self.follows_module(old.addr(from), new.addr(to))
                || old.addr(from).key != new.addr(to).key
            {
                by_resources.entry(ends).or_default().push((old.addr(from), new.addr(to)));
            }
        }
        let (mut moves, mut filled) = (Vec::new(), FxHashSet::default());
        for ((from, to), each) in by_resources {
            let start = ResourceAddr { module: self.destination(&from.module), ..from.clone() };
            let config = self.config.descendant(&start.module.path());
            let is_gone = config
                .is_none_or(|it| !it.module.resources.contains_key(&start.resource))
                || start == from
                    && old.changes[instances[&from][0]].reason
                        == Some(Reason::DeleteBecauseNoModule);
            let follows = |&id: &Id| {
                let namesake = new.find(&to.instance(old.addr(id).key.clone()));
                self.pairs.to.get(&id).copied() == namesake
            };
            if is_gone
                && !self.objects.occupied_resources.contains(&to)
                && instances[&from].iter().all(follows)
                && filled.insert(to.clone())
            {
                moves.push(Move { from: Target::Resource(start), to: Target::Resource(to) });
                continue;
            }
            // Without a key at either end, a block would move the whole resource.
            let is_writable = |(from, to): &(&InstanceAddr, &InstanceAddr)| {
                is_gone || !from.key.is_none() || !to.key.is_none()
            };
            moves.extend(each.into_iter().filter(is_writable).map(|(from, to)| Move {
                from: start.instance(from.key.clone()).into(),
                to: to.clone().into(),
            }));
        }
        moves
    }
}
