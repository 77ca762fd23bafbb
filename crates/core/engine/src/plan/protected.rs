//! `prevent_destroy` and `destroy = false`: the settings that keep an object from being destroyed.

use std::collections::BTreeMap;

use orogen_addr::{ConfigResource, InstanceAddr, ModuleInstance, Target};
use orogen_state::plan::{Action, Plan, Reason, ResourceChange};
use orogen_syntax::{Content, Diagnostic, Diagnostics};

use crate::codes;
use crate::dag::{NodeId, Outcome};
use crate::object::{LiveObject, ObjectHandle};
use crate::program::{Program, ResourceItem};
use crate::walk::Walk;

type ByBlock<'p> = BTreeMap<ConfigResource, &'p ResourceChange>;

/// Evaluates `prevent_destroy` in one module instance. It is `None` if it cannot be known.
fn is_protected(
    walk: &Walk<'_>,
    (node, item): (NodeId, &ResourceItem<'_>),
    module: &ModuleInstance,
) -> Outcome<Option<bool>> {
    let Some(guard) = &item.block.lifecycle.prevent_destroy else { return Ok(Some(false)) };
    match walk.frame_at(walk.program.place(node).0, module) {
        Some(frame) => walk.scope(&frame).switch(guard),
        // A constant is kept only if it is true.
        None => Ok(guard.constant().is_ok().then_some(true)),
    }
}

/// Refuses an action that `prevent_destroy` forbids.
pub(super) fn guard(
    handle: &ObjectHandle<'_>,
    block: Option<(NodeId, &ResourceItem<'_>)>,
    action: Action,
) -> Outcome {
    let is_ignored = handle.deposed.is_some()
        || handle.walk.is_trial
        || handle.walk.engine.setup.overrides.ignores_prevent_destroy;
    let Some(block) = block.filter(|_| action.destroys() && !is_ignored) else {
        return Ok(());
    };
    let why = match is_protected(handle.walk, block, &handle.addr.module)? {
        Some(false) => return Ok(()),
        Some(true) => {
            "which has lifecycle.prevent_destroy set. Remove that setting, or leave the resource out with -exclude"
        }
        None => {
            "and its lifecycle.prevent_destroy is not known while planning. If its module instance is no longer \
             declared, declare it again, and destroy it with -target first"
        }
    };
    Err(handle
        .fail(codes::PREVENT_DESTROY, format!("The plan would destroy {}, {why}.", handle.addr)))
}

/// Plans the end of an object: it is destroyed, unless `destroy = false` has it forgotten.
pub(super) async fn plan_end(
    handle: &ObjectHandle<'_>,
    live: &LiveObject,
) -> Outcome<ResourceChange> {
    let removal = handle.walk.program.removal(&handle.addr.config());
    let written = handle.item.and_then(|item| item.block.lifecycle.destroy);
    let reason = match written.or(removal.and_then(|it| it.block.destroy.then_some(true))) {
        Some(false) => Reason::ForgotBecauseLifecycleDestroyInConfig,
        None if live.skip_destroy => Reason::ForgotBecauseLifecycleDestroyInState,
        _ => return handle.plan_destroy(live).await,
    };
    Ok(ResourceChange {
        reason: Some(reason),
        ..handle.change(Action::Forget, live.value.clone(), handle.null())
    })
}

/// Refuses the rename of a resource that has `prevent_destroy`. State does not record that setting, so
/// the old object has lost its protection with its block, and would be destroyed.
///
/// There is one error for each protected block that is created while a block of its type, much like it, is gone.
/// The test errs on the side of refusing: an edit may come with the rename, and the object may have drifted.
pub(super) fn refuse_renames(walk: &Walk<'_>, plan: &Plan) -> Diagnostics {
    let program = walk.program;
    let has_lost_block = |change: &ResourceChange| {
        change.action == Action::Delete
            && change.reason == Some(Reason::DeleteBecauseNoResourceConfig)
            && program.removal(&change.addr.config()).is_none()
    };
    let gone = first_of_each_block(plan, has_lost_block);
    if gone.is_empty() || walk.is_trial {
        return Diagnostics::new();
    }
    let created = first_of_each_block(plan, |change| change.action == Action::Create);
    let refusal = |(block, new): (ConfigResource, &ResourceChange)| {
        let (node, item) = program.find_resource(&block)?;
        if !is_protected(walk, (node, item), &new.addr.module).ok()?.unwrap_or(true) {
            return None;
        }
        let written = item.block.body.items();
        let same_type =
            gone.values().filter(|old| old.addr.resource.type_name == block.resource.type_name);
        let (_, old) = same_type
            .filter_map(|old| {
                Some(((likeness(&written, old, new)?, old.addr.resource == block.resource), old))
            })
            .max_by_key(|(rank, _)| *rank)?;
        Some(error(program, &old.addr, &new.addr).at(item.block.span).with_address(&new.addr))
    };
    created.into_iter().filter_map(refusal).collect()
}

fn first_of_each_block(plan: &Plan, is_wanted: impl Fn(&ResourceChange) -> bool) -> ByBlock<'_> {
    let wanted = plan.changes.iter().rev().filter(|change| is_wanted(change));
    wanted.map(|change| (change.addr.config(), change)).collect()
}

/// How many of the known values that are written for `new` the object `old` has, if it has at least half.
/// A provider's defaults are alike for all objects, so they do not count.
fn likeness(written: &Content, old: &ResourceChange, new: &ResourceChange) -> Option<usize> {
    let is_written =
        |name: &str| written.attribute(name).is_some() || written.blocks_of(name).next().is_some();
    let (same, other): (Vec<_>, Vec<_>) = (new.settled_attributes())
        .filter(|(name, _)| is_written(name))
        .partition(|(name, value)| old.had(name, value));
    (same.len() >= other.len()).then_some(same.len())
}

fn error(program: &Program<'_>, old: &InstanceAddr, new: &InstanceAddr) -> Diagnostic {
    let (module, from, to) = moved_block(program, old, new);
    let place = match module.is_root() {
        true => "the root module".to_owned(),
        false => format!("the source of {}", module.path()),
    };
    let detail = format!(
        "The plan would destroy {old} and create {new}, which has lifecycle.prevent_destroy set. \
         That looks like a rename. To keep the object, add this to {place}:\n\n  \
         moved {{\n    from = {from}\n    to   = {to}\n  }}\n\n\
         If they are different objects, say so in a removed block for the old one with destroy = true, \
         or make the two changes in separate runs."
    );
    Diagnostic::error(codes::PREVENT_DESTROY, detail)
}

/// The module to write the move in, and its two ends as that module names them.
fn moved_block(
    program: &Program<'_>,
    old: &InstanceAddr,
    new: &InstanceAddr,
) -> (ModuleInstance, Target, Target) {
    let (a, b) = (old.module.steps(), new.module.steps());
    let shared = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    let module = |steps: &[_]| ModuleInstance::from_iter(steps.iter().cloned());
    let is_call_renamed = a.len() > shared
        && a.len() == b.len()
        && a[shared].key == b[shared].key
        && (&a[shared + 1..], &old.resource) == (&b[shared + 1..], &new.resource)
        && program.find_site(&module(&a[..=shared]).path()).is_none();
    let end = |addr: &InstanceAddr| {
        let below = &addr.module.steps()[shared..];
        let addr = InstanceAddr { module: module(below), ..addr.clone() };
        if is_call_renamed {
            Target::Module(ModuleInstance::root().child(below[0].name.clone(), Default::default()))
        } else if old.key == new.key || addr.key.is_none() {
            Target::Resource(addr.resource_addr())
        } else {
            Target::Instance(addr)
        }
    };
    (module(&a[..shared]), end(old), end(new))
}
