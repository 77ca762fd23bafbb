//! Decides whether what cannot be planned now may wait for a later round of `-converge`.
//!
//! A deferred node fails without a diagnostic, so the scheduler holds back all that waits for it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use orogen_addr::ModuleInstance;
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
        if converge.deferred_before.contains(&address) || !self.awaits_changes(waiter) {
            return Ok(());
        }
        let waits_for = self.nearest_pending(waiter.node());
        made.insert(address.clone(), (node, Deferral { address, reason, waits_for }));
        Err(Failed)
    }

    /// Returns words to end an error with, if `-converge` would have deferred `waiter`.
    pub fn converge_hint(&self, waiter: Deferrable<'_>) -> &'static str {
        if self.deferrals.converge.is_some() || !self.awaits_changes(waiter) {
            return "";
        }
        "\n\nThis depends on changes that are not applied yet. If that is the cause, \
         `orogen apply -converge` makes those first, and then plans the rest."
    }

    fn awaits_changes(&self, waiter: Deferrable<'_>) -> bool {
        let pending = self.deferrals.pending.borrow();
        !pending.is_empty()
            && self
                .program
                .upstream_resources(waiter.node())
                .iter()
                .any(|r| pending.contains_key(r))
    }

    fn nearest_pending(&self, start: NodeId) -> Vec<String> {
        let pending = self.deferrals.pending.borrow();
        let is_end = |node| node != start && pending.contains_key(&node);
        let reached = self.program.dag.reach([start], |node, _| !is_end(node));
        let ends = pending.keys().filter(|&&node| reached[node] && node != start);
        BTreeSet::from_iter(ends.map(|&node| self.program.label(node))).into_iter().collect()
    }
}
