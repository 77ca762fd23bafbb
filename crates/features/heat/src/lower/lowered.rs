//! What lowering gives: a stack as blocks for the engine.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use orogen_addr::InstanceAddr;
use orogen_config::Config;
use orogen_syntax::{Diagnostics, Span};

use super::decision::Decisions;
use super::{Rollout, address, config, stack};
use crate::data::{Data, Text};
use crate::definition::Definition;
use crate::environment::Restrictions;
use crate::record::{Entry, IdSource, NestedIdentity, Parameter, Record};
use crate::resource_type::ResourceType;
use crate::scaling::Group;
use crate::types;

/// A stack that is ready for the engine. The default has no resources, which deletes all that exist.
pub struct Lowered {
    pub config: Config,
    pub warnings: Diagnostics,
    pub description: Option<String>,
    pub parameters: Vec<Parameter>,
    pub(crate) definition: Definition,
    pub(crate) blocks: IndexMap<Text, Block>,
    pub(crate) outputs: IndexMap<Text, stack::Output>,
    /// What the configuration's calls of [`EVALUATE`](super::EVALUATE) stand for.
    pub(crate) computations: Vec<Data>,
    /// The members that each group has dropped, by the group's path.
    pub(crate) removed: BTreeMap<String, Vec<String>>,
    pub(crate) groups: BTreeMap<String, Group>,
    /// How each group is changed in batches, by its path.
    pub(crate) rollouts: BTreeMap<String, Rollout>,
    pub(crate) decisions: Decisions,
    /// The strings in hidden parameters.
    pub(crate) secrets: BTreeSet<Text>,
}

/// The user data of a server or a config, for the cloud-config checks.
pub struct UserData {
    /// The path of its resource, such as `group/0/server`.
    pub path: String,
    pub span: Span,
    pub text: String,
    pub is_secret: bool,
}

/// A resource's `deletion_policy`. It displays as templates spell it.
#[derive(Clone, Copy, PartialEq, Eq, Default, derive_more::Display)]
pub(crate) enum Policy {
    #[default]
    Delete,
    Retain,
    Snapshot,
}

/// One resource. Blocks are known by their names in the configuration.
pub(crate) struct Block {
    /// The names of the resources around it, and its own.
    pub path: Vec<Text>,
    pub stack_name: String,
    pub stack_id: String,
    /// The region of its object, if that is not the run's own.
    pub region: Option<String>,
    pub restrictions: Restrictions,
    /// The name and id of the stack that it holds, if it holds one.
    pub nested: Option<NestedIdentity>,
    /// Whether an object that exists stays as it is, whatever the properties say.
    pub is_frozen: bool,
    pub kind: &'static ResourceType,
    pub written_type: String,
    pub span: Span,
    pub arguments: Vec<Argument>,
    /// The properties, converted and with their defaults.
    pub properties: Data,
    /// What `get_resource` gives.
    pub reference: MarkedData,
    pub needs: BTreeSet<Text>,
    pub policy: Policy,
    pub external_id: Option<String>,
    pub has_secret_external_id: bool,
}

/// One property that a template gives a resource.
#[derive(Clone)]
pub(crate) struct Argument {
    pub name: Text,
    pub value: Data,
    pub span: Span,
    pub is_secret: bool,
}

/// A value, and whether it comes from a hidden parameter or a generated secret.
#[derive(Clone, Default)]
pub(crate) struct MarkedData {
    pub data: Data,
    pub is_secret: bool,
}

impl From<Data> for MarkedData {
    fn from(data: Data) -> Self {
        Self { data, is_secret: false }
    }
}

impl Default for Lowered {
    fn default() -> Self {
        let blocks = IndexMap::new();
        let (config, computations) = config::build(&blocks);
        Self {
            config,
            warnings: Diagnostics::new(),
            description: None,
            parameters: Vec::new(),
            definition: Definition::default(),
            blocks,
            outputs: IndexMap::new(),
            computations,
            removed: BTreeMap::new(),
            groups: BTreeMap::new(),
            rollouts: BTreeMap::new(),
            decisions: Decisions::default(),
            secrets: BTreeSet::new(),
        }
    }
}

impl Lowered {
    /// Whether this is the default value, which comes from no template and deletes the stack.
    pub fn is_removal(&self) -> bool {
        self.definition.template.is_empty()
    }

    /// Whether resources are left out, because what decides them waits for others to be made.
    pub fn is_partial(&self) -> bool {
        !self.decisions.awaited.is_empty()
    }

    /// Whether it has a block with this address.
    pub fn declares(&self, addr: &InstanceAddr) -> bool {
        let block = self.blocks.get(&addr.resource.name);
        block.is_some_and(|it| it.kind.type_name() == addr.resource.type_name)
    }

    /// Keeps the stack's earlier hidden parameters out of errors too: its objects still have them.
    pub fn hiding_secrets_of(mut self, stack: &Record) -> Self {
        let hidden = stack.parameters.iter().filter(|parameter| parameter.is_hidden);
        self.secrets.extend(hidden.flat_map(|parameter| parameter.value.texts()));
        self
    }

    /// Returns the user data that is known before anything is made. A config that goes into other
    /// known user data is left to that.
    pub fn user_data(&self) -> Vec<UserData> {
        let known = |(name, block): (&Text, &Block)| {
            let is_config = block.kind.is_config();
            let config = is_config
                .then(|| types::derived(block.kind, &block.properties, block.span))
                .flatten();
            let text =
                config.as_ref().unwrap_or(block.properties.get("user_data")).as_str()?.to_owned();
            let (path, is_secret) =
                (block.path.join("/"), block.arguments.iter().any(|it| it.is_secret));
            Some((name.clone(), is_config, UserData { path, text, is_secret, span: block.span }))
        };
        let all: Vec<_> =
            self.blocks.iter().filter_map(known).filter(|(.., it)| !it.text.is_empty()).collect();
        let used: BTreeSet<_> =
            all.iter().flat_map(|(name, ..)| &self.blocks[name].needs).collect();
        all.into_iter()
            .filter(|(name, is_config, _)| !is_config || !used.contains(name))
            .map(|(.., it)| it)
            .collect()
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = Entry> {
        self.blocks.iter().map(|(name, block)| Entry {
            path: block.path.join("/"),
            address: address(name, block.kind).to_string(),
            stack_name: block.stack_name.clone(),
            type_name: block.written_type.clone(),
            has_secret_id: Some(block.reference.is_secret),
            needs: self.siblings_needed_by(block),
            nested: block.nested.clone(),
            id_source: self.id_source(name, block),
            ..Entry::default()
        })
    }

    /// The keys of the resources of its own template that a block waits for.
    fn siblings_needed_by(&self, block: &Block) -> Vec<String> {
        let needs = block.needs.iter().filter_map(|name| self.blocks.get(name)?.path.split_last());
        let siblings = needs.filter(|(_, outer)| *outer == &block.path[..block.path.len() - 1]);
        siblings.map(|(key, _)| key.to_string()).collect()
    }

    fn id_source(&self, name: &Text, block: &Block) -> IdSource {
        let id = &block.reference.data;
        match id.reads().pop().filter(|_| id.is_id()) {
            Some((source, _)) if source == *name => IdSource::Own,
            Some((source, _)) if let Some(block) = self.blocks.get(&source) => {
                IdSource::Object(address(&source, block.kind).to_string())
            }
            _ if id.is_known() && !id.is_null() => IdSource::Given(id.to_python()),
            _ => IdSource::Computed,
        }
    }
}
