//! Which block uses which, read from the configuration's references.
//!
//! Variables, local values, outputs and calls are nodes too, though the page draws none of them: leaving
//! them out here would join every user of a module to everything in it.

use orogen_addr::{ConfigResource, ModulePath, Name, Resource};
use orogen_config::{Config, Referent, Repetition, ResourceBlock};
use orogen_lang::Expression;
use orogen_state::plan::Action;
use orogen_syntax::Traversal;
use rustc_hash::FxHashMap;

use crate::index::Index;
use crate::references::references_in;

pub(super) type NodeId = usize;

/// The blocks of a configuration, and which uses which.
#[derive(Default)]
pub(super) struct Graph {
    /// For each node, its address if it is a resource, and the nodes that it uses.
    pub nodes: Vec<(Option<String>, Vec<NodeId>)>,
    ids: FxHashMap<(ModulePath, Item), NodeId>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Item {
    Resource(Resource),
    Variable(Name),
    Local(Name),
    Output(Name),
    Provider(Name),
    /// What the module's call waits for.
    Start,
    /// Everything in the module.
    End,
}

impl Graph {
    pub fn of(index: &Index<'_>) -> Self {
        let mut graph = Self::default();
        index.config.walk().for_each(|config| graph.module(config));
        // Only the state knows what an object without a block depended on.
        for change in index.plan.changes.iter().filter(|change| change.action != Action::NoOp) {
            let node = graph.resource(&change.addr.config());
            let object = index.plan.prior_state.object(&change.addr, change.deposed.as_ref());
            if let (Some(object), None, []) =
                (object, index.block(&change.addr), &graph.nodes[node].1[..])
            {
                graph.nodes[node].1 =
                    object.dependencies.iter().map(|it| graph.resource(it)).collect();
            }
        }
        for (_, uses) in &mut graph.nodes {
            uses.sort_unstable();
            uses.dedup();
        }
        graph
    }

    pub fn resource(&mut self, addr: &ConfigResource) -> NodeId {
        self.node(&addr.module, Item::Resource(addr.resource.clone()))
    }

    fn node(&mut self, module: &ModulePath, item: Item) -> NodeId {
        *self.ids.entry((module.clone(), item)).or_insert_with_key(|(module, item)| {
            let label = match item.clone() {
                Item::Resource(resource) => {
                    Some(ConfigResource { module: module.clone(), resource })
                }
                _ => None,
            };
            self.nodes.push((label.map(|addr| addr.to_string()), Vec::new()));
            self.nodes.len() - 1
        })
    }

    fn link(&mut self, user: (&ModulePath, Item), used: (&ModulePath, Item)) {
        let (user, used) = (self.node(user.0, user.1), self.node(used.0, used.1));
        self.nodes[user].1.push(used);
    }

    fn module(&mut self, config: &Config) {
        let (path, module) = (&config.path, &config.module);
        for (name, local) in &module.locals {
            self.uses((path, Item::Local(name.clone())), config, local.value.references());
        }
        for (name, output) in &module.outputs {
            let references = output.value.references().iter().chain(&output.depends_on);
            self.uses((path, Item::Output(name.clone())), config, references);
            self.link((path, Item::End), (path, Item::Output(name.clone())));
        }
        for (local, block) in &module.providers {
            self.uses(
                (path, Item::Provider(local.name.clone())),
                config,
                &references_in(&block.body),
            );
        }
        module.resources.values().for_each(|block| self.block(config, block));
        for (name, call) in &module.calls {
            let child = &path.child(name.clone());
            self.uses(
                (child, Item::Start),
                config,
                repeats_over(&call.repetition).iter().chain(&call.depends_on),
            );
            self.link((child, Item::Start), (path, Item::Start));
            self.link((path, Item::End), (child, Item::End));
            for (name, argument) in &call.arguments {
                self.uses(
                    (child, Item::Variable(name.clone())),
                    config,
                    argument.value.references(),
                );
            }
        }
    }

    fn block(&mut self, config: &Config, block: &ResourceBlock) {
        let path = &config.path;
        let own = || (path, Item::Resource(block.addr.clone()));
        let written = references_in(&block.body);
        self.uses(
            own(),
            config,
            written.iter().chain(repeats_over(&block.repetition)).chain(&block.depends_on),
        );
        for trigger in &block.lifecycle.replace_triggered_by {
            self.link(own(), (path, Item::Resource(trigger.resource.clone())));
        }
        for module in [path, &ModulePath::root()] {
            self.link(own(), (module, Item::Provider(block.local_provider().name)));
        }
        self.link(own(), (path, Item::Start));
        self.link((path, Item::End), own());
    }

    /// `references` are written in `config`.
    fn uses<'r>(
        &mut self,
        user: (&ModulePath, Item),
        config: &Config,
        references: impl IntoIterator<Item = &'r Traversal>,
    ) {
        for (module, item) in
            references.into_iter().filter_map(|reference| resolve(config, reference))
        {
            self.link(user.clone(), (module, item));
        }
    }
}

fn repeats_over(repetition: &Repetition) -> &[Traversal] {
    repetition.expression().map_or(&[], Expression::references)
}

fn resolve<'c>(config: &'c Config, reference: &Traversal) -> Option<(&'c ModulePath, Item)> {
    Some(match Referent::of(reference)? {
        Referent::Variable(name) => (&config.path, Item::Variable(name.clone())),
        Referent::Local(name) => (&config.path, Item::Local(name.clone())),
        Referent::ModuleCall(name) => {
            let output = reference.attr(1).or(reference.attr(2)).cloned();
            (&config.children.get(name)?.path, output.map_or(Item::End, Item::Output))
        }
        Referent::Resource(resource) if config.module.resources.contains_key(&resource) => {
            (&config.path, Item::Resource(resource))
        }
        Referent::Resource(_) | Referent::BuiltIn(_) => return None,
    })
}
