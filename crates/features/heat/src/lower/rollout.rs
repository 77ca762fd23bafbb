//! A group's `update_policy`: how many members change at once.

use std::time::Duration;

use orogen_syntax::Diagnostic;

use super::declaration::Declaration;
use super::resource::Parent;
use super::{Lowering, Spares};
use crate::codes;
use crate::data::Data;
use crate::resource_type::{Property, normalize};
use crate::template::invalid;
use crate::types::groups::UPDATE_POLICY;

/// The name of the member that a group has only while it is updated.
pub(super) const SPARE: &str = "spare";

/// How the members of one group are made or changed in batches.
pub(crate) struct Rollout {
    /// Whether the group is new, and so its members are made in batches. Otherwise those that exist are changed so.
    pub is_creation: bool,
    /// The names of the members, in the order of their turns.
    pub members: Vec<String>,
    pub batch_size: usize,
    pub min_in_service: usize,
    pub pause: Duration,
}

impl Lowering<'_> {
    /// Gives a resource's `update_policy`, held to `schema`.
    pub(super) fn update_policy(
        &self,
        it: &Declaration,
        schema: &[Property],
    ) -> Result<Data, Diagnostic> {
        let Some((policy, span)) = &it.update_policy else { return Ok(Data::Null) };
        let policy = self.decide(policy, *span)?;
        if policy.is_later() {
            return Ok(Data::Null);
        }
        normalize(schema, &policy).map_err(|fault| {
            invalid(codes::INVALID_UPDATE_POLICY, fault.sentence("the update_policy"), *span)
        })
    }

    /// Notes the batches that the `update_policy` of a resource group asks for.
    pub(super) fn follow_update_policy<'n>(
        &self,
        group: &Parent,
        it: &Declaration,
        members: impl IntoIterator<Item = &'n str>,
    ) -> Result<(), Diagnostic> {
        let policy = self.update_policy(it, UPDATE_POLICY)?;
        let key = if self.is_unmade(group) { "batch_create" } else { "rolling_update" };
        self.roll_out(group, policy.get(key), members);
        Ok(())
    }

    /// Notes a group's batches. `rule` has `max_batch_size`, `min_in_service` and `pause_time`, or is null for none.
    pub(super) fn roll_out<'n>(
        &self,
        group: &Parent,
        rule: &Data,
        members: impl IntoIterator<Item = &'n str>,
    ) {
        if rule.is_null() || self.is_trial.get() {
            return;
        }
        let path = group.path.join("/");
        let count = |name| rule.get(name).as_integer().and_then(|it| usize::try_from(it).ok());
        let pause = rule.get("pause_time").as_float().unwrap_or_default().max(0.0);
        let rollout = Rollout {
            is_creation: self.is_unmade(group),
            members: members.into_iter().map(str::to_owned).collect(),
            batch_size: count("max_batch_size").unwrap_or(1),
            min_in_service: count("min_in_service").unwrap_or(0),
            pause: Duration::try_from_secs_f64(pause).unwrap_or(Duration::MAX),
        };
        self.rollouts.borrow_mut().insert(path, rollout);
    }

    /// Whether the group has never been whole.
    pub(super) fn is_unmade(&self, group: &Parent) -> bool {
        self.listed.get(group.path.join("/").as_str()).is_none_or(|entry| entry.id.is_empty())
    }

    /// Whether the group is to have one member more for the length of its update.
    pub(super) fn has_spare(&self, group: &Parent) -> bool {
        let spares = self.request.facts.map(|facts| &facts.spares);
        matches!(spares, Some(Spares::In(paths)) if paths.contains(&group.path.join("/")))
    }
}
