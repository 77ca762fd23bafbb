//! Keeps the objects that something outside the plan still depends on.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{ConfigResource, InstanceAddr, Mode, ModuleInstance, TargetSet};
use orogen_state::plan::{Action, Deferral, DeferralReason, Plan, ResourceChange};
use orogen_syntax::Diagnostic;
use rustc_hash::FxHashMap;

use crate::codes;
use crate::walk::name_root;

/// A longer list of spared instances is cut short.
const MOST_LISTED: usize = 20;

/// Takes out of the plan the destruction of what a deferred or untargeted object depends on, since that
/// object may have to change or go first. Under `-converge` a later round does it; otherwise the
/// warning says what is left. What `targets` name exactly is destroyed all the same.
pub(super) fn spare_objects_in_use(plan: &mut Plan, targets: &TargetSet) -> Option<Diagnostic> {
    if plan.is_whole() {
        return None;
    }
    let has_later_round = !plan.deferred.is_empty();
    let spared = in_use(plan, |change| match change.action {
        // One that destroys first cannot wait: its new object is what the rest waits for.
        Action::CreateThenDelete => has_later_round,
        Action::Delete => has_later_round || !targets.names_exactly(&change.addr),
        _ => false,
    });
    spare(plan, spared.keys().cloned());
    if !has_later_round {
        return warning(&spared);
    }
    plan.deferred
        .extend(spared.iter().map(|(addr, user)| in_use_by(addr, user.config().to_string())));
    None
}

/// Leaves to a later round every destruction that can wait. The root `user` has deferred objects, and
/// no plan says which of this root's they use.
pub fn spare_for_root(plan: &mut Plan, user: &str) {
    spare_unless(plan, &name_root(user), |_| false);
}

/// Leaves to a later plan every destruction that can wait and is not due. `user` names what it waits for.
pub fn spare_unless(plan: &mut Plan, user: &str, is_due: impl Fn(&ResourceChange) -> bool) {
    let can_wait = |change: &&ResourceChange| {
        change.destroys()
            && !is_due(change)
            && change.action != Action::DeleteThenCreate
            && plan.spared.binary_search(&change.addr).is_err()
    };
    let spared =
        BTreeSet::from_iter(plan.changes.iter().filter(can_wait).map(|it| it.addr.clone()));
    plan.deferred.extend(spared.iter().map(|addr| in_use_by(addr, user.to_owned())));
    spare(plan, spared);
}

fn spare(plan: &mut Plan, instances: impl IntoIterator<Item = InstanceAddr>) {
    let spared = BTreeSet::from_iter(instances.into_iter().chain(plan.spared.drain(..)));
    plan.changes.retain(|change| change.action != Action::Delete || !spared.contains(&change.addr));
    plan.invocations.retain(|invocation| {
        !invocation
            .trigger()
            .is_some_and(|it| it.event.is_destroy() && spared.contains(&it.resource))
    });
    plan.spared = Vec::from_iter(spared);
}

fn in_use_by(addr: &InstanceAddr, user: String) -> Deferral {
    Deferral {
        address: addr.to_string(),
        reason: DeferralReason::StillInUse,
        waits_for: vec![user],
    }
}

/// Each instance whose change `can_wait` and that is still in use, with one of its users.
fn in_use(
    plan: &Plan,
    can_wait: impl Fn(&ResourceChange) -> bool,
) -> BTreeMap<InstanceAddr, InstanceAddr> {
    // By block, and by each module instance on the way down to the object.
    let mut ending = FxHashMap::<(ConfigResource, ModuleInstance), Vec<_>>::default();
    for ResourceChange { addr, .. } in plan.changes.iter().filter(|change| can_wait(change)) {
        for depth in 0..=addr.module.steps().len() {
            ending.entry((addr.config(), ancestor(addr, depth))).or_default().push(addr);
        }
    }
    let mut spared = BTreeMap::new();
    if ending.is_empty() {
        return spared;
    }
    let state = &plan.prior_state;
    let mut users: Vec<_> = (state.instances().map(|(addr, ..)| addr))
        .filter(|addr| addr.resource.mode == Mode::Managed && plan.position_of(addr).is_none())
        .collect();
    while let Some(user) = users.pop() {
        let objects = state.instance(&user).into_iter().flat_map(|instance| instance.objects());
        for used in objects.flat_map(|(_, object)| object.dependencies.iter()) {
            // Instances of one module call cannot use each other's objects.
            let calls = user.module.steps().iter().zip(used.module.names());
            let shared = calls.take_while(|(step, name)| step.name == **name).count();
            for addr in ending.remove(&(used.clone(), ancestor(&user, shared))).unwrap_or_default()
            {
                if !spared.contains_key(addr) {
                    spared.insert(addr.clone(), user.clone());
                    users.push(addr.clone());
                }
            }
        }
    }
    spared
}

fn ancestor(addr: &InstanceAddr, depth: usize) -> ModuleInstance {
    addr.module.steps()[..depth].iter().cloned().collect()
}

fn warning(spared: &BTreeMap<InstanceAddr, InstanceAddr>) -> Option<Diagnostic> {
    let line = |(addr, user)| format!("\n  {addr}, for {user}");
    let mut list: String = spared.iter().take(MOST_LISTED).map(line).collect();
    if let Some(others @ 1..) = spared.len().checked_sub(MOST_LISTED) {
        list += &format!("\n  and {others} more");
    }
    let detail = format!(
        "These are no longer declared, but stay for objects outside this plan that may still use \
         them:{list}\n\nInclude those objects in the plan. To destroy an instance all the same, \
         give its whole address to -target."
    );
    (!spared.is_empty()).then(|| Diagnostic::warning(codes::OBJECTS_IN_USE, detail))
}
