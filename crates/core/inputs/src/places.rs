//! Divides a module into the places where it can be edited, each with a name that outlasts edits elsewhere.
//!
//! Each argument is a place, and so is each entry of an object and each element of a list that is written
//! in it. Only syntax counts, so comments, layout and the order of blocks do not.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU16;

use orogen_addr::{LocalProvider, Name, Resource};
use orogen_config::{Module, Repetition};
use orogen_syntax::{Block, Body, Content, Expr, ExprKind, Span, Step, StepKind};

use crate::hash::{Digest, Key, MARK};

/// The block or named value that a place lies in.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Owner {
    Variable(Name),
    Local(Name),
    Output(Name),
    Resource(Resource),
    Call(Name),
    Provider(LocalProvider),
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "var.{name}"),
            Self::Local(name) => write!(f, "local.{name}"),
            Self::Output(name) => write!(f, "output.{name}"),
            Self::Resource(resource) => resource.fmt(f),
            Self::Call(name) => write!(f, "module.{name}"),
            Self::Provider(local) => write!(f, "provider \"{local}\""),
        }
    }
}

/// Whether providers copy this setting of theirs into objects. Any other may be a credential.
pub fn is_copied_setting(name: &str) -> bool {
    matches!(name, "region" | "zone" | "project" | "location")
        || ["tags", "labels", "annotations"].iter().any(|end| name.ends_with(end))
}

/// Whether what is written in a call of this function is meant to be secret.
pub(crate) fn takes_secret(function: &str) -> bool {
    matches!(function.trim_start_matches("core::"), "sensitive" | "bcrypt" | "rsadecrypt")
}

/// What a place is.
#[derive(Clone, PartialEq)]
pub(crate) enum Role {
    Owner(Owner),
    /// An expression without the objects and lists in it, or a variable's default.
    Value,
    /// Which names an object, a body or a module call has.
    Names,
    /// How many elements a list has, or how many blocks of one kind there are.
    Length,
}

/// How a place is reached from the one around it.
#[derive(Clone)]
pub(crate) enum Label {
    Name(Name),
    Index(usize),
    None,
}

pub(crate) struct Place {
    pub key: Key,
    pub print: NonZeroU16,
    pub parent: Option<usize>,
    pub role: Role,
    pub label: Label,
    pub span: Span,
}

/// The places of a module. Each comes after the one around it.
#[derive(Default)]
pub(crate) struct Places {
    pub all: Vec<Place>,
}

impl Places {
    pub fn of(module: &Module) -> Self {
        let (mut places, key) = (Self::default(), Key::of_module(module));
        // The variables of the root module have fingerprints of their values instead.
        for (name, variable) in module.variables.iter().filter(|_| module.dir != ".") {
            let Some(default) = &variable.default else { continue };
            let owner = places.owner(key, Owner::Variable(name.clone()), variable.span);
            let at = places.add(owner, Role::Value, Label::None, "", variable.span);
            if !variable.sensitive && !variable.ephemeral {
                places.all[at].print = Digest::of(|it| it.value(default));
            }
        }
        for (name, local) in &module.locals {
            let owner = places.owner(key, Owner::Local(name.clone()), local.span);
            places.value(owner, Label::None, local.value.syntax());
        }
        for (name, output) in &module.outputs {
            let owner = places.owner(key, Owner::Output(name.clone()), output.span);
            places.value(owner, Label::None, output.value.syntax());
        }
        for (addr, block) in &module.resources {
            let owner = places.owner(key, Owner::Resource(addr.clone()), block.span);
            places.repetition(owner, &block.repetition);
            places.body(owner, Label::None, &block.body, |_| true);
        }
        for (name, call) in &module.calls {
            let owner = places.owner(key, Owner::Call(name.clone()), call.span);
            places.repetition(owner, &call.repetition);
            let names = places.names(owner, Label::None, "", call.span, call.arguments.keys());
            for (name, argument) in &call.arguments {
                places.value(names, Label::Name(name.clone()), argument.value.syntax());
            }
        }
        for (local, block) in &module.providers {
            let owner = places.owner(key, Owner::Provider(local.clone()), block.span);
            places.body(owner, Label::None, &block.body, is_copied_setting);
        }
        places
    }

    /// One fingerprint for all the places.
    pub fn print(&self) -> NonZeroU16 {
        Digest::of(|digest| {
            for place in &self.all {
                digest.number(place.key.0 as usize);
                digest.number(place.print.get().into());
            }
        })
    }

    fn owner(&mut self, module: Key, owner: Owner, span: Span) -> usize {
        let (key, role) = (module.child(&owner.to_string()), Role::Owner(owner));
        self.all.push(Place { key, print: MARK, parent: None, role, label: Label::None, span });
        self.all.len() - 1
    }

    /// `word` tells a place without a label from its siblings.
    fn add(&mut self, parent: usize, role: Role, label: Label, word: &str, span: Span) -> usize {
        let around = self.all[parent].key;
        let key = match &label {
            Label::Name(name) => around.child(name),
            Label::Index(index) => around.element(*index),
            Label::None => around.child(word),
        };
        self.all.push(Place { key, print: MARK, parent: Some(parent), role, label, span });
        self.all.len() - 1
    }

    fn names<'n>(
        &mut self,
        parent: usize,
        label: Label,
        word: &str,
        span: Span,
        names: impl Iterator<Item = &'n Name>,
    ) -> usize {
        let at = self.add(parent, Role::Names, label, word, span);
        self.all[at].print = print_of_names(names);
        at
    }

    fn length(
        &mut self,
        parent: usize,
        label: Label,
        word: &str,
        span: Span,
        length: usize,
    ) -> usize {
        let at = self.add(parent, Role::Length, label, word, span);
        self.all[at].print = Digest::of(|it| it.number(length));
        at
    }

    fn repetition(&mut self, owner: usize, repetition: &Repetition) {
        let (name, expression) = match repetition {
            Repetition::Single => return,
            Repetition::Count(it) => ("count", it),
            Repetition::ForEach(it) => ("for_each", it),
            Repetition::Enabled(it) => ("enabled", it),
        };
        self.value(owner, Label::Name(name.into()), expression.syntax());
    }

    fn body(&mut self, parent: usize, label: Label, body: &Body, is_wanted: fn(&str) -> bool) {
        let Content { mut attributes, blocks } = body.items();
        attributes.retain(|it| is_wanted(&it.name));
        attributes.sort_by(|a, b| a.name.text.cmp(&b.name.text));
        let mut kinds = BTreeMap::<&Name, Vec<&Block>>::new();
        for block in blocks.iter().filter(|it| is_wanted(it.produced_kind())) {
            kinds.entry(&block.produced_kind().text).or_default().push(block);
        }
        let names = attributes.iter().map(|it| &it.name.text).chain(kinds.keys().copied());
        let names = self.names(parent, label, "", body.span(), names);
        for attribute in &attributes {
            self.value(names, Label::Name(attribute.name.text.clone()), &attribute.expr);
        }
        for (kind, blocks) in kinds {
            let list =
                self.length(names, Label::Name(kind.clone()), "", blocks[0].header, blocks.len());
            for (index, block) in blocks.into_iter().enumerate() {
                self.body(list, Label::Index(index), &block.body, |_| true);
            }
        }
    }

    fn value(&mut self, parent: usize, label: Label, expr: &Expr) {
        let at = self.add(parent, Role::Value, label, "", expr.span);
        self.all[at].print = Digest::of(|digest| self.syntax(expr, at, &mut 0, digest));
    }

    /// Hashes an expression of the place `at`. The objects and lists in it, of which `count` have been met,
    /// become places of their own.
    fn syntax(&mut self, expr: &Expr, at: usize, count: &mut usize, digest: &mut Digest) {
        match &expr.kind {
            ExprKind::Tuple(items) => {
                *count += 1;
                let list = self.length(at, Label::None, &count.to_string(), expr.span, items.len());
                for (index, item) in items.iter().enumerate() {
                    self.value(list, Label::Index(index), item);
                }
                return digest.text("[]");
            }
            ExprKind::Object(items) => {
                *count += 1;
                let (word, mut entries) = (count.to_string(), BTreeMap::<Name, _>::new());
                for item in items.iter() {
                    match item.literal_key().filter(|key| !key.contains("${")) {
                        Some(key) => drop(entries.insert(key.into(), &item.value)),
                        None => [&item.key, &item.value]
                            .into_iter()
                            .for_each(|it| self.syntax(it, at, count, digest)),
                    }
                }
                let names = self.names(at, Label::None, &word, expr.span, entries.keys());
                entries.into_iter().for_each(|(key, it)| self.value(names, Label::Name(key), it));
                return digest.text("{}");
            }
            ExprKind::Call(call) if takes_secret(&call.name) => return digest.text(&call.name),
            _ => head(expr, digest),
        }
        expr.for_each_child(&mut |child| self.syntax(child, at, count, digest));
        digest.text("end");
    }
}

/// The fingerprint of a set of names, in any order.
pub(crate) fn print_of_names<'n>(names: impl Iterator<Item = &'n Name>) -> NonZeroU16 {
    let mut names = Vec::from_iter(names);
    names.sort();
    Digest::of(|digest| names.into_iter().for_each(|name| digest.text(name)))
}

/// Hashes what an expression says besides the expressions in it.
fn head(expr: &Expr, digest: &mut Digest) {
    let mut words = |words: &[&str]| words.iter().for_each(|word| digest.text(word));
    match &expr.kind {
        ExprKind::Null => words(&["null"]),
        ExprKind::Bool(it) => words(&[if *it { "true" } else { "false" }]),
        ExprKind::Number(text) => words(&["number", text]),
        ExprKind::String(text) => words(&["string", text]),
        ExprKind::Variable(name) => words(&["name", name]),
        ExprKind::Call(call) => {
            words(&["call", &call.name, if call.expand_last { "..." } else { "" }])
        }
        ExprKind::For(each) | ExprKind::TemplateFor(each) => words(&[
            if each.key.is_some() { "{for}" } else { "[for]" },
            each.key_var.as_deref().unwrap_or_default(),
            &each.value_var,
            if each.group { "..." } else { "" },
        ]),
        ExprKind::Template(_) => words(&["template"]),
        ExprKind::Conditional { .. } => words(&["?"]),
        ExprKind::Unary { op, .. } => {
            words(&[if *op == orogen_syntax::UnaryOp::Not { "!" } else { "-" }])
        }
        ExprKind::Binary { rest, .. } => rest.iter().for_each(|(op, _)| words(&[op.symbol()])),
        ExprKind::Traversal { steps, .. } => hash_steps(steps, digest),
        ExprKind::Interpolation(_)
        | ExprKind::JsonString(_)
        | ExprKind::Parens(_)
        | ExprKind::Tuple(_)
        | ExprKind::Object(_) => {}
    }
}

fn hash_steps(steps: &[Step], digest: &mut Digest) {
    digest.number(steps.len());
    for step in steps {
        match &step.kind {
            StepKind::Attr(name) => digest.text(name),
            StepKind::Index(_) => digest.text("[]"),
            StepKind::Splat(each) => hash_steps(each, digest),
        }
    }
}
