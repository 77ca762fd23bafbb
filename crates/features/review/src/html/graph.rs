//! Which block uses which, read from the configuration's references. Each instance of a module has its own
//! blocks.
//!
//! Variables, local values, outputs and calls are nodes too, though the page draws none of them: leaving
//! them out here would join every user of a module to everything in it.

use std::collections::BTreeSet;

use orogen_addr::{ConfigResource, InstanceKey, ModuleInstance, Name, Resource, ResourceAddr};
use orogen_config::{Config, ModuleCall, Referent, Repetition, ResourceBlock};
use orogen_state::plan::Action;
use orogen_syntax::{Expr, ExprKind, StepKind, Traversal};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::index::{Index, lineage};
use crate::references::expressions_in;

pub(super) type NodeId = usize;

/// The blocks of all roots, and which uses which.
#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    ids: FxHashMap<(usize, ModuleInstance, Item), NodeId>,
}

pub(super) struct Node {
    /// The position of its root.
    pub root: usize,
    pub module: ModuleInstance,
    /// The name of a resource, or of an output of a root. Other nodes are not drawn.
    pub name: Option<String>,
    pub uses: Vec<NodeId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Item {
    Resource(Resource),
    Variable(Name),
    Local(Name),
    Output(Name),
    Provider(Name),
    /// One output, or all, of every instance of a call.
    Call(Name, Option<Name>),
    /// What the module's call waits for.
    Start,
    /// Everything in the module.
    End,
}

type Named<'m> = (&'m ModuleInstance, Item);

impl Graph {
    /// `roots` gives the position of each root.
    pub fn add_root(&mut self, root: usize, index: &Index<'_>, roots: &FxHashMap<&str, usize>) {
        let plan = index.plan;
        let changed = plan.changes.iter().map(|change| change.addr.resource_addr());
        let blocks =
            FxHashSet::from_iter(changed.chain(plan.prior_state.resources.keys().cloned()));
        let mut keys = FxHashMap::<_, BTreeSet<_>>::default();
        for module in blocks.iter().flat_map(|addr| lineage(&addr.module)) {
            if let Some((last, outer)) = module.steps().split_last() {
                let call = (outer.iter().cloned().collect(), last.name.clone());
                keys.entry(call).or_default().insert(last.key.clone());
            }
        }
        let mut upstream = FxHashMap::<_, Vec<_>>::default();
        for (read, from) in &plan.links.reads {
            let Some(&position) = roots.get(from.as_str()) else { continue };
            let changed = plan.links.changed.keys().filter(|it| it.root == *from);
            let nodes = changed.map(|it| (it.name.clone(), self.output(position, &it.name)));
            upstream.entry(read.resource_addr()).or_default().extend(nodes);
        }
        for (name, outputs) in &plan.links.variables {
            let user = self.node(root, (&ModuleInstance::root(), Item::Variable(name.clone())));
            let used = outputs
                .iter()
                .filter_map(|it| Some(self.output(*roots.get(it.root.as_str())?, &it.name)));
            let used = Vec::from_iter(used);
            self.nodes[user].uses.extend(used);
        }
        let mut builder = Builder { graph: self, root, blocks, keys, upstream };
        builder.module(index.config, &ModuleInstance::root());
        builder.orphans(index);
    }

    pub fn resource(&mut self, root: usize, addr: &ResourceAddr) -> NodeId {
        self.node(root, (&addr.module, Item::Resource(addr.resource.clone())))
    }

    pub fn output(&mut self, root: usize, name: &Name) -> NodeId {
        self.node(root, (&ModuleInstance::root(), Item::Output(name.clone())))
    }

    fn node(&mut self, root: usize, (module, item): Named<'_>) -> NodeId {
        *self.ids.entry((root, module.clone(), item)).or_insert_with_key(|(.., item)| {
            let name = match item {
                Item::Resource(resource) => Some(resource.to_string()),
                Item::Output(name) if module.is_root() => Some(format!("output.{name}")),
                _ => None,
            };
            self.nodes.push(Node { root, module: module.clone(), name, uses: Vec::new() });
            self.nodes.len() - 1
        })
    }

    /// Drops the nodes that lead to no drawn one, which are most. Returns the new id of each that is left.
    pub fn prune(&mut self) -> Vec<Option<NodeId>> {
        let mut users = vec![Vec::new(); self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.uses.iter().for_each(|&used| users[used].push(id));
        }
        let mut is_kept = Vec::from_iter(self.nodes.iter().map(|node| node.name.is_some()));
        let mut pending = Vec::from_iter((0..is_kept.len()).filter(|&id| is_kept[id]));
        while let Some(id) = pending.pop() {
            pending.extend(
                users[id].iter().filter(|&&user| !std::mem::replace(&mut is_kept[user], true)),
            );
        }
        let mut next = 0..;
        let ids =
            Vec::from_iter(is_kept.iter().map(|&is_kept| is_kept.then(|| next.next()).flatten()));
        let mut is_kept = is_kept.into_iter();
        self.nodes.retain(|_| is_kept.next() == Some(true));
        for Node { uses, .. } in &mut self.nodes {
            *uses = Vec::from_iter(BTreeSet::from_iter(uses.iter().filter_map(|&used| ids[used])));
        }
        ids
    }
}

/// Adds the nodes of one root.
struct Builder<'g> {
    graph: &'g mut Graph,
    root: usize,
    /// The blocks that have an object, or get one.
    blocks: FxHashSet<ResourceAddr>,
    /// The instances of each module call that hold such blocks.
    keys: FxHashMap<(ModuleInstance, Name), BTreeSet<InstanceKey>>,
    /// The outputs of other roots that change, by the `terraform_remote_state` that reads them.
    upstream: FxHashMap<ResourceAddr, Vec<(Name, NodeId)>>,
}

impl Builder<'_> {
    fn link(&mut self, user: Named<'_>, used: Named<'_>) {
        let is_absent = |(module, item): &Named<'_>| matches!(item, Item::Resource(it) if !self.blocks.contains(&ResourceAddr { module: (*module).clone(), resource: it.clone() }));
        if !is_absent(&user) && !is_absent(&used) {
            let (user, used) = (self.graph.node(self.root, user), self.graph.node(self.root, used));
            self.graph.nodes[user].uses.push(used);
        }
    }

    fn module(&mut self, config: &Config, at: &ModuleInstance) {
        let module = &config.module;
        for (name, local) in &module.locals {
            self.expr((at, Item::Local(name.clone())), at, local.value.syntax(), None);
        }
        for (name, output) in &module.outputs {
            let own = || (at, Item::Output(name.clone()));
            self.expr(own(), at, output.value.syntax(), None);
            self.depends_on(own(), at, &output.depends_on);
            self.link((at, Item::End), own());
        }
        for (local, block) in &module.providers {
            for expr in expressions_in(&block.body) {
                self.expr((at, Item::Provider(local.name.clone())), at, &expr, None);
            }
        }
        module.resources.values().for_each(|block| self.block(at, block));
        for (name, call) in &module.calls {
            let Some(child) = config.children.get(name) else { continue };
            // A module without objects only passes values on, and one instance stands for all.
            let keys = self.keys.get(&(at.clone(), name.clone())).cloned();
            keys.unwrap_or([InstanceKey::None].into())
                .iter()
                .for_each(|key| self.call(at, call, key, child));
        }
    }

    fn call(&mut self, at: &ModuleInstance, call: &ModuleCall, key: &InstanceKey, config: &Config) {
        let child = &at.child(call.name.clone(), key.clone());
        self.repetition((child, Item::Start), at, &call.repetition);
        self.depends_on((child, Item::Start), at, &call.depends_on);
        self.link((child, Item::Start), (at, Item::Start));
        self.link((at, Item::End), (child, Item::End));
        self.link((at, Item::Call(call.name.clone(), None)), (child, Item::End));
        for name in config.module.outputs.keys() {
            self.link(
                (at, Item::Call(call.name.clone(), Some(name.clone()))),
                (child, Item::Output(name.clone())),
            );
        }
        for (name, argument) in &call.arguments {
            self.expr(
                (child, Item::Variable(name.clone())),
                at,
                argument.value.syntax(),
                Some(key),
            );
        }
        self.module(config, child);
    }

    fn block(&mut self, at: &ModuleInstance, block: &ResourceBlock) {
        if !self.blocks.contains(&ResourceAddr { module: at.clone(), resource: block.addr.clone() })
        {
            return;
        }
        let own = || (at, Item::Resource(block.addr.clone()));
        expressions_in(&block.body).iter().for_each(|expr| self.expr(own(), at, expr, None));
        self.repetition(own(), at, &block.repetition);
        self.depends_on(own(), at, &block.depends_on);
        for trigger in &block.lifecycle.replace_triggered_by {
            self.link(own(), (at, Item::Resource(trigger.resource.clone())));
        }
        for module in [at, &ModuleInstance::root()] {
            self.link(own(), (module, Item::Provider(block.local_provider().name)));
        }
        self.link(own(), (at, Item::Start));
        self.link((at, Item::End), own());
    }

    /// Only the state knows what an object without a block depended on. It names no instances of modules, so
    /// those are taken to be the object's own.
    fn orphans(&mut self, index: &Index<'_>) {
        let mut instances = FxHashMap::<ConfigResource, Vec<ModuleInstance>>::default();
        self.blocks
            .iter()
            .for_each(|it| instances.entry(it.config()).or_default().push(it.module.clone()));
        let mut seen = FxHashSet::default();
        for change in index
            .plan
            .changes
            .iter()
            .filter(|it| it.action != Action::NoOp && index.block(&it.addr).is_none())
        {
            let (addr, object) = (
                &change.addr,
                index.plan.prior_state.object(&change.addr, change.deposed.as_ref()),
            );
            for used in object
                .filter(|_| seen.insert(addr.resource_addr()))
                .iter()
                .flat_map(|it| it.dependencies.iter())
            {
                let shared = addr
                    .module
                    .steps()
                    .iter()
                    .zip(used.module.names())
                    .take_while(|(own, name)| own.name == **name);
                let shared = Vec::from_iter(shared.map(|(own, _)| own.clone()));
                let own = [shared.iter().cloned().collect()];
                let modules = match shared.len() == used.module.names().len() {
                    true => &own[..],
                    false => instances.get(used).map_or(&[][..], Vec::as_slice),
                };
                for module in modules.iter().filter(|it| it.steps().starts_with(&shared)) {
                    self.link(
                        (&addr.module, Item::Resource(addr.resource.clone())),
                        (module, Item::Resource(used.resource.clone())),
                    );
                }
            }
        }
    }

    fn repetition(&mut self, user: Named<'_>, at: &ModuleInstance, repetition: &Repetition) {
        repetition.expression().inspect(|it| self.expr(user, at, it.syntax(), None));
    }

    fn depends_on(&mut self, user: Named<'_>, at: &ModuleInstance, references: &[Traversal]) {
        for item in references.iter().filter_map(item_of) {
            self.link(user.clone(), (at, item));
        }
    }

    /// `expr` is written in the module `at`. `own_key` is what `each.key` or `count.index` means there.
    fn expr(
        &mut self,
        user: Named<'_>,
        at: &ModuleInstance,
        expr: &Expr,
        own_key: Option<&InstanceKey>,
    ) {
        for item in
            expr.references().iter().filter_map(item_of).filter(|it| !matches!(it, Item::Call(..)))
        {
            self.link(user.clone(), (at, item));
        }
        self.module_references(&user, at, expr, own_key);
        if !self.upstream.is_empty() {
            expr.references().iter().for_each(|it| self.upstream_outputs(user.clone(), at, it));
        }
    }

    /// Links to the outputs of another root that a reference takes, which are all if it names none.
    fn upstream_outputs(&mut self, user: Named<'_>, at: &ModuleInstance, reference: &Traversal) {
        let Some(Item::Resource(resource)) = item_of(reference) else { return };
        let Some(outputs) = self.upstream.get(&ResourceAddr { module: at.clone(), resource })
        else {
            return;
        };
        let position = (2..4).find(|&step| reference.attr(step).is_some_and(|it| it == "outputs"));
        let wanted = position.and_then(|step| reference.attr(step + 1));
        let taken = outputs.iter().filter(|(name, _)| wanted.is_none_or(|it| it == name));
        let user = self.graph.node(self.root, user);
        self.graph.nodes[user].uses.extend(taken.map(|(_, node)| *node));
    }

    fn module_references(
        &mut self,
        user: &Named<'_>,
        at: &ModuleInstance,
        expr: &Expr,
        own_key: Option<&InstanceKey>,
    ) {
        expr.for_each_child(&mut |child| self.module_references(user, at, child, own_key));
        let (base, [first, rest @ ..]) = expr.base_and_steps() else { return };
        let (Some("module"), StepKind::Attr(call)) = (base.as_keyword(), &first.kind) else {
            return;
        };
        let (key, rest) = match rest.first().map(|step| &step.kind) {
            Some(StepKind::Index(key)) => (key_of(key, own_key), &rest[1..]),
            Some(StepKind::Splat(each)) => (None, &each[..]),
            _ => (None, rest),
        };
        let output = rest.first().and_then(|step| {
            if let StepKind::Attr(name) = &step.kind { Some(name.clone()) } else { None }
        });
        match key.filter(|key| {
            self.keys.get(&(at.clone(), call.clone())).is_some_and(|it| it.contains(key))
        }) {
            Some(key) => self.link(
                user.clone(),
                (&at.child(call.clone(), key), output.map_or(Item::End, Item::Output)),
            ),
            None => self.link(user.clone(), (at, Item::Call(call.clone(), output))),
        }
    }
}

/// The instance that an index picks, if that is plain to see.
fn key_of(index: &Expr, own_key: Option<&InstanceKey>) -> Option<InstanceKey> {
    match &index.kind {
        ExprKind::String(name) => Some(InstanceKey::Name(name.clone())),
        ExprKind::Number(digits) => digits.parse().ok().map(InstanceKey::Index),
        _ => own_key
            .filter(|_| {
                index
                    .as_traversal()
                    .is_some_and(|it| matches!(&*it.to_string(), "each.key" | "count.index"))
            })
            .cloned(),
    }
}

fn item_of(reference: &Traversal) -> Option<Item> {
    Some(match Referent::of(reference)? {
        Referent::Variable(name) => Item::Variable(name.clone()),
        Referent::Local(name) => Item::Local(name.clone()),
        Referent::ModuleCall(name) => Item::Call(name.clone(), None),
        Referent::Resource(resource) => Item::Resource(resource),
        Referent::BuiltIn(_) => return None,
    })
}
