//! Where an expression stands: its module instance, and the names that `for`, `each` and the like bind there.

use std::rc::Rc;

use orogen_addr::{ModuleInstance, ModuleStep, Resource, ResourceAddr};
use orogen_config::{Config, ModuleCall};
use orogen_syntax::{Expr, For};
use orogen_value::{Str, Value, View};

use crate::difference::Pick;

/// The module instance that an expression stands in, and the names that are bound there.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    root: &'a Config,
    pub config: &'a Config,
    pub module: ModuleInstance,
    innermost: Option<Rc<Binding<'a>>>,
}

/// A name that `count`, `for_each`, `dynamic` or `for` binds.
pub(super) struct Binding<'a> {
    name: Str,
    pub role: Role,
    pub element: Element<'a>,
    outer: Option<Rc<Binding<'a>>>,
}

/// What a bound name stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Count,
    Each,
    /// The iterator of a `dynamic` block.
    Iterator,
    Key,
    Value,
}

/// One element of what is being repeated over.
#[derive(Clone)]
pub(super) struct Element<'a> {
    pub collection: Expr,
    pub scope: Scope<'a>,
    pub pick: Pick,
    pub key: Value,
    pub value: Value,
}

impl<'a> Scope<'a> {
    pub fn new(root: &'a Config, module: &ModuleInstance) -> Option<Self> {
        let config = root.descendant(&module.path())?;
        Some(Self { root, config, module: module.clone(), innermost: None })
    }

    /// The same module, with nothing bound.
    pub fn bare(&self) -> Self {
        Self { innermost: None, ..self.clone() }
    }

    pub fn child(&self, step: ModuleStep) -> Option<Self> {
        Self::new(self.root, &self.module.child(step.name, step.key))
    }

    pub fn caller(&self) -> Option<(Self, &'a ModuleCall, &ModuleStep)> {
        let (step, outer) = self.module.steps().split_last()?;
        let caller = Self::new(self.root, &outer.iter().cloned().collect())?;
        let call = caller.config.module.calls.get(&step.name)?;
        Some((caller, call, step))
    }

    pub fn resource(&self, resource: &Resource) -> ResourceAddr {
        ResourceAddr { module: self.module.clone(), resource: resource.clone() }
    }

    /// `name`, with its module unless that is the root.
    pub fn qualify(&self, name: String) -> String {
        if self.module.is_root() { name } else { format!("{name} of {}", self.module.path()) }
    }

    pub fn binding(&self, name: &str) -> Option<&Binding<'a>> {
        std::iter::successors(self.innermost.as_deref(), |binding| binding.outer.as_deref())
            .find(|binding| binding.name == name)
    }

    pub fn bind(&self, name: impl Into<Str>, role: Role, element: Element<'a>) -> Self {
        let binding = Binding { name: name.into(), role, element, outer: self.innermost.clone() };
        Self { innermost: Some(Rc::new(binding)), ..self.clone() }
    }

    pub fn bind_for(&self, each: &For, element: Element<'a>) -> Self {
        let outer = match &each.key_var {
            Some(name) => self.bind(name.clone(), Role::Key, element.clone()),
            None => self.clone(),
        };
        outer.bind(each.value_var.clone(), Role::Value, element)
    }

    /// Stands for every element of `collection` at once.
    pub fn any_element(&self, collection: &Expr) -> Element<'a> {
        Element {
            collection: collection.clone(),
            scope: self.clone(),
            pick: Pick::Any,
            key: Value::DYNAMIC,
            value: Value::DYNAMIC,
        }
    }

    /// The element at `position` in `whole`, which is the value of `collection`.
    pub fn element(&self, collection: &Expr, whole: &Value, position: usize) -> Element<'a> {
        let Some(value) = whole.children().get(position) else {
            return self.any_element(collection);
        };
        let value = value.clone().with_marks(whole.marks());
        let key = match whole.view() {
            View::Set(_) => value.clone(),
            View::Map(entries) | View::Object(entries) => entries.keys()[position].clone().into(),
            _ => Value::number(position),
        };
        let key = key.with_marks(whole.marks());
        let pick =
            if matches!(whole.view(), View::Set(_)) { Pick::Any } else { Pick::of_key(&key) };
        Element { pick, key, value, ..self.any_element(collection) }
    }
}

impl Binding<'_> {
    pub fn value(&self) -> Value {
        let Element { key, value, .. } = &self.element;
        match self.role {
            Role::Count => Value::object([("index", key.clone())]),
            Role::Each | Role::Iterator => {
                Value::object([("key", key.clone()), ("value", value.clone())])
            }
            Role::Key => key.clone(),
            Role::Value => value.clone(),
        }
    }
}
