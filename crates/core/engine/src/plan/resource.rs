//! Plans one resource block: its instances in every module instance, and what state has beyond them.

use futures_util::future::Either;
use orogen_addr::{InstanceKey, Mode, ModuleInstance};
use orogen_config::Repetition;
use orogen_provider::built_in::remote_state;
use orogen_state::plan::{Action, Reason, ResourceChange};
use orogen_syntax::Diagnostic;
use orogen_value::Value;
use rustc_hash::{FxHashMap, FxHashSet};

use super::orphan::Orphan;
use super::{Planner, Purpose};
use crate::dag::{NodeId, Outcome};
use crate::object::{DeclaredInstance, InstanceGroup, LiveObject, ObjectHandle};
use crate::pace::can_hurry;
use crate::program::ResourceItem;
use crate::{UpstreamRead, codes};

/// Where changes are pending that a read must wait for.
#[derive(Default)]
struct PendingChanges {
    everywhere: bool,
    within: FxHashSet<ModuleInstance>,
}

impl Planner<'_> {
    pub(super) async fn resource(&self, node: NodeId, item: &ResourceItem<'_>) -> Outcome {
        let walk = &self.walk;
        let groups = InstanceGroup::expand_all(walk, node, item)?;
        for group in &groups {
            self.prepare(node, item, group)?;
        }
        if groups.iter().any(|group| !group.instances.is_empty()) {
            walk.report(item.instance_faults.clone().into_result(()))?;
        }
        let blocked = self.blocked(node, item);
        let declared = groups.iter().flat_map(|group| {
            group.instances.iter().map(|each| group.declared(walk, node, item, each))
        });
        let declared = declared.filter(|declared| self.selection.admits(node, &declared.addr()));
        let declared = declared.enumerate().map(async |(position, declared)| {
            let must_wait = blocked.everywhere || blocked.within.contains(&declared.env.frame.addr);
            match item.mode() {
                Mode::Managed => self.managed(declared).await,
                Mode::Data => self.data(declared, must_wait).await,
                Mode::Ephemeral => self.ephemeral(declared, must_wait).await,
                Mode::List => self.list(declared, position).await,
                // An action is an item of another kind.
                Mode::Action => Ok(()),
            }
        });
        let orphans = self
            .left_over(node, item, &groups)
            .into_iter()
            .map(|orphan| self.configured_orphan(node, item, orphan));
        let work = declared.map(Either::Left).chain(orphans.map(Either::Right));
        match can_hurry(&item.provider, &item.schema) {
            true => walk.all_reading(work).await,
            false => walk.all_admitted(work).await,
        }
    }

    /// Instances that this plan passes over keep their stored values.
    fn prepare(&self, node: NodeId, item: &ResourceItem<'_>, group: &InstanceGroup) -> Outcome {
        let InstanceGroup { addr, frame, instances, .. } = group;
        let is_passed_over =
            |key: &InstanceKey| !self.selection.admits(node, &addr.instance(key.clone()));
        let values = self.walk.stored_values(addr, item, self.request.state, is_passed_over)?;
        let is_repeated = item.block.repetition.is_keyed();
        let slot = self.walk.program.place(node).1;
        if !(self.purpose == Purpose::Import && item.mode() == Mode::Managed && is_repeated) {
            frame.set_instances(slot, values);
        } else if self.request.state.resources.contains_key(addr)
            || self.imports.borrow().touch(addr)
        {
            // The `import` command plans nothing, so an instance without an object stays unknown.
            let unknown = Value::unknown(item.schema.block.implied_type().clone());
            frame.set_instances(
                slot,
                instances.iter().map(|it| (it.key(), unknown.clone())).collect(),
            );
        }
        self.imports.borrow_mut().note_declared(group);
        self.note_keys(group);
        if self.request.moves.starts_within(addr) {
            self.declared
                .borrow_mut()
                .extend(instances.iter().map(|each| addr.instance(each.key())));
        }
        if is_repeated && self.replace.contains(&addr.instance(InstanceKey::None)) {
            let example =
                instances.first().map(|each| format!(", such as {}", addr.instance(each.key())));
            let detail = format!(
                "-replace={addr} replaces nothing. Name one instance{}.",
                example.unwrap_or_default()
            );
            self.walk.add_diagnostic(Diagnostic::warning(codes::UNMATCHED_REPLACE, detail));
        }
        Ok(())
    }

    /// The stored objects of this block that no declared instance stands for.
    fn left_over(
        &self,
        node: NodeId,
        item: &ResourceItem<'_>,
        groups: &[InstanceGroup],
    ) -> Vec<Orphan<'_>> {
        let Some(stored) = self.stored.get(&node) else {
            return Vec::new();
        };
        let groups: FxHashMap<_, _> =
            groups.iter().map(|group| (&group.frame.addr, group)).collect();
        let mut orphans = Vec::new();
        for &(addr, resource) in stored {
            let group = groups.get(&addr.module);
            for (key, instance) in &resource.instances {
                for (deposed, object) in instance.objects() {
                    let reason = match group {
                        _ if deposed.is_some() => None,
                        Some(group) if group.find(key).is_some() => continue,
                        Some(_) => Some(why_undeclared(&item.block.repetition, key)),
                        None => Some(Reason::DeleteBecauseNoModule),
                    };
                    orphans.push(Orphan {
                        addr: addr.instance(key.clone()),
                        deposed,
                        object,
                        reason,
                    });
                }
            }
        }
        // Nothing depends on a deposed object, so only the options themselves can select one.
        orphans.retain(|orphan| match orphan.deposed {
            Some(_) => self.selection.targeting.selects(&orphan.addr),
            None => self.selection.admits(node, &orphan.addr),
        });
        orphans
    }

    fn blocked(&self, node: NodeId, item: &ResourceItem<'_>) -> PendingChanges {
        let (program, pending) = (self.walk.program, self.walk.deferrals.pending.borrow());
        let mut blocked = PendingChanges::default();
        if item.mode() == Mode::Managed {
            return blocked;
        }
        for blocker in program.read_blockers(node, item) {
            match pending.get(&blocker) {
                None => {}
                // Instances of one module do not wait for each other.
                Some(modules) if program.place(blocker).0 == program.place(node).0 => {
                    blocked.within.extend(modules.iter().cloned())
                }
                Some(_) => blocked.everywhere = true,
            }
        }
        blocked
    }

    /// Whether a read must wait for its provider's settings. Terraform and OpenTofu read through a
    /// provider whose settings are unknown, so only `-converge` waits.
    fn awaits_provider(&self, handle: &ObjectHandle<'_>) -> bool {
        self.request.options.converge.is_some() && !handle.provider.is_settled
    }

    async fn data(&self, declared: DeclaredInstance<'_>, must_wait: bool) -> Outcome {
        let handle = declared.handle()?;
        let mut admission = handle.admit_read().await?;
        declared.preconditions()?;
        let config = declared.config()?;
        if self.plans_changes() {
            handle.seek_advice(&config);
        }
        let deferral = match (config.is_wholly_known(), must_wait || self.awaits_provider(&handle))
        {
            (false, _) => Some(Reason::ReadBecauseConfigUnknown),
            (true, true) => Some(Reason::ReadBecauseDependencyPending),
            (true, false) => None,
        };
        let upstream = declared.upstream_read(&config);
        if let Some(UpstreamRead { root, .. }) = &upstream {
            self.links.borrow_mut().reads.insert(handle.addr.clone(), root.clone());
        }
        let read = match (deferral, upstream) {
            (_, Some(UpstreamRead { root, outputs: None })) => {
                return Err(self.walk.defer_for_root(declared.node, &root));
            }
            (Some(_), _) => None,
            (None, Some(UpstreamRead { outputs: Some(outputs), .. })) => {
                handle.validate(&config.without_marks_deep()).await?;
                Some(remote_state::result(&config, outputs))
            }
            (None, None) => declared.read(&handle, &config, Some(&mut admission)).await?,
        };
        match &read {
            Some(value) if !value.is_wholly_known() => {
                self.links.borrow_mut().awaited.insert(handle.addr.clone(), value.clone());
            }
            _ => {
                let live = read.as_ref().map(|value| LiveObject::of_read(value, &config));
                self.keep(&handle, live.as_ref())?;
            }
        }
        let value = read.unwrap_or_else(|| handle.unread(&config));
        // A check looks at the world again once the changes are made.
        let reason =
            deferral.or(declared.item.block.check.as_ref().map(|_| Reason::ReadBecauseCheckNested));
        if reason.is_some() && self.plans_changes() {
            let mut change = handle.change(Action::Read, handle.null(), value.clone());
            if deferral.is_some() {
                handle.keep_only_marks(&mut change, &config.secret_paths());
            }
            self.propose(Some(declared.node), ResourceChange { reason, ..change });
        }
        declared.conclude(&value)
    }

    async fn ephemeral(&self, declared: DeclaredInstance<'_>, must_wait: bool) -> Outcome {
        let handle = declared.handle()?;
        let _admission = handle.admit().await?;
        declared.open_or_defer(&handle, must_wait || self.awaits_provider(&handle)).await?;
        if self.purpose == Purpose::Changes {
            self.propose(
                Some(declared.node),
                handle.change(Action::Open, Value::NULL, Value::NULL),
            );
        }
        Ok(())
    }
}

fn why_undeclared(repetition: &Repetition, key: &InstanceKey) -> Reason {
    match (repetition, key) {
        (Repetition::Count(_), InstanceKey::Index(_)) => Reason::DeleteBecauseCountIndex,
        (Repetition::ForEach(_), InstanceKey::Name(_)) => Reason::DeleteBecauseEachKey,
        (Repetition::Enabled(_), InstanceKey::None) => Reason::DeleteBecauseEnabledFalse,
        _ => Reason::DeleteBecauseWrongRepetition,
    }
}
