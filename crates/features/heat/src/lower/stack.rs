//! One use of a template. Its resources and conditions are lowered when they are first needed.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;
use orogen_syntax::{Diagnostic, Diagnostics, Span};
use orogen_yaml::{Entry, Node};

use super::attribute::Resource;
use super::declaration::Declaration;
use super::evaluate::Evaluator;
use super::inputs::Values;
use super::resource::Parent;
use super::{Block, Lowering, MarkedData, Policy};
use crate::codes;
use crate::data::{Data, Text};
use crate::resource_type::{Sibling, Siblings};
use crate::template::{Template, choices, invalid, refuse};

/// How long a chain of resources or conditions may be, each waiting for the next.
const MAX_CHAIN: usize = 1000;

/// One use of a template, while it is being lowered.
pub(super) struct Stack<'a> {
    pub run: &'a Lowering<'a>,
    pub template: &'a Template,
    pub parent: Parent,
    pub parameters: Values,
    /// The `metadata`, `deletion_policy` and `update_policy` of the resource that names this template.
    pub facade: Option<MarkedData>,
    resources: RefCell<HashMap<Text, Result<Rc<Resource>, Diagnostics>>>,
    conditions: RefCell<HashMap<Text, Data>>,
    /// The resources and conditions that are under way, outermost first.
    waiting: RefCell<Vec<(&'static str, Text)>>,
    /// Whether one of its conditions waits for a resource outside it.
    is_undecided: Cell<bool>,
    /// The second values of the `if`s that validating could not decide.
    pub untried: RefCell<Vec<Node>>,
}

/// What lowering one use of a template gave.
#[derive(Default)]
pub(super) struct Contents {
    pub members: IndexMap<Text, Rc<Resource>>,
    pub outputs: IndexMap<Text, Output>,
}

/// A lowered output of a template.
pub(crate) struct Output {
    pub value: MarkedData,
    pub description: Option<String>,
}

impl<'a> Stack<'a> {
    pub fn root(run: &'a Lowering<'a>, template: &'a Template, parameters: Values) -> Self {
        let record = run.request.stack;
        let parent = Parent {
            path: Vec::new(),
            stack_name: record.name.clone(),
            stack_id: record.id.clone(),
            region: None,
            needs: BTreeSet::new(),
            policy: Policy::Delete,
        };
        Self::new(run, template, parent, parameters, None)
    }

    pub fn new(
        run: &'a Lowering<'a>,
        template: &'a Template,
        parent: Parent,
        parameters: Values,
        facade: Option<MarkedData>,
    ) -> Self {
        let (resources, conditions, waiting, is_undecided, untried) = Default::default();
        Self {
            run,
            template,
            parent,
            parameters,
            facade,
            resources,
            conditions,
            waiting,
            is_undecided,
            untried,
        }
    }

    pub fn lower(&self) -> Result<Contents, Diagnostics> {
        let (mut contents, mut errors) = (Contents::default(), Diagnostics::new());
        let before = self.run.blocks.borrow().len();
        for (name, entry) in &self.template.conditions {
            errors.ok(self.condition(name, entry.key_span));
        }
        for (name, entry) in &self.template.resources {
            if errors.ok(self.is_lowered(entry)) == Some(true) {
                let member = errors.ok(self.resource(name, entry.key_span));
                contents.members.extend(member.map(|it| (name.clone(), it)));
            }
        }
        for (name, entry) in &self.template.outputs {
            contents.outputs.extend(errors.ok(self.output(entry)).map(|it| (name.clone(), it)));
        }
        if self.is_undecided.get() {
            // What is left out may be something that the rest must wait for without naming it.
            self.run.blocks.borrow_mut().truncate(before);
        } else {
            add_implied_needs(&mut self.run.blocks.borrow_mut(), &contents);
        }
        errors.dedup();
        errors.into_result(())?;
        self.try_other_branches();
        Ok(contents)
    }

    /// Warns of the mistakes in values that other parameters would choose. They come last, since one may refer to
    /// the resource that holds it without making a cycle.
    fn try_other_branches(&self) {
        let next = || self.untried.borrow_mut().pop();
        while let Some(node) = next() {
            let tried = Evaluator::new(self).marked(&node).and_then(|it| Ok(it.data.check()?));
            let errors = tried.err().into_iter().flatten();
            for error in errors.filter(|it| !it.is(codes::DISABLED_RESOURCE)) {
                let detail = format!("If this branch is taken: {}", error.detail);
                self.run.warn(codes::UNSOUND_BRANCH, detail, error.span);
            }
        }
    }

    fn output(&self, entry: &Entry) -> Result<Output, Diagnostics> {
        let value = match self.template.part(entry, "value") {
            Some(node) if self.is_lowered(entry)? => Evaluator::of_output(self).marked(node)?,
            Some(_) if self.is_enabled(entry)?.is_none() => Data::unknown().into(),
            _ => MarkedData::default(),
        };
        if let Some(error) = value.data.failure()
            && self.run.is_validating()
            && self.parent.path.is_empty()
        {
            let summary =
                codes::NULL_OUTPUT.titled(format!("The output {:?} will be null", entry.name()));
            self.run.warn(summary, error.detail.clone(), error.span);
        }
        let description =
            self.template.part(entry, "description").map(|it| Data::of_node(it).to_python());
        Ok(Output { value, description })
    }

    /// Whether the condition of a resource or an output holds. It is `None` only while guessing.
    pub fn is_enabled(&self, entry: &Entry) -> Result<Option<bool>, Diagnostics> {
        match self.template.part(entry, "condition") {
            Some(node) => self.decide(&Evaluator::new(self).condition(node)?, node.span),
            None => Ok(Some(true)),
        }
    }

    /// Validating looks at all that may exist. A run must not be refused for what may never.
    pub fn is_lowered(&self, entry: &Entry) -> Result<bool, Diagnostics> {
        Ok(self.is_enabled(entry)?.unwrap_or(self.run.is_validating()))
    }

    /// Whether a condition holds. It is `None` only while guessing.
    pub fn decide(&self, holds: &Data, at: Span) -> Result<Option<bool>, Diagnostics> {
        let holds = self.run.decide(holds, at).inspect_err(|error| {
            self.is_undecided.update(|was| was || error.is(codes::VALUE_NOT_KNOWN_IN_TIME));
        })?;
        Ok((!holds.is_later()).then(|| holds.is_truthy()))
    }

    pub fn condition(&self, name: &str, at: Span) -> Result<Data, Diagnostics> {
        if let Some(known) = self.conditions.borrow().get(name) {
            return Ok(known.clone());
        }
        let Some((name, entry)) = self.template.conditions.get_key_value(name) else {
            let hint = choices(name, self.template.conditions.keys().map(Text::as_str));
            let detail = format!("There is no condition {name:?}.{hint}");
            return refuse(codes::UNKNOWN_CONDITION, detail, at);
        };
        let holds = self
            .waiting_for("condition", name, at, || Evaluator::new(self).condition(&entry.value))?;
        self.conditions.borrow_mut().insert(name.clone(), holds.clone());
        Ok(holds)
    }

    pub fn resource(&self, name: &str, at: Span) -> Result<Rc<Resource>, Diagnostics> {
        if let Some(known) = self.resources.borrow().get(name) {
            return known.clone();
        }
        if let Some(error) = self.absence(name, at)? {
            return Err(error.into());
        }
        let (name, entry) = self.declared(name, at)?;
        let lowered = self.waiting_for("resource", name, at, || {
            self.run.resource(&self.parent, Declaration::read(self, name, entry)?)
        });
        self.resources.borrow_mut().insert(name.clone(), lowered.clone());
        lowered
    }

    /// Says why there is no resource of this name, if there is none.
    pub fn absence(&self, name: &str, at: Span) -> Result<Option<Diagnostic>, Diagnostics> {
        let (name, entry) = match self.declared(name, at) {
            Ok(declared) => declared,
            Err(error) => return Ok(Some(error)),
        };
        Ok((self.is_enabled(entry)? == Some(false)).then(|| {
            let detail = format!(
                "The condition of {name:?} is false, so it does not exist. Put this inside an `if`."
            );
            invalid(codes::DISABLED_RESOURCE, detail, at)
        }))
    }

    pub fn declared(&self, name: &str, at: Span) -> Result<(&'a Text, &'a Entry), Diagnostic> {
        let all = &self.template.resources;
        all.get_key_value(name).ok_or_else(|| {
            let is_called = |entry: &Entry| {
                self.template.part(entry, "properties").and_then(|it| it.get("name")?.text())
                    == Some(name)
            };
            let hint = match all.iter().find(|(_, entry)| is_called(entry)) {
                Some((key, _)) => {
                    format!(" That is the name property of {key:?}. Write its key, {key}.")
                }
                None if self.parameters.contains_key(name) => {
                    " That is a parameter: use get_param.".into()
                }
                None => choices(name, all.keys().map(Text::as_str)),
            };
            let detail = format!("This template has no resource {name:?}.{hint}");
            invalid(codes::UNKNOWN_RESOURCE, detail, at)
        })
    }

    fn waiting_for<T>(
        &self,
        noun: &'static str,
        name: &Text,
        at: Span,
        work: impl FnOnce() -> Result<T, Diagnostics>,
    ) -> Result<T, Diagnostics> {
        let item = (noun, name.clone());
        if let Some(start) = self.waiting.borrow().iter().position(|it| *it == item) {
            let waiting = self.waiting.borrow();
            let names = waiting[start..].iter().chain([&item]).map(|(_, name)| name).join(", ");
            let detail = format!("Each {noun} here waits for the next: {names}. Remove one link.");
            return refuse(codes::CYCLE, detail, at);
        }
        let depth = self.run.depth.get();
        if depth >= MAX_CHAIN {
            let detail = format!(
                "More than {MAX_CHAIN} {noun}s each wait for a later one. Put them in order."
            );
            return refuse(codes::CHAIN_TOO_LONG, detail, at);
        }
        self.run.depth.set(depth + 1);
        self.waiting.borrow_mut().push(item);
        let result = work();
        self.waiting.borrow_mut().pop();
        self.run.depth.set(depth);
        result
    }
}

impl Siblings for IndexMap<Text, Block> {
    fn named_by(&self, id: &Data) -> Option<Sibling<'_>> {
        let (name, _) = id.reads().pop().filter(|_| id.is_id())?;
        self.get(&name).map(|block| Sibling { kind: block.kind, properties: &block.properties })
    }
}

fn add_implied_needs(blocks: &mut IndexMap<Text, Block>, contents: &Contents) {
    let names = || contents.members.values().map(|member| &member.block);
    for own in names() {
        let Some(follows) = blocks[own].kind.follows else { continue };
        for other in names().filter(|other| *other != own) {
            let sibling =
                Sibling { kind: blocks[other].kind, properties: &blocks[other].properties };
            if follows(&blocks[own].properties, sibling, blocks) && !waits_for(blocks, other, own) {
                blocks[own].needs.insert(other.clone());
            }
        }
    }
}

fn waits_for(blocks: &IndexMap<Text, Block>, waiter: &Text, awaited: &Text) -> bool {
    let needs = |name: &Text| blocks.get(name).into_iter().flat_map(|it| &it.needs);
    super::graph::reach(needs(waiter), needs).contains(awaited)
}
