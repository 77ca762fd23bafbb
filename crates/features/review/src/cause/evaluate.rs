//! The value of an expression under the plan, as far as the plan alone can tell.
//!
//! These values only steer the search for causes: which branch, which index. They are never shown, since
//! without schemas some of their secrets go unmarked.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::io;
use std::mem::{Discriminant, discriminant};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use orogen_addr::{InstanceAddr, InstanceKey, ModuleInstance, ModuleStep, Resource};
use orogen_config::{ModuleCall, Reference, Referent, Repetition, ResourceBlock, Variable};
use orogen_lang::{Context, Expression, FileKind, Host, Phase};
use orogen_state::Attributes;
use orogen_state::plan::Action;
use orogen_syntax::{Diagnostics, Expr, ExprKind, Span, Traversal};
use orogen_value::{Marks, Type, Value, View, json};
use rustc_hash::FxHashMap;

use super::scope::{Element, Role, Scope};
use crate::difference::Pick;
use crate::index::Index;

/// How many expressions deep a value or a cause is followed.
const MAX_DEPTH: usize = 1000;

pub(super) type ExprKey = (Span, Discriminant<ExprKind>);

pub(super) fn key_of(expr: &Expr) -> ExprKey {
    (expr.span, discriminant(&expr.kind))
}

/// Evaluates expressions from the plan alone, and remembers the results.
pub(super) struct Evaluator<'a> {
    pub index: &'a Index<'a>,
    compiled: RefCell<FxHashMap<ExprKey, Expression>>,
    known: RefCell<FxHashMap<(ModuleInstance, Subject), Option<Value>>>,
    depth: Cell<usize>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Expression(ExprKey),
    /// A variable, resource or module call, by where it is declared.
    Block(Span),
}

impl<'a> Evaluator<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        Self { index, compiled: RefCell::default(), known: RefCell::default(), depth: Cell::new(0) }
    }

    /// Runs `work`, unless too much is under way already.
    pub fn deeper<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let depth = self.depth.replace(self.depth.get() + 1);
        let outcome = (depth < MAX_DEPTH).then(work);
        self.depth.set(depth);
        outcome
    }

    fn compile(&self, expr: &Expr) -> Expression {
        let mut compiled = self.compiled.borrow_mut();
        compiled.entry(key_of(expr)).or_insert_with(|| Expression::compile(expr)).clone()
    }

    /// Whether `expr` means the same anywhere in its module instance.
    pub fn is_invariant(&self, expr: &Expr, scope: &Scope<'a>) -> bool {
        self.compile(expr).references().iter().all(|found| scope.binding(&found.root).is_none())
    }

    pub fn value(&self, expr: &Expr, scope: &Scope<'a>) -> Value {
        self.attempt(expr, scope).unwrap_or(Value::DYNAMIC)
    }

    pub fn attempt(&self, expr: &Expr, scope: &Scope<'a>) -> Option<Value> {
        let evaluate = || {
            let names = Names { evaluator: self, scope };
            let context = Context::new(&names, &NoFiles, self.index.sources);
            self.deeper(|| self.compile(expr).evaluate(&context).ok())?
        };
        match self.is_invariant(expr, scope) {
            true => self.once(scope, Subject::Expression(key_of(expr)), evaluate),
            false => evaluate(),
        }
    }

    /// What is asked for while it is being worked out has no value: modules may feed each other.
    fn once(
        &self,
        scope: &Scope<'a>,
        subject: Subject,
        work: impl FnOnce() -> Option<Value>,
    ) -> Option<Value> {
        let key = (scope.module.clone(), subject);
        if let Some(known) = self.known.borrow().get(&key) {
            return known.clone();
        }
        self.known.borrow_mut().insert(key.clone(), None);
        let value = work();
        self.known.borrow_mut().insert(key, value.clone());
        value
    }

    /// The scope inside a resource's block.
    pub fn scope_of(&self, addr: &InstanceAddr) -> Option<(Scope<'a>, &'a ResourceBlock)> {
        let (scope, block) =
            (Scope::new(self.index.config, &addr.module)?, self.index.block(addr)?);
        Some((self.instance(&scope, &block.repetition, &addr.key), block))
    }

    /// `scope`, with `count` or `each` bound for the instance `key`.
    pub fn instance(
        &self,
        scope: &Scope<'a>,
        repetition: &Repetition,
        key: &InstanceKey,
    ) -> Scope<'a> {
        match (repetition, key) {
            (Repetition::Count(count), InstanceKey::Index(index)) => {
                let key = Value::number(*index as usize);
                scope.bind(
                    "count",
                    Role::Count,
                    Element { key, ..scope.any_element(count.syntax()) },
                )
            }
            (Repetition::ForEach(each), InstanceKey::Name(name)) => {
                let (whole, key) = (self.value(each.syntax(), scope), Value::from(name.clone()));
                let (pick, value) = match whole.view() {
                    View::Set(_) => (Pick::Shape, key.clone()),
                    _ => (Pick::of_key(&key), whole.get(name).cloned().unwrap_or(Value::DYNAMIC)),
                };
                let element = Element { pick, key, value, ..scope.any_element(each.syntax()) };
                scope.bind("each", Role::Each, element)
            }
            _ => scope.clone(),
        }
    }

    /// `scope`, with `count` or `each` standing for all instances at once.
    pub fn any_instance(&self, scope: &Scope<'a>, repetition: &Repetition) -> Scope<'a> {
        match repetition {
            Repetition::Count(it) => {
                scope.bind("count", Role::Count, scope.any_element(it.syntax()))
            }
            Repetition::ForEach(it) => {
                scope.bind("each", Role::Each, scope.any_element(it.syntax()))
            }
            Repetition::Single | Repetition::Enabled(_) => scope.clone(),
        }
    }

    /// The expression that the caller gives for a variable, and the scope that it stands in.
    pub fn argument(
        &self,
        variable: &Variable,
        scope: &Scope<'a>,
    ) -> Option<(&'a Expr, Scope<'a>)> {
        let (caller, call, step) = scope.caller()?;
        let argument = call.arguments.get(&variable.name)?;
        Some((argument.value.syntax(), self.instance(&caller, &call.repetition, &step.key)))
    }

    pub fn variable(&self, variable: &Variable, scope: &Scope<'a>) -> Option<Value> {
        self.once(scope, Subject::Block(variable.span), || {
            let given = match scope.module.is_root() {
                true => self.index.plan.variables.get(&variable.name).cloned(),
                false => self.argument(variable, scope).map(|(expr, at)| self.value(expr, &at)),
            };
            let marks = if variable.sensitive { Marks::SENSITIVE } else { Marks::NONE };
            Some(variable.finalize(given, None).ok()?.with_marks(marks))
        })
    }

    pub fn instance_keys(&self, call: &ModuleCall, scope: &Scope<'a>) -> Option<Vec<InstanceKey>> {
        let value = |expression: &Expression| self.value(expression.syntax(), &scope.bare());
        Some(match &call.repetition {
            Repetition::Single => vec![InstanceKey::None],
            Repetition::Enabled(enabled) => {
                Vec::from_iter(value(enabled).as_bool()?.then_some(InstanceKey::None))
            }
            Repetition::Count(count) => {
                let count = value(count).convert(&Type::Number).ok()?.as_number()?.to_u64()?;
                (0..count.min(u64::from(u16::MAX))).map(InstanceKey::Index).collect()
            }
            Repetition::ForEach(each) => {
                let whole = Some(value(each)).filter(Value::is_known)?;
                let name = |(key, _): (Value, _)| Some(InstanceKey::Name(key.as_string()?.clone()));
                whole.keyed_children().map(name).collect::<Option<_>>()?
            }
        })
    }

    fn call(&self, call: &ModuleCall, scope: &Scope<'a>) -> Option<Value> {
        self.once(scope, Subject::Block(call.span), || {
            let instance = |key: InstanceKey| {
                let child =
                    scope.child(ModuleStep { name: call.name.clone(), key: key.clone() })?;
                let outputs = (child.config.module.outputs.iter()).map(|(name, output)| {
                    (name.clone(), self.value(output.value.syntax(), &child))
                });
                Some((key, Value::object(outputs)))
            };
            let keys = self.instance_keys(call, scope)?;
            Some(join(&call.repetition, keys.into_iter().filter_map(instance).collect()))
        })
    }

    fn resource(&self, resource: &Resource, scope: &Scope<'a>) -> Option<Value> {
        let block = scope.config.module.resources.get(resource)?;
        self.once(scope, Subject::Block(block.span), || {
            let (addr, index) = (scope.resource(resource), self.index);
            let mut instances = BTreeMap::new();
            for id in index.changes_of(&addr).filter(|&id| index.change(id).deposed.is_none()) {
                let change = index.change(id);
                let stays = !matches!(change.action, Action::Delete | Action::Forget);
                instances
                    .insert(change.addr.key.clone(), stays.then(|| index.values(id).1.clone()));
            }
            let awaited =
                index.plan.links.awaited.iter().filter(|(it, _)| it.resource_addr() == addr);
            instances.extend(awaited.map(|(it, value)| (it.key.clone(), Some(value.clone()))));
            let stored = index.plan.prior_state.resources.get(&addr);
            for (key, instance) in stored.into_iter().flat_map(|stored| &stored.instances) {
                instances.entry(key.clone()).or_insert_with(|| {
                    let object = instance.current.as_ref()?;
                    let Attributes::Json(text) = &object.attributes else { return None };
                    let value = stored_value(text)?;
                    Some(value.with_marked_paths(&object.secret_paths()))
                });
            }
            let left = instances.into_iter().filter_map(|(key, value)| Some((key, value?)));
            Some(join(&block.repetition, left.collect()))
        })
    }
}

/// Reads an object's attributes without its schema. One that can have any type is stored beside its type.
pub(super) fn stored_value(text: &str) -> Option<Value> {
    let unwrapped = |attribute: &Value| {
        let ty =
            json::encode_plain(attribute.get("type").filter(|_| attribute.children().len() == 2)?)
                .ok()?;
        json::decode_type(ty).ok().and(attribute.get("value").cloned())
    };
    let object = json::decode_plain(text).ok()?;
    let attributes = object.as_entries()?.iter();
    Some(Value::object(
        attributes.map(|(name, it)| (name.clone(), unwrapped(it).unwrap_or_else(|| it.clone()))),
    ))
}

fn join(repetition: &Repetition, instances: Vec<(InstanceKey, Value)>) -> Value {
    let mut instances = instances.into_iter();
    match repetition {
        Repetition::Single => instances.next().map_or(Value::DYNAMIC, |(_, value)| value),
        Repetition::Enabled(_) => instances.next().map_or(Value::NULL, |(_, value)| value),
        Repetition::Count(_) => Value::tuple(instances.map(|(_, value)| value)),
        Repetition::ForEach(_) => Value::object(instances.filter_map(|(key, value)| match key {
            InstanceKey::Name(name) => Some((name, value)),
            _ => None,
        })),
    }
}

struct Names<'e, 'a> {
    evaluator: &'e Evaluator<'a>,
    scope: &'e Scope<'a>,
}

impl Names<'_, '_> {
    fn find(&self, reference: &Traversal) -> Option<(Value, usize)> {
        let Self { evaluator, scope } = *self;
        if let Some(binding) = scope.binding(&reference.root) {
            return Some((binding.value(), 0));
        }
        let module = &scope.config.module;
        let Reference { referent, name_steps } = Reference::parse(reference).ok()?;
        let value = match referent {
            Referent::Variable(name) => evaluator.variable(module.variables.get(name)?, scope)?,
            Referent::Local(name) => {
                evaluator.attempt(module.locals.get(name)?.value.syntax(), &scope.bare())?
            }
            Referent::ModuleCall(name) => {
                match (module.calls.get(name)?, reference.attr(name_steps)) {
                    (ModuleCall { repetition: Repetition::Single, .. }, Some(output)) => {
                        let child = scope
                            .child(ModuleStep { name: name.clone(), key: InstanceKey::None })?;
                        let output = child.config.module.outputs.get(output)?;
                        return Some((
                            evaluator.attempt(output.value.syntax(), &child)?,
                            name_steps + 1,
                        ));
                    }
                    (call, _) => evaluator.call(call, scope)?,
                }
            }
            Referent::Resource(resource) => evaluator.resource(&resource, scope)?,
            Referent::BuiltIn(_) => return None,
        };
        Some((value, name_steps))
    }
}

impl orogen_lang::Scope for Names<'_, '_> {
    fn lookup(&self, reference: &Traversal) -> Result<(Value, usize), Diagnostics> {
        Ok(self.find(reference).unwrap_or((Value::DYNAMIC, 0)))
    }
}

/// A host without files: looking at someone's plan must not read the viewer's files.
struct NoFiles;

impl Host for NoFiles {
    fn phase(&self) -> Phase {
        Phase::Plan
    }

    fn plan_timestamp(&self) -> Option<SystemTime> {
        None
    }

    fn working_dir(&self) -> io::Result<PathBuf> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn home_dir(&self) -> Option<PathBuf> {
        None
    }

    fn open(&self, _: &Path) -> io::Result<Box<dyn io::Read>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn file_kind(&self, _: &Path) -> io::Result<FileKind> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn list(&self, _: &Path) -> io::Result<Vec<String>> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
