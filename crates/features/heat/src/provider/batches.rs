//! Cuts a plan into stages, so that each group changes only so many members at a time.
//!
//! Dependencies between members would not do: old objects go last, so a group would have all its members twice.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use orogen_addr::InstanceAddr;
use orogen_state::plan::{Action, Plan, ResourceChange};

use super::Providers;
use super::preview::path_of;
use super::rounds::{Stage, target};
use crate::data::Text;
use crate::lower::{Blocks, Facts, Lowered, Rollout, Spares};

/// What a plan does to one member of a group.
#[derive(Default)]
struct Member {
    addresses: Vec<InstanceAddr>,
    is_changed: bool,
    existed: bool,
    has_failed: bool,
    /// Whether an object in the cloud is changed in place, and so may be out of service for a while.
    is_disturbed: bool,
}

/// The batches that one group has left.
struct Queue {
    /// The addresses of all that is in each batch's members.
    batches: VecDeque<Vec<InstanceAddr>>,
    pause: Duration,
}

/// The stages that come before the last apply of a plan. That takes each group's last batch, and all the rest.
pub struct Batches {
    stack: Arc<Lowered>,
    queues: Vec<Queue>,
    /// The blocks that the plan is for.
    planned: BTreeSet<Text>,
}

impl Providers {
    /// Sorts the changes of `plan` by the group and the member that each is in.
    fn members<'p>(&self, plan: &'p Plan) -> BTreeMap<&'p str, HashMap<&'p str, Member>> {
        let mut groups: BTreeMap<_, HashMap<_, Member>> = BTreeMap::new();
        let is_in_cloud = |change: &ResourceChange| {
            let kind = self.0.kinds.get(change.addr.resource.type_name.as_str());
            kind.is_some_and(|it| !it.is_local() && !it.waits)
        };
        for change in plan.changes.iter().filter(|it| it.deposed.is_none()) {
            let path = path_of(change);
            let places = path.match_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
            for (group, rest) in
                places.filter(|(group, _)| self.0.stack.rollouts.contains_key(*group))
            {
                let name = rest.split('/').next().unwrap_or(rest);
                let member = groups.entry(group).or_default().entry(name).or_default();
                member.addresses.push(change.addr.clone());
                member.is_changed |= change.action != Action::NoOp;
                member.existed |= change.action != Action::Create;
                member.has_failed |=
                    plan.prior_state.object(&change.addr, None).is_some_and(|it| it.tainted);
                member.is_disturbed |= change.action == Action::Update && is_in_cloud(change);
            }
        }
        groups
    }

    /// Gives one more member to each group that `plan` could not otherwise keep enough of in service. Returns
    /// whether there is such a group, so that the stack must be lowered again.
    pub fn add_spares(&self, plan: &Plan, facts: &mut Facts) -> bool {
        if !matches!(facts.spares, Spares::Undecided) {
            return false;
        }
        let lacks_one = |(path, members): &(&str, HashMap<&str, Member>)| {
            let rollout = &self.0.stack.rollouts[*path];
            let mut kept = rollout.members.iter().filter_map(|name| members.get(name.as_str()));
            rollout.min_in_service >= rollout.members.len() && kept.any(|it| it.is_disturbed)
        };
        let paths =
            self.members(plan).into_iter().filter(lacks_one).map(|(path, _)| path.to_owned());
        let paths: BTreeSet<_> = paths.collect();
        if !paths.is_empty() {
            facts.spares = Spares::In(paths);
        }
        facts.has_spares()
    }

    /// Gives the stages in which `plan` is to be applied. There are none if it can be applied at once.
    pub fn batches(&self, plan: &Plan) -> Batches {
        let stack = self.0.stack.clone();
        let queues = self
            .members(plan)
            .into_iter()
            .map(|(path, members)| Queue::new(&stack.rollouts[path], members));
        let queues = queues.filter(|it| it.batches.len() > 1).collect();
        let planned = plan.changes.iter().map(|it| it.addr.resource.name.clone()).collect();
        Batches { stack, queues, planned }
    }
}

impl Queue {
    fn new(rollout: &Rollout, mut members: HashMap<&str, Member>) -> Self {
        let listed = rollout.members.iter().filter_map(|name| members.remove(name.as_str()));
        let changed = listed.filter(|it| it.is_changed);
        let (mut queued, mut new): (Vec<_>, Vec<_>) =
            changed.partition(|it| it.existed || rollout.is_creation);
        // What is left are the members that go, and the spare.
        new.extend(members.into_values().filter(|it| !it.existed));
        queued.sort_by_key(|it| !it.has_failed);
        let room = match queued.iter().any(|it| it.is_disturbed) {
            true => rollout.members.len().saturating_sub(rollout.min_in_service),
            false => usize::MAX,
        };
        // New members must serve before old ones stop.
        let first = Some(&new[..]).filter(|new| !new.is_empty() && rollout.min_in_service > 0);
        let batches = first.into_iter().chain(queued.chunks(rollout.batch_size.min(room).max(1)));
        let batches =
            batches.map(|members| members.iter().flat_map(|it| it.addresses.clone()).collect());
        Self { batches: batches.collect(), pause: rollout.pause }
    }
}

impl Iterator for Batches {
    type Item = Stage;

    fn next(&mut self) -> Option<Stage> {
        let stack = &*self.stack;
        if self.queues.iter().all(|queue| queue.batches.len() <= 1) {
            return None;
        }
        // A block of that name may be of another type, but it is then in the same member.
        let blocks_of = |batch: &Vec<InstanceAddr>| -> Vec<&Text> {
            let found =
                batch.iter().filter_map(|addr| stack.blocks.get_key_value(&addr.resource.name));
            found.map(|(name, _)| name).collect()
        };
        let held: Vec<_> = self
            .queues
            .iter()
            .flat_map(|it| it.batches.iter().skip(1))
            .flat_map(blocks_of)
            .collect();
        let blocked = stack.downstream(held.iter().copied());
        let released = self.queues.iter().filter_map(|it| it.batches.front()).flat_map(blocks_of);
        let mut blocks: Blocks<'_> =
            stack.around(released.filter(|it| !blocked.contains(it)), held);
        blocks.retain(|name| self.planned.contains(*name));
        let mut stage = Stage::of(stack, &blocks);
        for queue in &mut self.queues {
            let is_whole = |batch: &mut Vec<InstanceAddr>| {
                blocks_of(batch).iter().all(|it| blocks.contains(it))
            };
            let Some(batch) = queue.batches.pop_front_if(is_whole) else { continue };
            if !queue.batches.is_empty() {
                stage.pause = stage.pause.max(queue.pause);
            }
            stage.due.extend(batch);
        }
        // These include the resources that a member no longer has.
        stage.targets.extend(stage.due.iter().filter(|addr| !stack.declares(addr)).map(target));
        (!stage.due.is_empty()).then_some(stage)
    }
}
