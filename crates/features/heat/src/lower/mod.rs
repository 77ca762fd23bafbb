//! From a definition to a flat list of blocks, and from those to a configuration.

mod attribute;
mod config;
mod container;
mod decision;
mod declaration;
mod evaluate;
mod graph;
mod group;
mod inputs;
mod record;
mod resource;
mod rollout;
mod scaling_group;
mod stack;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::rc::Rc;

use indexmap::IndexMap;
use orogen_addr::InstanceAddr;
use orogen_config::Config;
use orogen_syntax::{Diagnostic, Diagnostics, Sources, Span, Summary};
use orogen_yaml::Node;

use self::decision::Decisions;
use crate::data::{Data, Text};
use crate::definition::{Changes, Definition, Files, Origin, beside};
use crate::environment::{Environment, Restrictions};
use crate::record::{Entry, IdSource, NestedIdentity, Parameter, Record};
use crate::resource_type::{Cloud, ResourceType};
use crate::scaling::Group;
use crate::template::Template;
use crate::{codes, types};

pub(crate) use config::{EVALUATE, address, block_name, instance_address, provider_address};
pub use decision::Facts;
pub(crate) use decision::Spares;
pub(crate) use graph::Blocks;
pub(crate) use resource::MAX_RESOURCES;
pub(crate) use rollout::Rollout;

/// Whether a template is lowered only to validate it, or to run it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Parameters need no values, and no cloud is asked.
    Validate,
    /// Each group gets the size that its template asks for.
    Run,
    /// Each scaling group keeps the members that the stack's record gives it.
    Restore,
}

/// The arguments of [`lower`].
#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// The stack as it is, or a new one.
    pub stack: &'a Record,
    pub earlier: &'a Definition,
    pub changes: &'a Changes,
    pub purpose: Purpose,
    /// What the run has found out so far. Without it, a decision that waits for a resource is guessed or passed
    /// over, and the result serves only to find mistakes.
    pub facts: Option<&'a Facts>,
    pub cloud: &'a dyn Cloud,
    pub sources: &'a Sources,
    pub disk: &'a dyn orogen_config::Files,
}

/// A stack that is ready for the engine. The default has no resources, which deletes all that exist.
pub struct Lowered {
    pub config: Config,
    pub warnings: Diagnostics,
    pub description: Option<String>,
    pub parameters: Vec<Parameter>,
    pub(crate) definition: Definition,
    pub(crate) blocks: IndexMap<Text, Block>,
    pub(crate) outputs: IndexMap<Text, stack::Output>,
    /// What the configuration's calls of [`EVALUATE`] stand for.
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

/// What all the templates of a stack share.
struct Lowering<'a> {
    request: Request<'a>,
    files: Files<'a>,
    /// The origin of the root template, and so of the files whose names are known only now, such as
    /// a chain's.
    origin: Origin,
    environment: Environment,
    kinds: Vec<&'static ResourceType>,
    /// The resources that the stack has, by their paths.
    listed: BTreeMap<&'a str, &'a Entry>,
    templates: RefCell<HashMap<String, Rc<Template>>>,
    blocks: RefCell<IndexMap<Text, Block>>,
    /// The text of each block that is a software config.
    configs: RefCell<HashMap<Text, MarkedData>>,
    removed: RefCell<BTreeMap<String, Vec<String>>>,
    groups: RefCell<BTreeMap<String, Group>>,
    rollouts: RefCell<BTreeMap<String, Rollout>>,
    decisions: RefCell<Decisions>,
    /// Whether the resource at hand is lowered only to check it, and then thrown away.
    is_trial: Cell<bool>,
    secrets: RefCell<BTreeSet<Text>>,
    warnings: RefCell<Diagnostics>,
    resources_begun: Cell<usize>,
    /// How many resources and conditions are waiting for the one at hand.
    depth: Cell<usize>,
}

/// Lowers a stack's templates, environments and parameters to a configuration. Where a decision waits for a
/// resource that the facts do not tell of, the result is [partial](Lowered::is_partial).
pub fn lower(request: Request<'_>) -> Result<Lowered, Diagnostics> {
    let Request { earlier, changes, .. } = request;
    let read = request.facts.map(|facts| facts.files.clone()).unwrap_or_default();
    let files = Files::new(request.earlier, read, request.sources, request.disk);
    let (path, origin) = match &changes.template {
        Some(path) => (beside("", path), Origin::Disk),
        None => (earlier.template.clone(), Origin::Earlier),
    };
    let root = files.yaml(&path, origin, None)?;
    let template = read_template(&path, &root, request)?;
    files.read_named_in(&root, &path, origin)?;

    let added: Vec<_> = changes.environments.iter().map(|path| beside("", path)).collect();
    let kept = earlier.environments.iter().filter(|path| !added.contains(path));
    let kept = kept.map(|path| (path, Origin::Earlier));
    let layers: Vec<_> = kept.chain(added.iter().map(|path| (path, Origin::Disk))).collect();
    let mut environment = Environment::of_heat();
    for &(path, origin) in &layers {
        // Which of an environment's values are secret cannot be told from the file, least of all a broken one.
        let root = files.yaml(path, origin, None).inspect_err(|error| {
            error.span.into_iter().for_each(|span| request.sources.conceal(span))
        })?;
        for section in ["parameters", "parameter_defaults"].iter().filter_map(|name| root.get(name))
        {
            request.sources.conceal(section.span);
        }
        environment.add(&root, path, origin, &template, &files)?;
    }

    let run = Lowering {
        request,
        files,
        origin,
        environment,
        kinds: types::ALL.iter().copied().chain(request.cloud.kinds()).collect(),
        listed: request.stack.resources.iter().map(|it| (it.path.as_str(), it)).collect(),
        templates: RefCell::default(),
        blocks: RefCell::default(),
        configs: RefCell::default(),
        removed: RefCell::default(),
        groups: RefCell::default(),
        rollouts: RefCell::default(),
        decisions: RefCell::default(),
        is_trial: Cell::new(false),
        secrets: RefCell::default(),
        warnings: RefCell::default(),
        resources_begun: Cell::new(0),
        depth: Cell::new(0),
    };
    let inputs = inputs::of_root(&run, &template, root.span)?;
    let contents = stack::Stack::root(&run, &template, inputs.values).lower();
    let (blocks, mut decisions) = (run.blocks.take(), run.decisions.take());
    decisions.awaited.retain(|(name, _)| blocks.contains_key(name));
    let contents = contents.or_else(|mut errors| {
        if !decisions.awaited.is_empty() {
            errors.retain(|it| !it.is(codes::VALUE_NOT_KNOWN_IN_TIME));
        }
        errors.into_result(stack::Contents::default())
    })?;
    let (config, computations) = config::build(&blocks);
    let mut warnings = run.warnings.take();
    warnings.dedup();
    Ok(Lowered {
        config,
        warnings,
        description: template.description.clone(),
        parameters: inputs.listed,
        definition: Definition {
            template: path,
            environments: layers.into_iter().map(|(path, _)| path.clone()).collect(),
            parameters: inputs.given,
            files: run.files.all(),
        },
        blocks,
        outputs: contents.outputs,
        computations,
        removed: run.removed.take(),
        groups: run.groups.take(),
        rollouts: run.rollouts.take(),
        decisions,
        secrets: run.secrets.take(),
    })
}

fn read_template(path: &str, root: &Node, request: Request<'_>) -> Result<Template, Diagnostics> {
    let declared = root.get("parameters").or(root.get("Parameters")).and_then(Node::as_mapping);
    for entry in declared.iter().flat_map(|mapping| &mapping.entries) {
        let part = |hot, cfn| entry.value.get(hot).or(entry.value.get(cfn));
        if let (Some(_), Some(default)) = (part("hidden", "NoEcho"), part("default", "Default")) {
            request.sources.conceal(default.span);
        }
    }
    Template::read(path, root)
}

impl<'a> Lowering<'a> {
    /// The stack's resources at any depth inside the one at `path`, each with the rest of its path.
    fn listed_in(&self, path: &str) -> impl Iterator<Item = (&'a str, &'a Entry)> {
        let prefix = format!("{path}/");
        let from = (Bound::Included(prefix.as_str()), Bound::Unbounded);
        let later: Vec<_> = (self.listed.range::<str, _>(from))
            .map_while(|(&path, &entry)| Some((path.strip_prefix(&prefix)?, entry)))
            .collect();
        later.into_iter()
    }

    fn template(&self, path: &str, at: Span) -> Result<Rc<Template>, Diagnostics> {
        if let Some(template) = self.templates.borrow().get(path) {
            return Ok(template.clone());
        }
        let root = self.files.yaml(path, self.origin, Some(at))?;
        let template = Rc::new(read_template(path, &root, self.request)?);
        self.templates.borrow_mut().insert(path.to_owned(), template.clone());
        Ok(template)
    }

    fn warn(&self, summary: Summary, detail: String, span: Option<Span>) {
        self.warnings.borrow_mut().push(Diagnostic::warning(summary, detail).at(span));
    }

    /// Calls `ask` with the cloud, as it is seen in `region`.
    fn with_cloud<T>(&self, region: Option<&str>, ask: impl FnOnce(&dyn Cloud) -> T) -> T {
        match region {
            Some(region) => ask(&*self.request.cloud.in_region(region)),
            None => ask(self.request.cloud),
        }
    }

    /// Whether the stack has no resource at this path yet.
    fn is_new(&self, path: &str) -> bool {
        !self.listed.contains_key(path)
    }

    /// Whether a decision that waits for a resource stays open.
    fn is_guessing(&self) -> bool {
        self.request.facts.is_none() || self.is_trial.get()
    }

    fn is_validating(&self) -> bool {
        self.request.purpose == Purpose::Validate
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
