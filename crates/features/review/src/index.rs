//! Finding things in a plan and its configuration.

use std::cell::OnceCell;
use std::ops::Range;

use orogen_addr::{
    ConfigResource, InstanceAddr, InstanceKey, ModuleInstance, ModulePath, ModuleStep, ResourceAddr,
};
use orogen_config::{Config, ResourceBlock};
use orogen_provider::Schemas;
use orogen_render::text::{concealed, shown_drift};
use orogen_state::plan::{Action, Plan, PlanMode, ResourceChange};
use orogen_syntax::{Sources, Span};
use orogen_value::{Path, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Review;
use crate::difference::differences;
use crate::twins::is_false_drift;

/// The position of a change in [`Plan::changes`].
pub(crate) type ChangeId = usize;

/// A plan and its configuration, arranged so that changes can be looked up.
pub(crate) struct Index<'a> {
    pub plan: &'a Plan,
    pub config: &'a Config,
    pub sources: &'a Sources,
    schemas: &'a Schemas,
    concealed: Vec<OnceCell<(Value, Value)>>,
    drift: FxHashMap<&'a InstanceAddr, &'a ResourceChange>,
    existing: OnceCell<Existing>,
    by_module: OnceCell<FxHashMap<ModuleInstance, Vec<ChangeId>>>,
}

/// What had an object before this plan.
#[derive(Default)]
pub(crate) struct Existing {
    pub modules: FxHashSet<ModuleInstance>,
    pub calls: FxHashSet<ModulePath>,
    pub blocks: FxHashSet<ConfigResource>,
    /// Whether any block is not a data source. Those are there even before a first apply, since the plan has read them.
    pub has_objects: bool,
}

impl<'a> Index<'a> {
    pub fn new(Review { plan, config, sources, schemas, .. }: Review<'a>) -> Self {
        let drifted = plan.drift.iter().filter(|drift| drift.action != Action::NoOp);
        Self {
            plan,
            config,
            sources,
            schemas,
            concealed: vec![OnceCell::new(); plan.changes.len()],
            drift: drifted.map(|drift| (&drift.addr, drift)).collect(),
            existing: OnceCell::new(),
            by_module: OnceCell::new(),
        }
    }

    pub fn change(&self, id: ChangeId) -> &'a ResourceChange {
        &self.plan.changes[id]
    }

    /// Before and after, with every secret marked. Nothing else of a change's values may be shown.
    pub fn values(&self, id: ChangeId) -> &(Value, Value) {
        self.concealed[id].get_or_init(|| concealed(self.change(id)))
    }

    pub fn changes_of(&self, addr: &ResourceAddr) -> Range<ChangeId> {
        self.plan.positions_of(addr)
    }

    /// The changes in a child module and below it. Without its last key, it stands for all
    /// instances of its call.
    pub fn changes_in(&self, module: &ModuleInstance) -> &[ChangeId] {
        let by_module = self.by_module.get_or_init(|| {
            let mut by_module = FxHashMap::<_, Vec<_>>::default();
            for (id, change) in self.plan.changes.iter().enumerate() {
                let mut caller = ModuleInstance::root();
                for ModuleStep { name, key } in change.addr.module.steps() {
                    if !key.is_none() {
                        let call = caller.child(name.clone(), InstanceKey::None);
                        by_module.entry(call).or_default().push(id);
                    }
                    caller = caller.child(name.clone(), key.clone());
                    by_module.entry(caller.clone()).or_default().push(id);
                }
            }
            by_module
        });
        by_module.get(module).map_or(&[], Vec::as_slice)
    }

    /// The change of an instance's current object.
    pub fn find(&self, addr: &InstanceAddr) -> Option<ChangeId> {
        self.plan.position_of(addr)
    }

    pub fn drift(&self, addr: &InstanceAddr) -> Option<&'a ResourceChange> {
        self.drift.get(addr).copied()
    }

    /// The drift that the ordinary plan shows, as far as it is real.
    pub fn notable_drift(&self) -> impl Iterator<Item = &'a ResourceChange> {
        shown_drift(self.plan, self.schemas).into_iter().filter(|drift| self.is_real(drift))
    }

    /// Older providers turn null into empty on the first refresh. Only a plan about drift mentions that.
    pub fn is_real(&self, ResourceChange { action, before, after, .. }: &ResourceChange) -> bool {
        let is_edited = || {
            differences(before, after, &[])
                .iter()
                .any(|it| !is_false_drift(before, after, &it.path))
        };
        *action != Action::NoOp && (self.plan.mode == PlanMode::RefreshOnly || is_edited())
    }

    /// Whether the schema says that only the provider sets the attribute that `path` leads into.
    pub fn is_read_only(&self, id: ChangeId, path: &Path) -> bool {
        let ResourceChange { addr, provider, .. } = self.change(id);
        let schema = self
            .schemas
            .get(&provider.provider)
            .and_then(|it| it.resource(addr.resource.mode, &addr.resource.type_name));
        let attribute =
            schema.as_ref().and_then(|it| it.block.attributes().get(path.first()?.name()?));
        attribute.is_some_and(|it| it.computed && !it.optional)
    }

    pub fn block(&self, addr: &InstanceAddr) -> Option<&'a ResourceBlock> {
        self.config.descendant(&addr.module.path())?.module.resources.get(&addr.resource)
    }

    pub fn block_span(&self, addr: &InstanceAddr) -> Option<Span> {
        self.block(addr).map(|block| block.span)
    }

    pub fn existing(&self) -> &Existing {
        self.existing.get_or_init(|| {
            let mut existing = Existing::default();
            for addr in self.plan.prior_state.resources.keys() {
                existing.blocks.insert(addr.config());
                existing.has_objects |= addr.resource.mode == orogen_addr::Mode::Managed;
                for module in lineage(&addr.module) {
                    existing.calls.insert(module.path());
                    existing.modules.insert(module);
                }
            }
            existing
        })
    }
}

/// Each module instance on the way from the root to `module`, the root left out.
pub(crate) fn lineage(module: &ModuleInstance) -> impl Iterator<Item = ModuleInstance> {
    (1..=module.steps().len()).map(|depth| module.steps()[..depth].iter().cloned().collect())
}
