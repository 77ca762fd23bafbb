//! The addresses that a user names: what each pattern stands for, and which addresses name nothing.
//!
//! Patterns are turned into exact addresses before planning, so the rest of the engine and the saved
//! plan know no others.

use orogen_addr::{
    AddressPattern, InstanceAddr, InstanceKey, Mode, ModuleInstance, ResourceAddr, Target,
    TargetSet,
};
use orogen_state::plan::PlanMode;
use orogen_syntax::{Diagnostic, Diagnostics};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Attempt, PlanOptions, Planner, Purpose, Request};
use crate::codes;
use crate::dag::{NodeId, Task};
use crate::object::InstanceGroup;
use crate::program::{Item, Program};
use crate::walk::Walk;

/// Finding the nearest address takes a pass over all, so it is done for no more than this many.
const MOST_EXPLAINED: usize = 10;

/// Addresses as people write them, which may hold `*`. They add to the exact ones in [`PlanOptions`].
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    pub targets: Vec<AddressPattern>,
    pub excludes: Vec<AddressPattern>,
    pub replace: Vec<AddressPattern>,
}

impl Patterns {
    /// Whether there are none of any kind.
    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    fn all(&self) -> impl Iterator<Item = &AddressPattern> {
        self.targets.iter().chain(&self.excludes).chain(&self.replace)
    }
}

impl PlanOptions {
    /// Whether any object is singled out by its address.
    pub(super) fn names_addresses(&self) -> bool {
        self.is_partial() || !self.replace.is_empty() || !self.patterns.is_empty()
    }

    /// The targets that are spelt out in full, and not found by a pattern.
    pub(super) fn exact_targets(&self) -> TargetSet {
        let written = self.patterns.targets.iter().filter_map(AddressPattern::literal);
        self.targets.iter().chain(&Vec::from_iter(written)).collect()
    }

    fn is_later_round(&self) -> bool {
        self.converge.as_ref().is_some_and(|converge| converge.selected.is_some())
    }
}

/// The keys of each resource that a walk has expanded.
pub(super) type DeclaredKeys = FxHashMap<ResourceAddr, Vec<InstanceKey>>;

/// The modules, resources and instances of the state, and those of the configuration that a walk has come to.
#[derive(Default)]
struct Inventory {
    known: FxHashSet<Target>,
    /// The calls and resources whose instances have not been worked out.
    unexpanded: FxHashSet<Target>,
}

impl Inventory {
    fn of_state(request: &Request<'_>) -> Self {
        let mut inventory = Self::default();
        for (addr, ..) in request.state.instances() {
            request.moves.origin(&addr).into_iter().for_each(|from| inventory.add_instance(from));
            inventory.add_instance(&addr);
        }
        inventory
    }

    fn add_instance(&mut self, addr: &InstanceAddr) {
        if self.known.insert(Target::Resource(addr.resource_addr())) {
            let mut module = ModuleInstance::root();
            for step in addr.module.steps() {
                let call = module.child(step.name.clone(), InstanceKey::None);
                module = module.child(step.name.clone(), step.key.clone());
                self.known.extend([call, module.clone()].map(Target::Module));
            }
        }
        if !addr.key.is_none() {
            self.known.insert(Target::Instance(addr.clone()));
        }
    }

    fn add_declared(&mut self, walk: &Walk<'_>, declared: &DeclaredKeys) {
        for frame in (0..walk.program.sites.len()).flat_map(|site| walk.frames(site)) {
            self.known.extend((!frame.addr.is_root()).then(|| Target::Module(frame.addr.clone())));
            for (slot, item) in walk.program.unit(frame.site).items.iter().enumerate() {
                let (block, is_expanded) = if let Item::Call(item) = item {
                    let call = frame.addr.child(item.call.name.clone(), InstanceKey::None);
                    (Target::Module(call), frame.called(slot).is_some())
                } else if let Some(item) = item.as_served() {
                    let addr = frame.resource_addr(&item.block.addr);
                    let keys = declared.get(&addr);
                    let keyed = keys.into_iter().flatten().filter(|key| !key.is_none());
                    self.known.extend(keyed.map(|it| Target::Instance(addr.instance(it.clone()))));
                    (Target::Resource(addr), keys.is_some())
                } else {
                    continue;
                };
                self.unexpanded.extend((!is_expanded).then(|| block.clone()));
                self.known.insert(block);
            }
        }
    }

    /// Whether `target` names something, or would if a block that was not expanded had the right instance.
    fn may_have(&self, program: &Program<'_>, target: &Target) -> bool {
        let (is_declared, own) = match target {
            Target::Module(module) => (program.find_site(&module.path()).is_some(), None),
            Target::Resource(addr) => (is_declared(program, addr), None),
            Target::Instance(addr) => {
                let addr = addr.resource_addr();
                (is_declared(program, &addr), Some(Target::Resource(addr)))
            }
        };
        let steps = target.module().steps();
        let calls = steps.iter().enumerate().map(|(depth, step)| {
            let caller = ModuleInstance::from_iter(steps[..depth].iter().cloned());
            Target::Module(caller.child(step.name.clone(), InstanceKey::None))
        });
        self.known.contains(target)
            || is_declared && calls.chain(own).any(|block| self.unexpanded.contains(&block))
    }

    /// Says of each address that it matches nothing, and which one is nearest.
    fn explain(&self, program: &Program<'_>, unmatched: &[(&str, AddressPattern)]) -> String {
        let blocks = Vec::from_iter(blocks(program).filter(|it| self.may_have(program, it)));
        let line = |(flag, pattern): &(&str, AddressPattern)| {
            let nearest = pattern.nearest(self.known.iter().chain(&blocks));
            let nearest = nearest.map(|it| format!(" The nearest address is {it}."));
            format!(
                "-{flag}={pattern} matches nothing in the configuration or the state.{}",
                nearest.unwrap_or_default()
            )
        };
        let mut lines = Vec::from_iter(unmatched.iter().take(MOST_EXPLAINED).map(line));
        if let Some(others @ 1..) = unmatched.len().checked_sub(MOST_EXPLAINED) {
            lines.push(format!("Nor do {others} more."));
        }
        lines.join("\n")
    }
}

fn is_declared(program: &Program<'_>, addr: &ResourceAddr) -> bool {
    let site = program.find_site(&addr.module.path());
    site.is_some_and(|site| program.unit(site).resource_slot(&addr.resource).is_some())
}

/// The address of every call and resource in the configuration, without keys.
fn blocks<'b>(program: &'b Program<'_>) -> impl Iterator<Item = Target> + 'b {
    let keyless = |path: &orogen_addr::ModulePath| {
        let step = |module: ModuleInstance, name| module.child(name, InstanceKey::None);
        path.names().iter().cloned().fold(ModuleInstance::root(), step)
    };
    let calls = program.sites.iter().skip(1).map(move |site| Target::Module(keyless(&site.path)));
    calls.chain(program.served().map(move |(node, item)| {
        let (module, resource) = (keyless(program.module_path(node)), item.block.addr.clone());
        Target::Resource(ResourceAddr { module, resource })
    }))
}

impl Request<'_> {
    /// Returns the options with exact addresses in place of their patterns.
    pub(super) fn match_patterns(
        &self,
        diagnostics: &mut Diagnostics,
    ) -> Result<PlanOptions, Diagnostics> {
        let patterns = &self.options.patterns;
        let mut options = PlanOptions { patterns: Patterns::default(), ..self.options.clone() };
        if let Some(selected) = options.converge.as_ref().and_then(|it| it.selected.clone()) {
            (options.targets, options.excludes) = selected;
            return Ok(options);
        }
        let mut inventory = match patterns.all().any(AddressPattern::has_stars) {
            true => Inventory::of_state(self),
            false => Inventory::default(),
        };
        let is_exact = |inventory: &Inventory, pattern: &AddressPattern| {
            !pattern.has_stars()
                || pattern.literal().is_some_and(|it| inventory.known.contains(&it))
        };
        let open = Vec::from_iter(patterns.all().filter(|it| !is_exact(&inventory, it)));
        if !open.is_empty() {
            self.add_instances(&open, &mut inventory)?;
        }
        let mut unmatched = Vec::new();
        let mut resolve = |flag, pattern: &AddressPattern| {
            let mut found = match is_exact(&inventory, pattern) {
                true => Vec::new(),
                false => Vec::from_iter(pattern.select(&inventory.known).into_iter().cloned()),
            };
            found.sort();
            if found.is_empty() {
                found.extend(pattern.literal());
                unmatched.extend(found.is_empty().then(|| (flag, pattern.clone())));
            }
            self.engine.log(format_args!("-{flag}={pattern} gives {} addresses", found.len()));
            found
        };
        options.targets.extend(patterns.targets.iter().flat_map(|it| resolve("target", it)));
        options.excludes.extend(patterns.excludes.iter().flat_map(|it| resolve("exclude", it)));
        let mut around = Vec::new();
        for pattern in &patterns.replace {
            let found = resolve("replace", pattern);
            match pattern.literal().filter(|literal| found.contains(literal)) {
                Some(literal) => options.replace.extend(InstanceAddr::try_from(literal)),
                None => around.extend(found),
            }
        }
        if !around.is_empty() {
            let (around, stored) = (TargetSet::from_iter(&around), self.state.instances());
            let is_meant =
                |it: &InstanceAddr| it.resource.mode == Mode::Managed && around.contains(it);
            options.replace.extend(stored.map(|(addr, ..)| addr).filter(is_meant));
        }
        if !unmatched.is_empty() {
            let detail = inventory.explain(&self.engine.program, &unmatched);
            // A plan without targets would cover everything.
            if options.targets.is_empty() && !patterns.targets.is_empty() {
                return Err(Diagnostic::error(codes::NOTHING_TARGETED, detail).into());
            }
            diagnostics.push(Diagnostic::warning(codes::UNMATCHED_ADDRESS, detail));
        }
        Ok(options)
    }

    /// Works out the instances that `patterns` choose among, by planning no more than their `count` and
    /// `for_each` refer to.
    fn add_instances(
        &self,
        patterns: &[&AddressPattern],
        inventory: &mut Inventory,
    ) -> Result<(), Diagnostics> {
        let program = &self.engine.program;
        let repetition_inputs = |node: NodeId| {
            let repetition = match program.item(node) {
                Item::Call(item) => Some(&item.call.repetition),
                item => item.as_served().map(|item| &item.block.repetition),
            };
            let expression = repetition.and_then(|it| it.expression());
            let mut inputs = expression.map_or_else(Vec::new, |it| program.inputs_of(node, it));
            let caller = program.sites[program.place(node).0].caller;
            inputs.extend(caller.map(|(site, slot)| program.node(site, slot)));
            inputs
        };
        let calls = (program.sites.iter())
            .filter(|site| patterns.iter().any(|it| it.needs_instances_of_call(&site.path)))
            .filter_map(|site| site.caller.map(|(site, slot)| program.node(site, slot)));
        let is_chosen_from = |&(node, item): &(NodeId, _)| {
            let block = program.block_addr(node, item);
            patterns.iter().any(|it| it.needs_instances_of(&block))
        };
        let resources = FxHashMap::from_iter(program.resources().filter(is_chosen_from));
        let goals = calls.chain(resources.keys().flat_map(|&node| repetition_inputs(node)));
        // What a call merely `depends_on` has no say in its instances.
        let is_needed = program.dag.reach(goals, |node, input| {
            !matches!(program.item(node), Item::Call(_)) || repetition_inputs(node).contains(&input)
        });

        let options = PlanOptions {
            mode: PlanMode::Normal,
            refresh: self.options.refresh,
            patterns: self.options.patterns.clone(),
            ..PlanOptions::default()
        };
        let request = Request { options: &options, attempt: &Attempt::trial(), ..*self };
        let planner = Planner::new(request, Purpose::Changes);
        let walk = &planner.walk;
        walk.run(&program.dag, |node| match resources.get(&node) {
            _ if is_needed[node] => planner.visit(node),
            Some(item) => Task::Done(
                InstanceGroup::expand_all(walk, node, item)
                    .map(|groups| groups.iter().for_each(|group| planner.note_keys(group))),
            ),
            None => Task::NOTHING,
        });
        if walk.has_failed_node() {
            let mut errors = walk.take_diagnostics();
            let detail = "A pattern chooses among instances that cannot be worked out now. Name their whole \
                          resource or module. If a star is part of a key, write it as \\u002a.";
            errors.push(Diagnostic::error(codes::UNDECIDED_PATTERN, detail));
            return Err(errors);
        }
        inventory.add_declared(walk, &planner.declared_keys.borrow());
        Ok(())
    }

    /// Warns of each exact address that names nothing, as far as `walk` has come.
    pub(super) fn warn_of_unmatched(&self, walk: &Walk<'_>, declared: &DeclaredKeys) {
        let PlanOptions { targets, excludes, replace, invoke, .. } = self.options;
        if !self.options.names_addresses() || self.options.is_later_round() {
            return;
        }
        let mut inventory = Inventory::of_state(self);
        inventory.add_declared(walk, declared);
        let targets = targets.iter().filter(|&it| Some(it) != invoke.as_ref());
        let named = (targets.map(|it| ("target", it.clone())))
            .chain(excludes.iter().map(|it| ("exclude", it.clone())))
            .chain(replace.iter().map(|it| ("replace", Target::from(it.clone()))));
        let unmatched = named.filter(|(_, target)| !inventory.may_have(walk.program, target));
        let unmatched = Vec::from_iter(unmatched.map(|(flag, target)| (flag, target.into())));
        if !unmatched.is_empty() {
            let detail = inventory.explain(walk.program, &unmatched);
            walk.add_diagnostic(Diagnostic::warning(codes::UNMATCHED_ADDRESS, detail));
        }
    }
}

impl Planner<'_> {
    pub(super) fn note_keys(&self, group: &InstanceGroup) {
        if self.request.options.names_addresses() {
            let keys = group.instances.iter().map(|each| each.key()).collect();
            self.declared_keys.borrow_mut().insert(group.addr.clone(), keys);
        }
    }
}
