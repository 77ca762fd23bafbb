//! Decides what gets no fingerprint. Even a short hash helps someone to guess a password, so nothing that may
//! be a secret gets one, unless the state holds it anyway.

use std::collections::BTreeMap;

use orogen_addr::{Mode, Name};
use orogen_config::{BuiltIn, Config, Module, ModuleCall, Referent, ResourceBlock, Variable};
use orogen_provider::Schemas;
use orogen_state::{Attributes, State};
use orogen_syntax::{Body, Content, Expr, ExprKind, Span};
use orogen_value::schema::Block;
use orogen_value::{Value, View};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::places::{Owner, Place, Role, is_copied_setting, takes_secret};

/// A variable, local value or output, with its module's folder.
type Named<'c> = (&'c str, Owner);

/// Where the named values of a configuration end up.
pub(crate) struct Secrecy<'c> {
    root: &'c Module,
    /// What objects and outputs are made from.
    stored: Reach<'c>,
    /// What credentials, provisioners, write-only arguments and sensitive variables are made from.
    secret: Reach<'c>,
}

/// Some expressions, and the named values that they use, however indirectly.
#[derive(Default)]
struct Reach<'c> {
    expressions: FxHashSet<Span>,
    named: FxHashSet<Named<'c>>,
    pending: Vec<(&'c Module, Owner)>,
}

/// Which modules call which, and what each block repeats over.
#[derive(Default)]
struct Calls<'c> {
    callee: FxHashMap<(&'c str, &'c Name), &'c Module>,
    callers: FxHashMap<&'c str, Vec<(&'c Module, &'c ModuleCall)>>,
    /// The `for_each` of each block that has one, by the block's header.
    for_each: BTreeMap<Span, &'c Expr>,
}

impl<'c> Calls<'c> {
    fn of(root: &'c Config) -> Self {
        let (mut calls, mut seen) = (Self::default(), FxHashSet::default());
        for config in root.walk().filter(|it| seen.insert(&it.module.dir)) {
            let module = &config.module;
            let blocks = module.served_blocks().map(|it| (it.span, it.repetition.expression()));
            let called = module.calls.values().map(|it| (it.span, it.repetition.expression()));
            let providers = module.providers.values().map(|it| (it.span, it.for_each.as_ref()));
            let all = blocks.chain(called).chain(providers);
            calls.for_each.extend(all.filter_map(|(span, it)| Some((span, it?.syntax()))));
            for (name, child) in &config.children {
                let (caller, callee) = (&*config.module, &*child.module);
                calls.callee.insert((&caller.dir, name), callee);
                if let Some(call) = caller.calls.get(name) {
                    calls.callers.entry(&callee.dir).or_default().push((caller, call));
                }
            }
        }
        calls
    }

    /// What `each` stands for at `span`: a block's header is the last one before what it holds.
    fn for_each_around(&self, span: Span) -> Option<&'c Expr> {
        self.for_each.range(..span).next_back().map(|(_, whole)| *whole)
    }
}

impl<'c> Secrecy<'c> {
    pub fn of(
        config: &'c Config,
        modules: impl Iterator<Item = &'c Module>,
        schemas: &Schemas,
    ) -> Self {
        let calls = Calls::of(config);
        let mut secrecy =
            Self { root: &config.module, stored: Reach::default(), secret: Reach::default() };
        modules.for_each(|module| secrecy.module(module, schemas, &calls));
        for name in config.module.outputs.keys() {
            secrecy.stored.name(&config.module, Owner::Output(name.clone()));
        }
        secrecy.stored.spread(&calls);
        secrecy.secret.spread(&calls);
        secrecy
    }

    /// Whether a place, and all inside it, must go without a fingerprint.
    pub fn withholds(&self, module: &'c Module, place: &Place) -> bool {
        place.span.file.is_secret()
            || match &place.role {
                Role::Owner(owner) => self.secret.named.contains(&(&module.dir, owner.clone())),
                Role::Value => self.secret.expressions.contains(&place.span),
                Role::Names | Role::Length => false,
            }
    }

    /// Whether a root variable may have a fingerprint.
    pub fn allows(&self, variable: &Variable, value: &Value, state: &State) -> bool {
        let named = (self.root.dir.as_str(), Owner::Variable(variable.name.clone()));
        !variable.sensitive
            && !value.contains_marks()
            && value.is_wholly_known()
            && self.stored.named.contains(&named)
            && (!self.secret.named.contains(&named) || is_in_state(value, state))
    }

    fn module(&mut self, module: &'c Module, schemas: &Schemas, calls: &Calls<'c>) {
        for (name, _) in module.variables.iter().filter(|(_, it)| it.sensitive || it.ephemeral) {
            self.secret.name(module, Owner::Variable(name.clone()));
        }
        let arguments =
            module.calls.values().flat_map(|it| it.arguments.values().map(|it| &it.value));
        let locals = module.locals.values().map(|it| &it.value);
        for value in arguments.chain(locals).chain(module.outputs.values().map(|it| &it.value)) {
            self.secret_calls(module, value.syntax(), calls);
        }
        let blocks = module.resources.values().map(|it| &it.repetition);
        for repetition in blocks.chain(module.calls.values().map(|it| &it.repetition)) {
            repetition.expression().inspect(|it| self.stored.expr(module, it.syntax(), calls));
        }
        module.served_blocks().for_each(|block| self.block(module, block, schemas, calls));
        for provider in module.providers.values() {
            let Content { attributes, blocks } = provider.body.items();
            for it in &attributes {
                self.reach(!is_copied_setting(&it.name)).expr(module, &it.expr, calls);
            }
            for it in &blocks {
                self.reach(!is_copied_setting(it.produced_kind())).body(module, &it.body, calls);
            }
        }
        let encryption = module.encryption.iter().flat_map(|it| &it.bodies);
        for body in encryption.chain(module.backend.iter().map(|it| &it.body)) {
            self.secret.body(module, body, calls);
        }
    }

    fn reach(&mut self, is_secret: bool) -> &mut Reach<'c> {
        if is_secret { &mut self.secret } else { &mut self.stored }
    }

    fn block(
        &mut self,
        module: &'c Module,
        block: &ResourceBlock,
        schemas: &Schemas,
        calls: &Calls<'c>,
    ) {
        let provisioners =
            block.provisioners.iter().flat_map(|it| it.connection.iter().chain([&it.body]));
        for body in provisioners.chain(&block.connection) {
            self.secret.body(module, body, calls);
        }
        let provider = schemas.get(&module.provider_for(&block.local_provider().name));
        let is_stored = matches!(block.addr.mode, Mode::Managed | Mode::Data);
        match provider.and_then(|it| it.resource(block.addr.mode, &block.addr.type_name)) {
            Some(schema) if is_stored => self.body(module, &block.body, Some(&schema.block), calls),
            _ => self.secret.body(module, &block.body, calls),
        }
    }

    fn body(&mut self, module: &'c Module, body: &Body, schema: Option<&Block>, calls: &Calls<'c>) {
        let Content { attributes, blocks } = body.items();
        let inner = |name: &str| Some(&*schema?.blocks().get(name)?.block);
        for it in &attributes {
            let attribute = schema.and_then(|schema| schema.attributes().get(it.name.as_str()));
            // JSON writes nested blocks as arguments.
            let is_write_only = match (attribute, inner(&it.name)) {
                (Some(it), _) => {
                    it.write_only || it.nested.as_ref().is_some_and(|it| it.block.has_write_only())
                }
                (None, Some(block)) => block.has_write_only(),
                (None, None) => schema.is_some_and(Block::has_write_only),
            };
            self.reach(is_write_only).expr(module, &it.expr, calls);
            self.secret_calls(module, &it.expr, calls);
        }
        for it in &blocks {
            // The `content` of a dynamic block has the schema of that block.
            self.body(module, &it.body, inner(it.produced_kind()).or(schema), calls);
        }
    }

    fn secret_calls(&mut self, module: &'c Module, expr: &Expr, calls: &Calls<'c>) {
        match &expr.kind {
            ExprKind::Call(call) if takes_secret(&call.name) => {
                self.secret.expr(module, expr, calls)
            }
            _ => expr.for_each_child(&mut |child| self.secret_calls(module, child, calls)),
        }
    }
}

impl<'c> Reach<'c> {
    fn name(&mut self, module: &'c Module, owner: Owner) {
        if self.named.insert((&module.dir, owner.clone())) {
            self.pending.push((module, owner));
        }
    }

    fn body(&mut self, module: &'c Module, body: &Body, calls: &Calls<'c>) {
        let Content { attributes, blocks } = body.items();
        attributes.iter().for_each(|it| self.expr(module, &it.expr, calls));
        blocks.iter().for_each(|it| self.body(module, &it.body, calls));
    }

    /// It goes no further than a resource, whose attributes are in the state.
    fn expr(&mut self, module: &'c Module, expr: &Expr, calls: &Calls<'c>) {
        if !self.expressions.insert(expr.span) {
            return;
        }
        let mut uses_each = false;
        for reference in expr.references() {
            match Referent::of(&reference) {
                Some(Referent::Variable(name)) => self.name(module, Owner::Variable(name.clone())),
                Some(Referent::Local(name)) => self.name(module, Owner::Local(name.clone())),
                Some(Referent::ModuleCall(name)) => {
                    let Some(&callee) = calls.callee.get(&(module.dir.as_str(), name)) else {
                        continue;
                    };
                    match reference
                        .attr(1)
                        .or(reference.attr(2))
                        .filter(|it| callee.outputs.contains_key(*it))
                    {
                        Some(output) => self.name(callee, Owner::Output(output.clone())),
                        None => callee
                            .outputs
                            .keys()
                            .for_each(|it| self.name(callee, Owner::Output(it.clone()))),
                    }
                }
                Some(Referent::BuiltIn(BuiltIn::EachValue)) => uses_each = true,
                _ => {}
            }
        }
        if uses_each {
            calls.for_each_around(expr.span).inspect(|whole| self.expr(module, whole, calls));
        }
    }

    fn spread(&mut self, calls: &Calls<'c>) {
        while let Some((module, owner)) = self.pending.pop() {
            match &owner {
                Owner::Local(name) => {
                    module
                        .locals
                        .get(name)
                        .inspect(|it| self.expr(module, it.value.syntax(), calls));
                }
                Owner::Output(name) => {
                    module
                        .outputs
                        .get(name)
                        .inspect(|it| self.expr(module, it.value.syntax(), calls));
                }
                Owner::Variable(name) => {
                    for (caller, call) in
                        calls.callers.get(module.dir.as_str()).into_iter().flatten()
                    {
                        call.arguments
                            .get(name)
                            .inspect(|it| self.expr(caller, it.value.syntax(), calls));
                    }
                }
                Owner::Resource(_) | Owner::Call(_) | Owner::Provider(_) => {}
            }
        }
    }
}

/// Whether a value is a switch, or a string that stands in some object as it is.
fn is_in_state(value: &Value, state: &State) -> bool {
    let View::String(text) = value.view() else {
        return value.is_null() || value.as_bool().is_some();
    };
    let mut objects = state.instances().filter_map(|(_, _, instance)| instance.current.as_ref());
    objects
        .any(|it| matches!(&it.attributes, Attributes::Json(json) if json.contains(text.as_str())))
}
