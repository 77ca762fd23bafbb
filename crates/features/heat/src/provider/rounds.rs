//! The applies that come before a run's last: which blocks each is for, and what it finds out.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use itertools::Itertools;
use orogen_addr::{InstanceAddr, Target};
use orogen_state::State;
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_syntax::Diagnostic;

use super::Providers;
use super::object::Object;
use super::preview::path_of;
use crate::codes;
use crate::data::{Data, Field, Text};
use crate::lower::{Blocks, Facts, Lowered, instance_address};
use crate::record::{Record, is_within};
use crate::resource_type::ResourceType;

/// A part of a stack that is applied before the rest.
#[derive(Default)]
pub struct Stage {
    pub targets: Vec<Target>,
    /// The resources whose old objects go in this stage. All others stay until their users have caught up.
    pub(super) due: HashSet<InstanceAddr>,
    /// How long to wait before the next stage.
    pub pause: Duration,
}

impl Stage {
    pub(super) fn of(stack: &Lowered, blocks: &Blocks<'_>) -> Self {
        let chosen = stack.blocks.iter().filter(|(name, _)| blocks.contains(name));
        let targets = chosen.map(|(name, block)| target(&instance_address(name, block.kind)));
        Self { targets: targets.collect(), ..Self::default() }
    }

    /// Whether what this change destroys may go in this stage.
    pub fn is_due(&self, change: &ResourceChange) -> bool {
        self.due.contains(&change.addr)
    }
}

pub(super) fn target(addr: &InstanceAddr) -> Target {
    Target::Resource(addr.resource_addr())
}

impl Lowered {
    /// The blocks at `path` and inside it, with all that they wait for.
    fn needed_by(&self, path: &str) -> Blocks<'_> {
        let inside = self.blocks.iter().filter(|(_, it)| is_within(&it.path.join("/"), path));
        self.upstream(inside.map(|(name, _)| name))
    }
}

impl Providers {
    /// Gives the part of a partial stack that tells what its decisions wait for. With `scope`, nothing else is in
    /// it that lies outside the resource with that path.
    pub fn next_round(&self, scope: Option<&str>) -> Stage {
        let stack = &*self.0.stack;
        let awaited = || stack.decisions.awaited.iter().map(|(name, _)| name);
        // What needs no signal comes first, since it may decide on the server that sends one.
        let waits = stack.blocks.iter().filter(|(_, block)| block.kind.waits);
        let after_waits = stack.downstream(waits.map(|(name, _)| name));
        let mut blocks = stack.upstream(awaited().filter(|name| !after_waits.contains(name)));
        if blocks.is_empty() {
            let (needed, scope) =
                (stack.upstream(awaited()), scope.map(|path| stack.needed_by(path)));
            blocks = stack.around(awaited(), []);
            blocks.retain(|name| {
                needed.contains(name) || scope.as_ref().is_none_or(|it| it.contains(name))
            });
        }
        Stage::of(stack, &blocks)
    }

    /// Gives all of a partial stack that is known, with the warning that goes with its plan.
    pub fn known_part(&self) -> (Stage, Diagnostic) {
        let stack = &*self.0.stack;
        let awaited =
            stack.decisions.awaited.iter().map(|(name, _)| stack.blocks[name].path.join("/"));
        let detail = format!(
            "Which other resources there are depends on {}. They are planned once that is made or changed, and so is all that is to be deleted.",
            awaited.unique().join(", ")
        );
        (
            Stage::of(stack, &stack.blocks.keys().collect()),
            Diagnostic::warning(codes::PLAN_IN_ROUNDS, detail),
        )
    }

    /// Gives the targets of a run that changes only the resource at `path`, and what is inside it.
    pub fn targets_within(&self, record: &Record, state: &State, path: &str) -> Vec<Target> {
        let inside = record.resources.iter().filter(|it| it.is_within(path));
        let inside: HashSet<_> = inside.map(|it| it.address.as_str()).collect();
        let stored =
            state.instances().map(|(addr, ..)| addr).filter(|it| inside.contains(&*it.to_string()));
        let declared = Stage::of(&self.0.stack, &self.0.stack.needed_by(path)).targets;
        let (known, stored) =
            (HashSet::<_>::from_iter(declared.clone()), stored.map(|it| target(&it)));
        declared.into_iter().chain(stored.filter(|it| !known.contains(it))).collect()
    }

    /// Fails if `plan` changes anything outside the resource at `path`.
    pub fn check_scope(&self, plan: &Plan, path: &str) -> Result<(), Diagnostic> {
        let is_stray =
            |it: &&ResourceChange| it.action != Action::NoOp && !is_within(path_of(it), path);
        plan.changes.iter().find(is_stray).map_or(Ok(()), |change| {
            let detail = format!(
                "To scale {path}, {} would have to change too. Run `stack update --existing` first.",
                path_of(change)
            );
            Err(Diagnostic::error(codes::STACK_OUT_OF_DATE, detail))
        })
    }

    /// Adds to `facts` what `plan` knows of the awaited values. Returns whether it knew any.
    pub fn learn_from_plan(&self, plan: &Plan, facts: &mut Facts) -> bool {
        let current = plan.changes.iter().filter(|it| it.deposed.is_none());
        let planned: HashMap<_, _> = current.map(|it| (&it.addr, &it.after)).collect();
        self.learn(facts, |addr, kind| {
            Some(Object::new(kind, &planned.get(addr)?.without_marks_deep(), &[]))
        })
    }

    /// Adds to `facts` what the objects that `plan` was for have turned out to be. Returns whether that is anything.
    pub fn learn_from_state(&self, plan: &Plan, state: &State, facts: &mut Facts) -> bool {
        let applied: HashSet<_> = plan.changes.iter().map(|it| &it.addr).collect();
        self.learn(facts, |addr, kind| self.0.revive(kind, state.object(applied.get(addr)?, None)?))
    }

    fn learn(
        &self,
        facts: &mut Facts,
        find: impl Fn(&InstanceAddr, &'static ResourceType) -> Option<Object>,
    ) -> bool {
        let (stack, before) = (&self.0.stack, facts.values.len());
        let value = |(name, field): &(Text, Field)| -> Option<Data> {
            let kind = stack.blocks.get(name)?.kind;
            let object = find(&instance_address(name, kind), kind)?;
            let value = match field {
                Field::Id => object.field("id"),
                Field::Attribute(_) if object.field("attributes").is_later() => return None,
                Field::Attribute(attribute) => object.attribute(attribute),
            };
            value.is_known().then_some(value)
        };
        facts.values.extend(
            stack.decisions.awaited.iter().filter_map(|key| Some((key.clone(), value(key)?))),
        );
        facts.values.len() > before
    }
}
