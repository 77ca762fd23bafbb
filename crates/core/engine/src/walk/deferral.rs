//! Decides whether what cannot be planned now may wait for a later round of `-converge`.
//!
//! A deferred node fails without a diagnostic, so the scheduler holds back all that waits for it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::{ModuleInstance, Target};
use orogen_state::plan::{Deferral, DeferralReason};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Walk;
use crate::dag::{Failed, NodeId, Outcome};

/// What the earlier rounds of one `-converge` run have left for the next to know.
#[derive(Clone, Debug, Default)]
pub struct Converge {
    /// The addresses that earlier rounds deferred. All that they waited for has been applied, so
    /// waiting again cannot help.
    pub(crate) deferred_before: BTreeSet<String>,
    /// Whether an error of a provider whose settings are known stays an error.
    pub(crate) reports_refusals: bool,
    /// The targets and the exclusions of the first round. A pattern must not come to mean other objects.
    pub(crate) selected: Option<(Vec<Target>, Vec<Target>)>,
}

impl Converge {
    /// Defers what hangs on an unknown value, and not what a provider refuses for any other reason.
    pub fn unknowns_only() -> Self {
        Self { reports_refusals: true, ..Self::default() }
    }
}

/// What a walk has deferred, and the pending changes that make deferring worthwhile.
#[derive(Default)]
pub(crate) struct Deferrals<'d> {
    pub converge: Option<&'d Converge>,
    /// The module instances in which each resource block has something to do.
    pub pending: RefCell<FxHashMap<NodeId, FxHashSet<ModuleInstance>>>,
    /// The deferrals by address, each with the node that failed for it.
    pub made: RefCell<BTreeMap<String, (Option<NodeId>, Deferral)>>,
}

/// What would be deferred.
#[derive(Clone, Copy)]
pub(crate) enum Deferrable<'w> {
    Node(NodeId),
    /// An object whose block is gone, and which waits only for its provider.
    Orphan {
        addr: &'w orogen_addr::InstanceAddr,
        provider: NodeId,
    },
}

impl Deferrable<'_> {
    fn node(self) -> NodeId {
        match self {
            Self::Node(node) | Self::Orphan { provider: node, .. } => node,
        }
    }
}

impl Walk<'_> {
    /// Defers `waiter` if a later round could help, and then fails so that its dependents are held
    /// back. Otherwise the caller carries on as if there were no later round.
    pub fn defer(&self, waiter: Deferrable<'_>, reason: DeferralReason) -> Outcome {
        let Some(converge) = self.deferrals.converge else {
            return Ok(());
        };
        let (address, node) = match waiter {
            Deferrable::Node(node) => (self.program.label(node), Some(node)),
            Deferrable::Orphan { addr, .. } => (addr.config().to_string(), None),
        };
        let mut made = self.deferrals.made.borrow_mut();
        if made.contains_key(&address) {
            return Err(Failed);
        }
        let roots = self.changing_roots();
        if roots.is_empty()
            && (converge.deferred_before.contains(&address) || !self.awaits_changes(waiter))
        {
            return Ok(());
        }
        let waits_for = [self.nearest_pending(waiter.node()), roots].concat();
        self.engine.log(format_args!("{address} is deferred: {reason:?}"));
        made.insert(address.clone(), (node, Deferral { address, reason, waits_for }));
        Err(Failed)
    }

    /// Defers a node until another root has planned what the node reads.
    pub fn defer_for_root(&self, node: NodeId, root: &str) -> Failed {
        let (address, reason) = (self.program.label(node), DeferralReason::DependencyDeferred);
        let deferral =
            Deferral { address: address.clone(), reason, waits_for: vec![name_root(root)] };
        self.deferrals.made.borrow_mut().insert(address, (Some(node), deferral));
        Failed
    }

    /// Whether a provider's error may be put down to changes that are not applied yet.
    pub fn defers_refusals(&self) -> bool {
        self.deferrals.converge.is_some_and(|converge| !converge.reports_refusals)
    }

    fn changing_roots(&self) -> Vec<String> {
        let roots = self.engine.setup.upstream.into_iter().flat_map(|it| it.changing());
        roots.map(|root| name_root(&root)).collect()
    }

    /// Returns words to end an error with, if `-converge` would have deferred `waiter`.
    pub fn converge_hint(&self, waiter: Deferrable<'_>) -> &'static str {
        let waits = self.awaits_changes(waiter) || !self.changing_roots().is_empty();
        if self.defers_refusals() || !waits {
            return "";
        }
        "\n\nThis depends on changes that are not applied yet. If that is the cause, \
         `orogen apply -converge` makes those first, and then plans the rest."
    }

    fn awaits_changes(&self, waiter: Deferrable<'_>) -> bool {
        let pending = self.deferrals.pending.borrow();
        !pending.is_empty()
            && self.program.waits_for(waiter.node(), |resource| pending.contains_key(&resource))
    }

    fn nearest_pending(&self, start: NodeId) -> Vec<String> {
        let pending = self.deferrals.pending.borrow();
        let is_end = |node| node != start && pending.contains_key(&node);
        let reached = self.program.dag.reach([start], |node, _| !is_end(node));
        let ends = pending.keys().filter(|&&node| reached[node] && node != start);
        BTreeSet::from_iter(ends.map(|&node| self.program.label(node))).into_iter().collect()
    }
}

/// Names another root among the things that a deferral waits for.
pub fn name_root(root: &str) -> String {
    format!("the root {root}")
}
