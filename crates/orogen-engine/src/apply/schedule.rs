//! Turns a plan's changes into steps, and orders them among the nodes of the static graph.

use orogen_addr::{ConfigResource, InstanceKey, Mode, Target};
use orogen_state::DeposedKey;
use orogen_state::plan::{Action, DeferralReason, Plan, PlanMode, ResourceChange};
use orogen_syntax::{Diagnostic, Diagnostics};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::dag::{Dag, NodeId};
use crate::order::{self, Kind, Operation};
use crate::program::{Program, ResourceItem};

pub(super) struct Step<'s> {
    pub change: &'s ResourceChange,
    pub block: Option<(NodeId, &'s ResourceItem<'s>)>,
    /// The key under which the old object lies, or will once its replacement has begun.
    pub deposed: Option<DeposedKey>,
}

pub(super) enum Role<'s> {
    /// Evaluates a node of the static graph. For a resource, that comes before its steps.
    Static(NodeId),
    /// Creates, updates or reads an instance, or checks the conditions of an unchanged one.
    Apply(Step<'s>),
    /// With the provider configuration that does it.
    Destroy(Step<'s>, NodeId),
    Forget(&'s ResourceChange),
    Barrier,
}

impl<'s> Role<'s> {
    fn change(&self) -> Option<&'s ResourceChange> {
        match self {
            Self::Apply(step) | Self::Destroy(step, _) => Some(step.change),
            Self::Forget(change) => Some(change),
            Self::Static(_) | Self::Barrier => None,
        }
    }
}

pub(crate) struct Schedule<'s> {
    pub dag: Dag,
    roles: Vec<Role<'s>>,
    /// The steps whose objects are recorded as create_before_destroy: those that ask for it, and all that they wait for.
    pub creates_first: Vec<bool>,
    /// Under `-target`, the steps that no target waits for. As in the references, they are left undone.
    is_skipped: Vec<bool>,
    /// The steps that apply each resource block's instances, by key.
    applies: FxHashMap<NodeId, FxHashMap<&'s InstanceKey, Vec<NodeId>>>,
    /// The instances whose old objects stay deposed until a later round.
    spared: FxHashSet<&'s str>,
}

impl<'s> Schedule<'s> {
    pub fn new(program: &'s Program<'s>, plan: &'s Plan) -> Result<Self, Diagnostics> {
        let roles = program.nodes().map(Role::Static).collect();
        let mut schedule = Self {
            dag: Dag::with_nodes(program.dag.len()),
            roles,
            creates_first: Vec::new(),
            is_skipped: Vec::new(),
            applies: FxHashMap::default(),
            spared: (plan.deferred.iter())
                .filter(|deferral| deferral.reason == DeferralReason::StillInUse)
                .map(|deferral| deferral.address.as_str())
                .collect(),
        };
        let mut operations = Vec::new();
        for changes in plan
            .changes
            .chunk_by(|a, b| a.addr.resource == b.addr.resource && a.addr.module == b.addr.module)
        {
            let block = program.find_resource(&changes[0].addr.config());
            for change in changes {
                schedule.add_change(program, plan, change, block, &mut operations)?;
            }
        }
        schedule.add_static_edges(program);
        let asks = |role: &Role<'_>| matches!(role, Role::Apply(Step { block: Some((_, item)), .. }) if item.block.lifecycle.create_before_destroy == Some(true));
        schedule.creates_first = schedule.dag.reach(schedule.nodes_where(asks), |_, _| true);
        let mut preferences = order::add_edges(&mut schedule.dag, &operations);
        preferences.extend(schedule.put_checks_last(&operations));
        order::yield_to_cycles(&mut schedule.dag, preferences);
        if plan.mode != PlanMode::Destroy {
            schedule.skip_untargeted(&plan.targets);
        }
        let cycles =
            schedule.dag.cycles().into_iter().map(|cycle| schedule.explain(program, &cycle));
        cycles.collect::<Diagnostics>().into_result(schedule)
    }

    pub(super) fn role(&self, node: NodeId) -> &Role<'s> {
        self.roles.get(node).unwrap_or(&Role::Barrier)
    }

    pub fn is_skipped(&self, node: NodeId) -> bool {
        self.is_skipped.get(node) == Some(&true)
    }

    /// Warns of the changes that will be left undone.
    pub fn skipped(&self) -> Option<Diagnostic> {
        let skipped =
            self.roles.iter().zip(&self.is_skipped).filter(|(_, is_skipped)| **is_skipped);
        let changes = skipped
            .filter_map(|(role, _)| role.change())
            .filter(|change| change.action != Action::NoOp);
        let mut lines: Vec<_> = changes.map(|change| format!("\n  {}", change.addr)).collect();
        lines.dedup();
        let detail = format!(
            "No target has to wait for these changes, so all or part of each is left for a later run:{}",
            lines.concat()
        );
        (!lines.is_empty())
            .then(|| Diagnostic::warning("Some planned changes are left undone", detail))
    }

    fn nodes_where(&self, test: impl Fn(&Role<'_>) -> bool) -> impl Iterator<Item = NodeId> {
        (0..self.roles.len()).filter(move |&node| test(&self.roles[node]))
    }

    fn skip_untargeted(&mut self, targets: &[Target]) {
        if targets.is_empty() {
            return;
        }
        // Only steps count: a target that stays as it is waits for nothing.
        let is_targeted = |role: &Role<'_>| {
            role.change().is_some_and(|change| targets.iter().any(|it| it.contains(&change.addr)))
        };
        let is_wanted = self.dag.reach(self.nodes_where(is_targeted), |_, _| true);

        self.is_skipped = self
            .roles
            .iter()
            .zip(is_wanted)
            .map(|(role, is_wanted)| role.change().is_some() && !is_wanted)
            .collect();
    }

    pub fn applies_any(&self, resource: NodeId) -> bool {
        self.applies.contains_key(&resource)
    }

    /// The static nodes that steps need directly.
    pub fn needs(&self) -> impl Iterator<Item = NodeId> {
        let providers = self.roles.iter().filter_map(|role| match role {
            Role::Destroy(_, provider) => Some(*provider),
            _ => None,
        });
        providers.chain(self.applies.keys().copied())
    }

    fn add(&mut self, role: Role<'s>) -> NodeId {
        self.roles.push(role);
        self.dag.add_node()
    }

    fn add_change(
        &mut self,
        program: &'s Program<'s>,
        plan: &'s Plan,
        change: &'s ResourceChange,
        block: Option<(NodeId, &'s ResourceItem<'s>)>,
        operations: &mut Vec<Operation<'s>>,
    ) -> Result<(), Diagnostic> {
        let ResourceChange { addr, provider, action, .. } = change;
        let (applies, destroys) = match action {
            Action::Create | Action::Update | Action::Read => (true, false),
            Action::DeleteThenCreate => (true, true),
            Action::CreateThenDelete => {
                (true, self.spared.is_empty() || !self.spared.contains(addr.to_string().as_str()))
            }
            Action::Delete => (false, true),
            Action::NoOp => (
                change.deposed.is_none() && block.is_some_and(|(_, item)| item.has_conditions()),
                false,
            ),
            Action::Forget => {
                self.add(Role::Forget(change));
                return Ok(());
            }
            Action::Open => return Ok(()),
        };
        let deposed = if *action == Action::CreateThenDelete {
            Some(DeposedKey::random())
        } else {
            change.deposed.clone()
        };
        let stored = plan.prior_state.instance(addr);
        // The current object's dependencies are the newest, so they speak for deposed ones too.
        let object = stored
            .and_then(|stored| stored.current.as_ref().or(stored.object(change.deposed.as_ref())));
        let dependencies: Option<&[ConfigResource]> = object.map(|object| &*object.dependencies);
        if applies {
            let (resource, _) = block.ok_or_else(|| {
                Diagnostic::error(
                    "Planned resource has no block",
                    format!("{addr} is not in the plan's configuration. Plan again."),
                )
            })?;
            let node = self.add(Role::Apply(Step { change, block, deposed: deposed.clone() }));
            self.applies.entry(resource).or_default().entry(&addr.key).or_default().push(node);
            let dependencies = dependencies.unwrap_or_else(|| program.dependencies(resource));
            operations.extend((*action != Action::NoOp).then_some(Operation {
                node,
                kind: Kind::Apply,
                addr,
                provider,
                dependencies,
            }));
        }
        if destroys {
            let is_late = deposed.is_some()
                || *action == Action::Delete
                    && object.is_some_and(|object| object.create_before_destroy);
            let served_by = program.stored_provider(&addr.resource_addr(), provider)?;
            let node = self.add(Role::Destroy(Step { change, block, deposed }, served_by));
            self.dag.order(served_by, node);
            let kind = if is_late { Kind::DestroyLate } else { Kind::Destroy };
            operations.push(Operation {
                node,
                kind,
                addr,
                provider,
                dependencies: dependencies.unwrap_or_default(),
            });
        }
        Ok(())
    }

    /// A resource with steps becomes two nodes: a new one before its steps, and its own after them.
    fn add_static_edges(&mut self, program: &Program<'_>) {
        for node in program.nodes() {
            let mut start = node;
            if self.applies_any(node) {
                start = self.add(Role::Static(node));
                self.roles[node] = Role::Barrier;
                for &step in self.applies[&node].values().flatten() {
                    self.dag.order(start, step);
                    self.dag.order(step, node);
                }
            }
            for edge in &program.edges[node] {
                let steps = self
                    .applies
                    .get(&edge.to)
                    .and_then(|steps| steps.get(&edge.key))
                    .filter(|_| !edge.key.is_none());
                steps
                    .map_or(&[edge.to][..], Vec::as_slice)
                    .iter()
                    .for_each(|&first| self.dag.order(first, start));
            }
        }
    }

    /// The data source of a `check` block is read once all other changes are made.
    fn put_checks_last(&mut self, operations: &[Operation<'_>]) -> Vec<order::Preference> {
        let is_check = |node| matches!(self.role(node), Role::Apply(Step { block: Some((_, item)), .. }) if item.block.check.is_some());
        let checks: Vec<_> = operations
            .iter()
            .map(|operation| operation.node)
            .filter(|&node| is_check(node))
            .collect();
        if checks.is_empty() {
            return Vec::new();
        }
        let changed = self.dag.add_node();
        let changes =
            operations.iter().filter(|operation| operation.addr.resource.mode == Mode::Managed);
        changes.for_each(|operation| self.dag.order(operation.node, changed));
        checks.iter().for_each(|&check| self.dag.order(changed, check));
        checks.into_iter().map(|check| (changed, check)).collect()
    }

    fn explain(&self, program: &Program<'_>, cycle: &[NodeId]) -> Diagnostic {
        let labels = cycle.iter().filter_map(|&node| match self.role(node) {
            Role::Static(node) => Some(program.label(*node)),
            Role::Apply(step) => Some(step.change.addr.to_string()),
            Role::Destroy(step, _) => Some(format!("{} (destroy)", step.change.addr)),
            Role::Forget(_) | Role::Barrier => None,
        });
        let detail = "Each of these must wait for the next, given the dependencies in the configuration and in state. \
            Make part of the change first, with -target.";
        Diagnostic::error(format!("Cycle: {}", labels.collect::<Vec<_>>().join(", ")), detail)
    }
}
