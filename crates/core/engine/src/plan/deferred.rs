//! What follows, for one plan and the next, from the deferrals that its walk made.

use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{InstanceAddr, InstanceKey};
use orogen_config::Repetition;
use orogen_state::plan::{Deferral, DeferralReason, Plan};
use rustc_hash::{FxHashMap, FxHashSet};

use super::orphan::Orphan;
use super::{PlanOptions, Planner};
use crate::dag::NodeId;
use crate::program::{Item, ResourceItem};
use crate::walk::InstanceBinding;

/// The deferred nodes, and all that wait for them.
#[derive(Default)]
pub(super) struct HeldBackNodes {
    nodes: FxHashSet<NodeId>,
    pub listed: Vec<Deferral>,
}

impl HeldBackNodes {
    pub fn contains(&self, node: NodeId) -> bool {
        self.nodes.contains(&node)
    }
}

impl PlanOptions {
    /// Returns the options for the round after `plan` has been applied, or `None` if it defers
    /// nothing.
    pub fn next_round(&self, plan: &Plan) -> Option<Self> {
        let mut converge = self.converge.clone().filter(|_| !plan.deferred.is_empty())?;
        let has_waited = |deferral: &&Deferral| {
            !matches!(
                deferral.reason,
                DeferralReason::DependencyDeferred | DeferralReason::StillInUse
            )
        };
        let waited = plan.deferred.iter().filter(has_waited);
        converge.deferred_before.extend(waited.map(|deferral| deferral.address.clone()));
        converge.selected.get_or_insert_with(|| (plan.targets.clone(), plan.excludes.clone()));
        let unmet = plan.replace.iter().filter(|addr| plan.position_of(addr).is_none());
        let replace = BTreeSet::from_iter(unmet.chain(&plan.owed_replacements).cloned());
        Some(Self { converge: Some(converge), replace: Vec::from_iter(replace), ..self.clone() })
    }
}

impl Planner<'_> {
    pub(super) fn find_held(
        &self,
        is_needed: &[bool],
        orphans: &[(NodeId, Vec<Orphan<'_>>)],
    ) -> HeldBackNodes {
        let (program, made) = (self.walk.program, self.walk.deferrals.made.take());
        if made.is_empty() {
            return HeldBackNodes::default();
        }
        let waiters = program.dag.reversed();
        let mut causes = FxHashMap::<NodeId, &str>::default();
        for (address, (node, _)) in &made {
            let mut pending = Vec::from_iter(*node);
            while let Some(node) = pending.pop() {
                if is_needed[node] && !causes.contains_key(&node) {
                    causes.insert(node, address);
                    pending.extend(waiters.inputs(node));
                }
            }
        }
        let mut listed = BTreeMap::new();
        let mut list = |address: String, cause: &str| {
            let (reason, waits_for) = (DeferralReason::DependencyDeferred, vec![cause.to_owned()]);
            listed.insert(address.clone(), Deferral { address, reason, waits_for });
        };
        for (&node, cause) in &causes {
            // A module that is held back whole stands for all that is in it.
            let caller = program.sites[program.place(node).0].caller;
            let is_covered =
                caller.is_some_and(|(site, slot)| causes.contains_key(&program.node(site, slot)));
            if !is_covered && matches!(program.item(node), Item::Resource(_) | Item::Call(_)) {
                list(program.label(node), cause);
            }
        }
        for (provider, orphans) in orphans {
            if let Some(cause) = causes.get(provider) {
                orphans.iter().for_each(|orphan| list(orphan.addr.config().to_string(), cause));
            }
        }
        let nodes = causes.keys().copied().collect();
        listed.extend(made.into_iter().map(|(address, (_, deferral))| (address, deferral)));
        HeldBackNodes { nodes, listed: listed.into_values().collect() }
    }

    /// The stored instances that are held back while a change that triggers their replacement is made.
    pub(super) fn owed_replacements(&self, plan: &Plan) -> Vec<InstanceAddr> {
        let program = self.walk.program;
        let mut owed = Vec::new();
        for &node in &self.held.nodes {
            let Some(item) = program.item(node).as_resource() else { continue };
            let triggers = &item.block.lifecycle.replace_triggered_by;
            for frame in self.walk.live_frames(program.place(node).0) {
                let addr = frame.resource_addr(&item.block.addr);
                let stored = self.request.state.resources.get(&addr);
                let keys = stored.into_iter().flat_map(|resource| resource.instances.keys());
                for key in keys.filter(|key| could_declare(item, key)) {
                    let each = InstanceBinding::of_key(key);
                    let env = self.walk.scope(&frame).with_each(&each);
                    let addr = addr.instance(key.clone());
                    if plan.position_of(&addr).is_none()
                        && triggers.iter().any(|trigger| self.fires(env, trigger) == Ok(Ok(true)))
                    {
                        owed.push(addr);
                    }
                }
            }
        }
        owed.sort();
        owed
    }
}

fn could_declare(item: &ResourceItem<'_>, key: &InstanceKey) -> bool {
    matches!(
        (&item.block.repetition, key),
        (Repetition::Single | Repetition::Enabled(_), InstanceKey::None)
            | (Repetition::Count(_), InstanceKey::Index(_))
            | (Repetition::ForEach(_), InstanceKey::Name(_))
    )
}
