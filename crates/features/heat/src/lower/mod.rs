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
mod lowered;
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
use orogen_syntax::{Diagnostic, Diagnostics, Sources, Span, Summary};
use orogen_yaml::Node;

use self::decision::Decisions;
use crate::data::Text;
use crate::definition::{Changes, Definition, Files, Origin, beside};
use crate::environment::Environment;
use crate::record::{Entry, Record};
use crate::resource_type::{Cloud, ResourceType};
use crate::scaling::Group;
use crate::template::Template;
use crate::{codes, types};

pub(crate) use config::{EVALUATE, address, block_name, instance_address, provider_address};
pub use decision::Facts;
pub(crate) use decision::Spares;
pub(crate) use graph::Blocks;
pub(crate) use lowered::{Argument, Block, MarkedData, Policy};
pub use lowered::{Lowered, UserData};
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
