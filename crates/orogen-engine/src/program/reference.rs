//! What a name in an expression stands for.

use orogen_addr::{InstanceKey, Mode, Resource};
use orogen_lang::Traversal;
use orogen_syntax::{Diagnostic, Key, Selector, did_you_mean};
use orogen_value::{Number, PathStep, Value};

use super::unit::{Slot, Unit};
use crate::codes;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Subject {
    Item(Slot),
    CountIndex,
    EachKey,
    EachValue,
    SelfObject,
    PathModule,
    PathRoot,
    PathCwd,
    Workspace,
    Applying,
    /// The earlier runs of a test.
    Runs,
}

/// The step of `traversal` at `index`, if it is written `.name`.
pub(crate) fn name_at(traversal: &Traversal, index: usize) -> Option<&str> {
    traversal.attr(index).map(|name| name.as_str())
}

/// The step of `traversal` at `index`, if it is a literal that can be an instance's key.
pub(crate) fn key_at(traversal: &Traversal, index: usize) -> Option<InstanceKey> {
    match &traversal.steps.get(index)?.key {
        Key::String(name) => Some(InstanceKey::Name(name.clone())),
        Key::Number(digits) => digits.parse().ok().map(InstanceKey::Index),
        _ => None,
    }
}

pub(crate) fn steps_from(traversal: &Traversal, start: usize) -> Vec<PathStep> {
    let step = |selector: &Selector| match &selector.key {
        Key::Attr(name) => PathStep::Attr(name.clone()),
        Key::String(text) => PathStep::Key(Value::string(text.clone())),
        Key::Number(digits) => {
            PathStep::Key(Number::parse(digits).map_or(Value::DYNAMIC, Value::from))
        }
        Key::Bool(key) => PathStep::Key(Value::bool(*key)),
        Key::Null => PathStep::Key(Value::NULL),
    };
    traversal.steps.iter().skip(start).map(step).collect()
}

pub(crate) fn instance_key(value: &Value) -> Option<InstanceKey> {
    match value.as_string() {
        Some(name) => Some(InstanceKey::Name(name.clone())),
        None => value.as_number()?.to_u64().map(InstanceKey::Index),
    }
}

impl Unit<'_> {
    /// Also gives the number of steps that went into naming the subject.
    pub fn resolve(&self, traversal: &Traversal) -> Result<(Subject, usize), Diagnostic> {
        self.find(traversal).map_err(|error| error.at(traversal.span()))
    }

    fn find(&self, traversal: &Traversal) -> Result<(Subject, usize), Diagnostic> {
        use Subject::*;
        let root = traversal.root.as_str();
        if root == "self" {
            return Ok((SelfObject, 0));
        }
        if root == "run" && self.sees_runs {
            return Ok((Runs, 0));
        }
        let Some(name) = name_at(traversal, 0) else {
            return Err(incomplete(root));
        };
        let declared = |kind: &str, slots: &rustc_hash::FxHashMap<&str, Slot>| {
            let slot = slots.get(name).ok_or_else(|| undeclared(kind, name, slots.keys()))?;
            Ok((Item(*slot), 1))
        };
        let fixed = |choices: &[(&str, Subject)]| match choices.iter().find(|(n, _)| *n == name) {
            Some(&(_, subject)) => Ok((subject, 1)),
            None => Err(no_such_member(root, name, choices)),
        };
        match root {
            "var" => declared("input variable", &self.names.variables),
            "local" => declared("local value", &self.names.locals),
            "module" => declared("module call", &self.names.calls),
            "count" => fixed(&[("index", CountIndex)]),
            "each" => fixed(&[("key", EachKey), ("value", EachValue)]),
            "path" => fixed(&[("module", PathModule), ("root", PathRoot), ("cwd", PathCwd)]),
            "terraform" | "tofu" => fixed(&[("workspace", Workspace), ("applying", Applying)]),
            "data" | "ephemeral" | "resource" => {
                let mode = match root {
                    "data" => Mode::Data,
                    "ephemeral" => Mode::Ephemeral,
                    _ => Mode::Managed,
                };
                let block_name = name_at(traversal, 1).ok_or_else(|| incomplete(root))?;
                Ok((Item(self.declared_resource(mode, name, block_name)?), 2))
            }
            _ => Ok((Item(self.declared_resource(Mode::Managed, root, name)?), 1)),
        }
    }

    pub fn declared_resource(
        &self,
        mode: Mode,
        type_name: &str,
        name: &str,
    ) -> Result<Slot, Diagnostic> {
        self.find_resource(mode, type_name, name).ok_or_else(|| {
            let wanted = Resource { mode, type_name: type_name.into(), name: name.into() };
            let declared = self.module.resources.keys();
            let namesake = declared.clone().find(|r| r.type_name == type_name && r.name == name);
            let hint = match namesake {
                Some(other) => format!(" Did you mean \"{other}\"?"),
                None => did_you_mean(&wanted.to_string(), declared.map(Resource::to_string)),
            };
            Diagnostic::error(
                codes::UNDECLARED_REFERENCE,
                format!("This module declares no resource \"{wanted}\".{hint}"),
            )
        })
    }
}

fn undeclared<'n>(kind: &str, name: &str, known: impl Iterator<Item = &'n &'n str>) -> Diagnostic {
    let mut known: Vec<_> = known.collect();
    known.sort();
    Diagnostic::error(
        codes::UNDECLARED_REFERENCE.titled(format!("Reference to undeclared {kind}")),
        format!("This module declares no {kind} named \"{name}\".{}", did_you_mean(name, known)),
    )
}

fn incomplete(root: &str) -> Diagnostic {
    let detail = match root {
        "data" | "ephemeral" | "resource" => format!("Write {root}.TYPE.NAME."),
        "var" | "local" | "module" | "count" | "each" | "path" | "terraform" | "tofu" => {
            format!("\"{root}\" has no value of its own. Write {root}.NAME.")
        }
        _ => format!(
            "\"{root}\" alone names nothing. A resource is written TYPE.NAME, a variable var.NAME, \
             a local value local.NAME, and text goes in double quotes."
        ),
    };
    Diagnostic::error(codes::INVALID_REFERENCE, detail)
}

fn no_such_member(root: &str, name: &str, members: &[(&str, Subject)]) -> Diagnostic {
    let members: Vec<_> = members.iter().map(|(member, _)| format!("{root}.{member}")).collect();
    Diagnostic::error(
        codes::INVALID_REFERENCE.titled(format!("Invalid \"{root}\" attribute")),
        format!("There is no {root}.{name}, only {}.", members.join(", ")),
    )
}
