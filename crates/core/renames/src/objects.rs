//! The old and the new objects, filed by address and by module, and how their values compare.

use orogen_addr::{InstanceAddr, InstanceKey, Mode, ModuleInstance, ResourceAddr};
use orogen_config::{Config, RemovedTarget};
use orogen_state::State;
use orogen_state::plan::{Action, Plan, ResourceChange};
use orogen_value::{Str, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The position of an object among the old ones, or among the new ones.
pub(crate) type Id = usize;

/// All that the plans so far have said of the objects.
#[derive(Default)]
pub(crate) struct Objects {
    pub old: Side,
    pub new: Side,
    /// Where the old objects are stored that the configuration's own moves take elsewhere.
    origins: FxHashSet<InstanceAddr>,
    /// How old objects have drifted. What the state recorded is what their configuration had made them.
    drift: FxHashMap<InstanceAddr, ResourceChange>,
    /// The module instances, and the calls, that objects stay in, move into or move out of. A move of the whole
    /// would collide with those objects, or form a cycle with the blocks that moved them.
    pub settled: Places,
    /// The module instances, calls and resources that the state has anything in. Nothing moves there whole.
    pub occupied: Places,
    pub occupied_resources: FxHashSet<ResourceAddr>,
}

/// The changes that destroy the old objects, or those that create the new ones.
#[derive(Default)]
pub(crate) struct Side {
    pub changes: Vec<ResourceChange>,
    by_addr: FxHashMap<InstanceAddr, Id>,
    by_module: FxHashMap<ModuleInstance, Vec<Id>>,
}

/// A set of module instances, with all that are around them, and their calls.
#[derive(Default)]
pub(crate) struct Places {
    pub instances: FxHashSet<ModuleInstance>,
    pub calls: FxHashSet<ModuleInstance>,
}

impl Places {
    fn add(&mut self, module: &ModuleInstance) {
        if !self.instances.contains(module) {
            self.calls.extend(lineage(module).map(|it| call_of(&it)));
            self.instances.extend(lineage(module));
        }
    }
}

impl Side {
    pub fn addr(&self, id: Id) -> &InstanceAddr {
        &self.changes[id].addr
    }

    pub fn find(&self, addr: &InstanceAddr) -> Option<Id> {
        self.by_addr.get(addr).copied()
    }

    /// The objects in a child module instance and below it.
    pub fn within(&self, module: &ModuleInstance) -> &[Id] {
        self.by_module.get(module).map_or(&[], Vec::as_slice)
    }

    pub fn modules(&self) -> impl Iterator<Item = &ModuleInstance> {
        self.by_module.keys()
    }

    fn put(&mut self, change: &ResourceChange) {
        if let Some(id) = self.find(&change.addr) {
            self.changes[id] = change.clone();
            return;
        }
        let id = self.changes.len();
        self.by_addr.insert(change.addr.clone(), id);
        lineage(&change.addr.module).for_each(|it| self.by_module.entry(it).or_default().push(id));
        self.changes.push(change.clone());
    }
}

impl Objects {
    /// Takes the objects that a plan destroys or creates. A later plan knows more of the new ones.
    pub fn add(&mut self, plan: &Plan, config: &Config) {
        self.drift.extend(plan.drift.iter().map(|it| (it.addr.clone(), it.clone())));
        let removed = Removed::of(config);
        for change in plan.changes.iter().filter(|it| it.action == Action::Delete) {
            if removed.has(&change.addr) {
                self.settled.add(&change.addr.module);
            } else if change.destroys() && change.deposed.is_none() && !self.is_known(change) {
                self.origins.extend(change.moved_from.clone());
                self.old.put(change);
            }
        }
        if self.old.changes.is_empty() {
            return;
        }
        for change in plan.changes.iter().filter(|it| it.action == Action::Create) {
            // One that was deleted elsewhere is only made again.
            match self.drift.contains_key(&change.addr) {
                true => self.settled.add(&change.addr.module),
                false => self.new.put(change),
            }
        }
    }

    /// Whether a change is that of an old object, which a trial may have moved.
    fn is_known(&self, change: &ResourceChange) -> bool {
        change.moved_from.iter().chain([&change.addr]).any(|addr| self.old.find(addr).is_some())
            || change.moved_from.as_ref().is_some_and(|origin| self.origins.contains(origin))
    }

    /// Notes the objects that are neither old nor new in a plan without any of the moves.
    pub fn note_staying(&mut self, plan: &Plan) {
        if self.old.changes.is_empty() && !plan.errored {
            return;
        }
        for change in plan.changes.iter().filter(|it| it.addr.resource.mode == Mode::Managed) {
            if change.action != Action::Create {
                self.occupy(change.addr.resource_addr());
            }
            let stays = !matches!(change.action, Action::Create | Action::Delete);
            let own = (stays || change.moved_from.is_some()).then_some(&change.addr);
            own.into_iter().chain(&change.moved_from).for_each(|it| self.settled.add(&it.module));
        }
    }

    pub fn note_stored(&mut self, state: &State) {
        state.resources.keys().for_each(|addr| self.occupy(addr.clone()));
    }

    fn occupy(&mut self, addr: ResourceAddr) {
        self.occupied.add(&addr.module);
        self.occupied_resources.insert(addr);
    }

    /// An old object as the state recorded it.
    pub fn recorded(&self, old: Id) -> &Value {
        let change = &self.old.changes[old];
        &self.drift.get(&change.addr).unwrap_or(change).before
    }

    /// Whether one provider configuration serves both. Another would not find the object.
    pub fn share_provider(&self, old: Id, new: Id) -> bool {
        let (old, new) = (&self.old.changes[old], &self.new.changes[new]);
        (&old.provider, &old.provider_key) == (&new.provider, &new.provider_key)
    }

    /// The attributes that are settled for the new object, and that the old one does not have and was not recorded with.
    pub fn differences(&self, old: Id, new: Id) -> impl Iterator<Item = &Str> {
        let old = &self.old.changes[old];
        let drift = self.drift.get(&old.addr);
        (self.new.changes[new].settled_attributes())
            .filter(move |(name, value)| {
                !old.had(name, value) && !drift.is_some_and(|it| it.had(name, value))
            })
            .map(|(name, _)| name)
    }

    pub fn are_alike(&self, old: Id, new: Id) -> bool {
        self.differences(old, new).next().is_none()
    }

    /// Whether the old object also lacks all that the new one lacks.
    pub fn are_equal(&self, old: Id, new: Id) -> bool {
        let mut planned = self.new.changes[new].after.as_entries().into_iter().flatten();
        self.are_alike(old, new)
            && planned.all(|(name, value)| {
                !is_blank(value) || self.recorded(old).get(name).is_none_or(is_blank)
            })
    }

    /// Whether they share their name or a value.
    pub fn have_something_in_common(&self, old: Id, new: Id) -> bool {
        self.old.addr(old).resource == self.new.addr(new).resource
            || self.differences(old, new).count()
                < self.new.changes[new].settled_attributes().count()
    }

    /// Whether anything is known of a new object that could tell it from another.
    pub fn has_values(&self, new: Id) -> bool {
        self.new.changes[new].settled_attributes().next().is_some()
    }

    /// Whether the old object has a secret that the provider would make afresh for the new one.
    pub fn loses_secret(&self, old: Id, new: Id) -> bool {
        let (before, after) = (&self.old.changes[old].before, &self.new.changes[new].after);
        before.as_entries().into_iter().flatten().any(|(name, value)| {
            value.deep_marks().is_sensitive()
                && !is_blank(value)
                && after.get(name).is_some_and(Value::is_unknown)
        })
    }
}

/// Whether a value is null, or what the older SDKs store in place of null.
pub(crate) fn is_blank(value: &Value) -> bool {
    value.is_null()
        || value.as_str() == Some("")
        || value.as_bool() == Some(false)
        || value.as_number().is_some_and(|number| number.is_zero())
        || value.is_known() && !value.ty().is_primitive() && value.children().is_empty()
}

/// What `removed` blocks name. Its end is meant.
#[derive(Default)]
struct Removed {
    modules: FxHashSet<orogen_addr::ModulePath>,
    blocks: FxHashSet<orogen_addr::ConfigResource>,
}

impl Removed {
    fn of(config: &Config) -> Self {
        let mut all = Self::default();
        for Config { path, module, .. } in config.walk() {
            for removed in &module.removed {
                match &removed.from {
                    RemovedTarget::Module(inner) => all.modules.insert(path.join(inner)),
                    RemovedTarget::Resource(block) => {
                        all.blocks.insert(orogen_addr::ConfigResource {
                            module: path.join(&block.module),
                            resource: block.resource.clone(),
                        })
                    }
                };
            }
        }
        all
    }

    fn has(&self, addr: &InstanceAddr) -> bool {
        self.blocks.contains(&addr.config())
            || lineage(&addr.module).any(|module| self.modules.contains(&module.path()))
    }
}

/// The first `depth` steps of a module's address.
pub(crate) fn ancestor(module: &ModuleInstance, depth: usize) -> ModuleInstance {
    module.steps()[..depth].iter().cloned().collect()
}

/// Each module instance on the way from the root to `module`, the root left out.
pub(crate) fn lineage(module: &ModuleInstance) -> impl DoubleEndedIterator<Item = ModuleInstance> {
    (1..=module.steps().len()).map(|depth| ancestor(module, depth))
}

pub(crate) fn key_of(module: &ModuleInstance) -> InstanceKey {
    module.steps().last().map(|step| step.key.clone()).unwrap_or_default()
}

pub(crate) fn with_key(module: &ModuleInstance, key: InstanceKey) -> ModuleInstance {
    let mut steps = module.steps().to_vec();
    if let Some(last) = steps.last_mut() {
        last.key = key;
    }
    steps.into_iter().collect()
}

/// A module instance without its last key.
pub(crate) fn call_of(module: &ModuleInstance) -> ModuleInstance {
    with_key(module, InstanceKey::None)
}

/// Where `module`, which is or lies in `from`, ends up if `from` moves to `to`.
pub(crate) fn rebased(
    module: &ModuleInstance,
    from: &ModuleInstance,
    to: &ModuleInstance,
) -> ModuleInstance {
    to.steps().iter().chain(&module.steps()[from.steps().len()..]).cloned().collect()
}

/// The key that an object gets by itself when its block gains or loses `count`.
pub(crate) fn implied_key(key: &InstanceKey) -> Option<InstanceKey> {
    match key {
        InstanceKey::None => Some(InstanceKey::Index(0)),
        InstanceKey::Index(0) => Some(InstanceKey::None),
        _ => None,
    }
}
