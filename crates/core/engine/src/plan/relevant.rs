//! Finds the attributes that planned changes are made from. Drift anywhere else is not worth showing.

use std::collections::BTreeMap;
use std::rc::Rc;

use orogen_addr::{InstanceAddr, InstanceKey};
use orogen_state::plan::Action;
use orogen_syntax::Span;
use orogen_value::{Path, PathStep};
use rustc_hash::FxHashSet;

use super::Planner;
use crate::program::{Item, Part, Program, ResourceItem, Slot, Use};
use crate::walk::{Frame, Walk};

struct Search<'s> {
    walk: &'s Walk<'s>,
    /// Items to look into, each perhaps only within one of its arguments.
    pending: Vec<(Rc<Frame>, Slot, Option<Span>)>,
    seen: FxHashSet<(*const Frame, Slot, Option<Span>)>,
    /// The calls, each perhaps with one output, that have been followed into all their instances.
    entered: FxHashSet<(*const Frame, Slot, Option<Slot>)>,
    found: BTreeMap<(InstanceAddr, String), Path>,
}

impl Planner<'_> {
    pub(super) fn relevant_attributes(&self) -> Vec<(InstanceAddr, Path)> {
        let walk = &self.walk;
        let mut search = Search {
            walk,
            pending: Vec::new(),
            seen: FxHashSet::default(),
            entered: FxHashSet::default(),
            found: BTreeMap::new(),
        };
        for (&node, modules) in walk.deferrals.pending.borrow().iter() {
            let (site, slot) = walk.program.place(node);
            walk.frames(site)
                .iter()
                .filter(|frame| modules.contains(&frame.addr))
                .for_each(|frame| search.add(frame, slot, None));
        }
        let slots = &walk.program.unit(Program::ROOT).names.outputs;
        for (name, _) in
            self.outputs.borrow().iter().filter(|(_, change)| change.action != Action::NoOp)
        {
            slots.get(name.as_str()).inspect(|&&slot| search.add(&walk.root(), slot, None));
        }
        // State has no output of a called module, so to Terraform and OpenTofu each one that is set
        // is new.
        for site in (0..walk.program.sites.len()).filter(|&site| site != Program::ROOT) {
            for frame in walk.live_frames(site) {
                let slots = walk.program.unit(site).names.outputs.values();
                let set = slots.filter(|&&slot| frame.value(slot).is_some_and(|it| !it.is_null()));
                set.for_each(|&slot| search.add(&frame, slot, None));
            }
        }
        while let Some((frame, slot, within)) = search.pending.pop() {
            search.look_into(&frame, slot, within);
        }
        search.found.into_iter().map(|((addr, _), path)| (addr, path)).collect()
    }
}

impl Search<'_> {
    fn add(&mut self, frame: &Rc<Frame>, slot: Slot, within: Option<Span>) {
        if self.seen.insert((Rc::as_ptr(frame), slot, within)) {
            self.pending.push((frame.clone(), slot, within));
        }
    }

    fn look_into(&mut self, frame: &Rc<Frame>, slot: Slot, within: Option<Span>) {
        let program = self.walk.program;
        let unit = program.unit(frame.site);
        if let Item::Variable(_) = unit.items[slot] {
            if let (Some(caller), Some((_, call))) = (&frame.caller, program.caller(frame.site)) {
                call.arguments
                    .get(&slot)
                    .into_iter()
                    .flatten()
                    .for_each(|found| self.follow(&caller.frame, found));
            }
            return;
        }
        let is_within = |found: &&Use| {
            !found.is_depends_on && within.is_none_or(|span| span.contains(found.span))
        };
        unit.uses[slot].iter().filter(is_within).for_each(|found| self.follow(frame, found));
    }

    fn follow(&mut self, frame: &Rc<Frame>, found: &Use) {
        let program = self.walk.program;
        match &program.unit(frame.site).items[found.slot] {
            Item::Resource(item) => self.resource(frame, item, found),
            Item::Call(item) => {
                let only = if let Part::Output(slot) = found.part { Some(slot) } else { None };
                // Each instance of one call may refer to all the instances of another.
                if !self.entered.insert((Rc::as_ptr(frame), found.slot, only)) {
                    return;
                }
                let outputs = program.units[item.unit].names.outputs.values();
                let outputs: Vec<_> =
                    outputs.filter(|&&slot| only.is_none_or(|only| only == slot)).collect();
                for called in
                    self.walk.called_frames(frame, found.slot, <[_]>::to_vec).unwrap_or_default()
                {
                    outputs.iter().for_each(|&&slot| self.add(&called, slot, None));
                }
            }
            _ => self.add(frame, found.slot, None),
        }
    }

    fn resource(&mut self, frame: &Rc<Frame>, item: &ResourceItem<'_>, found: &Use) {
        let key =
            if let Part::Instance(key) = &found.part { key.clone() } else { InstanceKey::None };
        let addr = frame.resource_addr(&item.block.addr).instance(key);
        self.found.insert((addr, found.path.to_string()), found.path.clone());
        match found.path.first().and_then(PathStep::name) {
            Some(name) if item.schema.block.attributes().contains_key(name) => {
                let written = item.config.attributes().find(|(written, _)| *written == name);
                written.inspect(|(_, value)| self.add(frame, found.slot, Some(value.span())));
            }
            _ => self.add(frame, found.slot, None),
        }
    }
}
