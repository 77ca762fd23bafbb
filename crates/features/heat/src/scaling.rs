//! Scaling groups between runs: their members and cooldowns, and what signals and alarms do to them.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use orogen_state::State;
use orogen_syntax::Diagnostic;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::data::{Data, Outcome};
use crate::lower::MAX_RESOURCES;
use crate::provider::{Object, stored_objects};
use crate::record::{Entry, Event, Record};
use crate::resource_type::Cloud;
use crate::types::groups::SCALING_POLICY;
use crate::{codes, types};

/// No server has this name. An alarm's action only says which policy is meant.
const POLICIES: &str = "https://orogen.invalid/policies/";

/// The `alarm_url` and `signal_url` of the policy with this id.
pub(crate) fn address_of(policy: &str) -> String {
    format!("{POLICIES}{policy}")
}

/// What is stored of a scaling group.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Group {
    /// The names of its members, oldest first.
    pub members: Vec<String>,
    /// How many members it has ever been given. No name is used twice.
    pub named: u64,
    pub min_size: usize,
    pub max_size: usize,
    /// How many seconds it takes no signal for, after a change of its size.
    pub cooldown: f64,
    /// When it takes signals again, in milliseconds since 1970.
    pub cooldown_end: i64,
    /// The cooldown that is to begin once the run at hand has succeeded.
    #[serde(skip)]
    pub cooling: Option<f64>,
}

impl Group {
    /// Adds or drops members, within the limits. The `failed` go first, and then the oldest.
    pub fn resize(&mut self, size: usize, failed: &HashSet<&str>, seed: &str) {
        let size = size.clamp(self.min_size, self.max_size).min(MAX_RESOURCES);
        if size != self.members.len() {
            self.cooling = Some(self.cooldown);
        }
        let mut by_turn = self.members.clone();
        by_turn.sort_by_key(|name| !failed.contains(name.as_str()));
        let dropped: HashSet<_> = by_turn.iter().take(by_turn.len().saturating_sub(size)).collect();
        self.members.retain(|name| !dropped.contains(name));
        while self.members.len() < size {
            self.members.push(types::suffix(&Sha256::digest(format!("{seed}/{}", self.named))));
            self.named += 1;
        }
    }
}

/// The size that a policy asks of a group that has `size` members, before the group's limits.
fn wanted_size(policy: &Data, size: usize) -> usize {
    let (size, adjustment) =
        (size as f64, policy.get("scaling_adjustment").as_float().unwrap_or_default());
    let wanted = match policy.get("adjustment_type").as_str() {
        Some("exact_capacity") => adjustment,
        Some("change_in_capacity") => size + adjustment,
        _ => {
            // Any share of a member counts as one, and beyond that only whole members count.
            let share = (size * adjustment / 100.0).abs();
            let least = policy.get("min_adjustment_step").as_float().unwrap_or_default();
            let step = if share < 1.0 { share.ceil() } else { share.floor() };
            size + step.max(least).copysign(adjustment)
        }
    };
    wanted as usize
}

/// What a signal to a scaling policy has come to.
pub enum Scaling {
    /// The record now has the group's new members, which a run must make so.
    Resized {
        /// The path of the group.
        group: String,
    },
    /// The group stays as it is.
    Unchanged,
}

impl Record {
    /// Takes a signal for the scaling policy at `path`. Returns the event that says what comes of it.
    pub fn signal(&mut self, state: &State, path: &str) -> Result<(Scaling, Event), Diagnostic> {
        let refuse = |detail: String| Diagnostic::error(codes::INVALID_SIGNAL, detail);
        let entry = self.resource(path)?;
        let policy = stored_objects(state, &SCALING_POLICY).find(|it| it.path() == path);
        let policy = policy.map(|it| Data::from(it.properties())).ok_or_else(|| {
            refuse(format!(
                "{path} is {} and {}. Only a scaling policy that exists takes a signal. A wait takes one through the curl_cli of its handle.",
                entry.type_name, entry.status.name
            ))
        })?;
        let id = policy.get("auto_scaling_group_id").to_python();
        let target =
            self.resources.iter().find(|it| it.id == id && self.groups.contains_key(&it.path));
        let Some((target, group)) =
            target.and_then(|it| Some((it, self.groups.get_mut(&it.path)?)))
        else {
            return Err(refuse(format!(
                "The auto_scaling_group_id of {path} is that of no scaling group in this stack."
            )));
        };
        let (name, size) = (&target.path, group.members.len());
        let told = |reason: String| Event::now(path, "SIGNAL_COMPLETE".into(), &reason);
        let left = group.cooldown_end - Timestamp::now().as_millisecond();
        if left > 0 {
            let seconds = left.unsigned_abs().div_ceil(1000);
            return Ok((
                Scaling::Unchanged,
                told(format!("{name} is cooling down for {seconds} s more")),
            ));
        }
        let unsound = self.resources.iter().filter(|it| it.is_unsound());
        let failed = unsound
            .filter_map(|it| it.path.strip_prefix(name)?.strip_prefix('/')?.split('/').next());
        let failed: HashSet<_> = failed.collect();
        group.resize(wanted_size(&policy, size), &failed, &id);
        // A change that has failed is finished by the next signal, even if that asks for no other.
        if group.members.len() == size
            && !target.is_unsound()
            && target.status.name != "UPDATE_IN_PROGRESS"
        {
            return Ok((Scaling::Unchanged, told(format!("{name} stays at size {size}"))));
        }
        group.cooling =
            Some(group.cooldown.max(policy.get("cooldown").as_float().unwrap_or_default()));
        let reason = format!("{name} goes from size {size} to {}", group.members.len());
        Ok((Scaling::Resized { group: name.clone() }, told(reason)))
    }

    /// Begins the cooldown of each group that the run has resized.
    pub(crate) fn start_cooldowns(&mut self) {
        for group in self.groups.values_mut() {
            let Some(seconds) = group.cooling.take() else { continue };
            let length =
                SignedDuration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(SignedDuration::MAX);
            let end = Timestamp::now().checked_add(length).unwrap_or(Timestamp::MAX);
            group.cooldown_end = group.cooldown_end.max(end.as_millisecond());
        }
    }

    /// Asks the cloud about each alarm whose actions name a policy of this stack.
    pub fn alarms(&self, state: &State, cloud: &dyn Cloud) -> Outcome<Vec<Alarm>> {
        let policies: Vec<_> = stored_objects(state, &SCALING_POLICY).collect();
        let named_in = |alarm: &Object, key: &str| {
            let actions = alarm.field(key).texts();
            let is_named =
                |it: &&Object| actions.iter().any(|url| url.contains(&address_of(&it.id())));
            policies.iter().filter(is_named).map(Object::path).collect::<Vec<_>>()
        };
        let kinds = cloud.kinds().into_iter();
        let kinds =
            kinds.filter(|kind| kind.properties.iter().any(|it| it.name == "alarm_actions"));
        let mut alarms = Vec::new();
        for alarm in kinds.flat_map(|kind| stored_objects(state, kind)) {
            let keys = ["alarm_actions", "ok_actions", "insufficient_data_actions"];
            let properties = Data::from(alarm.properties());
            if keys.iter().all(|key| named_in(&alarm, key).is_empty())
                || *properties.get("enabled") == Data::Bool(false)
            {
                continue;
            }
            let (id, region) = (alarm.id(), alarm.region().map(|it| cloud.in_region(&it)));
            let state = region.as_deref().unwrap_or(cloud).alarm_state(&id)?;
            // An alarm starts without data, and that is no news.
            let before = self.alarms.get(&id).map_or("insufficient data", String::as_str);
            let is_due = state != before || properties.get("repeat_actions").is_truthy();
            let policies = named_in(&alarm, &format!("{}_actions", state.replace(' ', "_")));
            let policies = if is_due { policies } else { Vec::new() };
            alarms.push(Alarm { path: alarm.path(), id, state, policies });
        }
        Ok(alarms)
    }

    /// Notes that an alarm has been acted on. Returns whether its state is news.
    pub fn note_alarm(&mut self, alarm: &Alarm) -> bool {
        let is_listed = |id: &String| self.resources.iter().any(|it: &Entry| it.id == *id);
        self.alarms.retain(|id, _| is_listed(id));
        self.alarms.insert(alarm.id.clone(), alarm.state.clone()).as_ref() != Some(&alarm.state)
    }
}

/// One of a stack's alarms, as the cloud sees it now.
pub struct Alarm {
    pub path: String,
    id: String,
    /// `ok`, `alarm` or `insufficient data`.
    pub state: String,
    /// The paths of the policies that are due a signal.
    pub policies: Vec<String>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_moves_whole_members_and_at_least_one() {
        let size = |size, percent: i128, least: i128| {
            let policy = [("scaling_adjustment", percent), ("min_adjustment_step", least)];
            wanted_size(&Data::map(policy.map(|(name, it)| (name, Data::Int(it)))), size)
        };
        assert_eq!(
            [size(2, 10, 0), size(2, -10, 0), size(10, 29, 0), size(10, -29, 0)],
            [3, 1, 12, 8]
        );
        assert_eq!(
            [size(10, 10, 3), size(10, -10, 3), size(1, -10, 3), size(0, 50, 0)],
            [13, 7, 0, 0]
        );
    }

    #[test]
    fn the_failed_go_before_the_oldest_and_no_name_returns() {
        let mut group = Group { max_size: 4, min_size: 1, ..Group::default() };
        group.resize(9, &HashSet::new(), "seed");
        let first = group.members.clone();
        group.resize(2, &[first[2].as_str()].into(), "seed");
        assert_eq!(group.members, [first[1].clone(), first[3].clone()]);
        group.resize(3, &HashSet::new(), "seed");
        assert!(!first.contains(&group.members[2]));
    }
}
