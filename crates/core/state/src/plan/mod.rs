//! The model of a plan: what an apply would do.

mod deferral;
mod invocation;
mod links;
mod saved;
mod schemas;
mod set;
mod stored;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use orogen_addr::{
    InstanceAddr, InstanceKey, Mode, Name, ProviderConfigAddr, ResourceAddr, Target,
};
use orogen_value::{Path, Str, Value, View};
use serde::{Deserialize, Serialize};

pub use crate::action::Action;
use crate::{CheckResult, DeposedKey, State};

pub use deferral::{Deferral, DeferralReason};
pub use invocation::{Invocation, Origin, Triggered};
pub use links::{Links, UpstreamOutput};
pub use saved::{Basis, PlanFileError, SavedPlan, Snapshot};
pub use schemas::ShownSchemas;
pub use set::{PlanSet, SavedRoot};

/// The changes that an apply would make, and the state that it would start from.
#[derive(Clone, Default, PartialEq)]
pub struct Plan {
    pub mode: PlanMode,
    /// Root variables as given or defaulted, marked only where they are concealed. Ephemeral ones are never here.
    pub variables: BTreeMap<Name, Value>,
    /// Ephemeral root variables that were set, and so must be set again to apply.
    pub ephemeral_variables: BTreeSet<Name>,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    pub replace: Vec<InstanceAddr>,
    /// The change of each object, no-ops included, sorted by address and then by deposed key.
    pub changes: Vec<ResourceChange>,
    pub drift: Vec<ResourceChange>,
    /// The actions to invoke, in the order of their [ranks](Invocation::rank).
    pub invocations: Vec<Invocation>,
    /// Root outputs, no-ops included.
    pub outputs: BTreeMap<Name, OutputChange>,
    /// What the planned changes refer to: drift elsewhere is not shown in a normal plan.
    pub relevant_attributes: Vec<(InstanceAddr, Path)>,
    pub checks: Vec<CheckResult>,
    /// The work that is left for a later round. It is empty if applying this plan leaves nothing to
    /// do.
    pub deferred: Vec<Deferral>,
    /// Deferred instances whose `replace_triggered_by` fires in this plan, and so not in the next.
    pub owed_replacements: Vec<InstanceAddr>,
    /// Instances whose objects are due to be destroyed, but stay because an object that this plan
    /// leaves out depends on them. In the order of their addresses.
    pub spared: Vec<InstanceAddr>,
    pub links: Links,
    /// The state after moves, upgrades, refresh and imports: what apply starts from.
    pub prior_state: State,
    /// The data sources that now give another result than the stored one, with that as JSON. It is `None` for
    /// one that had no result. A plan of an earlier release lacks the whole list.
    pub earlier_reads: Option<BTreeMap<InstanceAddr, Option<Arc<str>>>>,
    /// Whether `prior_state` differs from what was stored in a way that `-refresh-only` would record.
    pub refreshed_differs: bool,
    pub timestamp: jiff::Timestamp,
    /// Whether planning failed part way. Such a plan can be shown, but never applied.
    pub errored: bool,
}

/// Whether a plan converges on the configuration, destroys everything or only refreshes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

/// The planned change of one object.
#[derive(Clone, PartialEq)]
pub struct ResourceChange {
    pub addr: InstanceAddr,
    /// The address that the object was moved from, if that differs from `addr`.
    pub moved_from: Option<InstanceAddr>,
    pub deposed: Option<DeposedKey>,
    pub provider: ProviderConfigAddr,
    pub provider_key: InstanceKey,
    pub action: Action,
    pub reason: Option<Reason>,
    /// The object before the change. Like `after`, it has the sensitive marks of the configuration,
    /// the state and the schema.
    pub before: Value,
    pub after: Value,
    /// The paths that the schema marks, where `after` lacks those marks: in a replacement, or a
    /// read that waits. They are for readers that have no schema.
    pub unmarked_secrets: Vec<Path>,
    pub before_identity: Option<Value>,
    pub after_identity: Option<Value>,
    pub requires_replace: Vec<Path>,
    pub private: Vec<u8>,
    pub importing: Option<Importing>,
    pub generated_config: Option<String>,
}

/// How a change names the existing object that it imports.
#[derive(Clone, Debug, PartialEq)]
pub enum Importing {
    Id(String),
    /// An id that people must not see.
    ConcealedId(String),
    Identity(Value),
}

/// Why an action was chosen, where the values alone do not show it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    ReplaceBecauseTainted,
    ReplaceByRequest,
    ReplaceByTriggers,
    ReplaceBecauseCannotUpdate,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    ForgotBecauseLifecycleDestroyInConfig,
    ForgotBecauseLifecycleDestroyInState,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
}

/// The planned change of one output of the root module.
#[derive(Clone, PartialEq)]
pub struct OutputChange {
    pub action: Action,
    /// The value before the change. Like `after`, it has marks only on its concealed parts.
    pub before: Value,
    pub after: Value,
    /// Whether it is sensitive before or after.
    pub sensitive: bool,
}

impl Plan {
    /// Returns the range of `changes` that belongs to one resource.
    pub fn positions_of(&self, addr: &ResourceAddr) -> Range<usize> {
        let order = |change: &ResourceChange| {
            (&change.addr.module, &change.addr.resource).cmp(&(&addr.module, &addr.resource))
        };
        self.changes.partition_point(|change| order(change).is_lt())
            ..self.changes.partition_point(|change| order(change).is_le())
    }

    /// Returns the position in `changes` of an instance's current object.
    pub fn position_of(&self, addr: &InstanceAddr) -> Option<usize> {
        self.changes.binary_search_by(|it| (&it.addr, &it.deposed).cmp(&(addr, &None))).ok()
    }

    /// Returns the invocations that the change of one instance triggers or, with `None`, those of `-invoke`.
    pub fn invocations_for(&self, addr: Option<&InstanceAddr>) -> &[Invocation] {
        let order = |it: &Invocation| it.trigger().map(|trigger| &trigger.resource).cmp(&addr);
        let all = &self.invocations;
        &all[all.partition_point(|it| order(it).is_lt())
            ..all.partition_point(|it| order(it).is_le())]
    }

    /// Whether the plan is for `-invoke`, which makes its action the plan's target.
    pub fn only_invokes(&self) -> bool {
        !self.invocations_for(None).is_empty()
    }

    /// Whether there is no change, move, import, invocation or change of an output.
    pub fn is_empty(&self) -> bool {
        let is_idle = |change: &ResourceChange| {
            change.action.is_idle() && change.moved_from.is_none() && change.importing.is_none()
        };
        self.changes.iter().all(is_idle)
            && self.invocations.is_empty()
            && self.changed_outputs().next().is_none()
    }

    /// Iterates over the root outputs that are added, changed or removed.
    pub fn changed_outputs(&self) -> impl Iterator<Item = (&Name, &OutputChange)> {
        self.outputs.iter().filter(|(_, change)| change.action != Action::NoOp)
    }

    /// Whether the plan covers the whole configuration.
    pub fn is_whole(&self) -> bool {
        self.targets.is_empty() && self.excludes.is_empty() && self.deferred.is_empty()
    }

    /// Whether there is something to approve. `-detailed-exitcode` gives 2 for such a plan.
    pub fn can_apply(&self) -> bool {
        let records_drift = self.mode == PlanMode::RefreshOnly && self.refreshed_differs;
        !self.errored && (records_drift || !self.is_empty())
    }
}

impl ResourceChange {
    /// Whether the change destroys a real object, perhaps to replace it.
    pub fn destroys(&self) -> bool {
        self.addr.resource.mode == Mode::Managed && self.action.destroys()
    }

    /// Returns the attributes of the planned object that are known and not empty.
    pub fn settled_attributes(&self) -> impl Iterator<Item = (&Str, &Value)> {
        self.after.as_entries().into_iter().flatten().filter(|(_, value)| {
            let is_empty = !value.ty().is_primitive() && value.children().is_empty();
            value.is_wholly_known() && !value.is_null() && !is_empty
        })
    }

    /// Whether the object has, before the change, all that `value` settles of an attribute.
    pub fn had(&self, name: &str, value: &Value) -> bool {
        self.before.get(name).is_some_and(|stored| fits(value, stored))
    }
}

/// Past this size, the members of two sets are not compared with each other.
const MAX_MATCHED_MEMBERS: usize = 256;

/// A provider fills in what is null or unknown in a planned value, and older ones store null for "".
fn fits(planned: &Value, stored: &Value) -> bool {
    let (wanted, had) = (planned.children(), stored.children());
    match planned.view() {
        View::Null | View::Unknown => true,
        View::String(text) => stored.as_str().unwrap_or_default() == text.as_str(),
        View::Bool(_) | View::Number(_) => planned.known_equal(stored) == Some(true),
        _ if wanted.len() != had.len() => false,
        View::Map(entries) | View::Object(entries) => {
            entries.iter().all(|(name, part)| stored.get(name).is_some_and(|it| fits(part, it)))
        }
        View::List(_) | View::Tuple(_) => wanted.iter().zip(had).all(|(a, b)| fits(a, b)),
        View::Set(_) if wanted.len() > MAX_MATCHED_MEMBERS => {
            planned.known_equal(stored) == Some(true)
        }
        View::Set(_) => wanted.iter().all(|member| had.iter().any(|it| fits(member, it))),
    }
}

impl fmt::Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Plan")
            .field("mode", &self.mode)
            .field("changes", &self.changes)
            .field("drift", &self.drift)
            .field("outputs", &self.outputs)
            .field("errored", &self.errored)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for ResourceChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResourceChange")
            .field("addr", &format_args!("{}", self.addr))
            .field("deposed", &self.deposed)
            .field("action", &self.action)
            .field("reason", &self.reason)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for OutputChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OutputChange").field("action", &self.action).finish_non_exhaustive()
    }
}
