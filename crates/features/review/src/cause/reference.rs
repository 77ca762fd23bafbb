//! Follows a name back, through variables, local values and outputs, to resources and inputs.

use orogen_addr::{InstanceKey, Mode, ModuleStep};
use orogen_config::{
    BuiltIn, ModuleCall, Reference, Referent, Repetition, ResourceBlock, Variable,
};
use orogen_render::text::concealed;
use orogen_state::plan::{Action, Reason};
use orogen_syntax::{Expr, Span};
use orogen_value::{Path, Value};

use super::lead::{Leads, Origin};
use super::scope::{Binding, Role, Scope};
use super::trace::Tracer;
use crate::difference::{Difference, Pick, differences};
use crate::index::ChangeId;

impl<'a> Tracer<'a> {
    pub fn reference(
        &self,
        root: &str,
        span: Span,
        part: &[Pick],
        scope: &Scope<'a>,
        out: &mut Leads,
    ) {
        if let Some(binding) = scope.binding(root) {
            return self.bound(binding, part, out);
        }
        let name_at = |step: usize| match part.get(step)? {
            Pick::Name(name) => Some(name),
            _ => None,
        };
        let Some(Reference { referent, name_steps }) = Reference::from_names(root, name_at) else {
            return;
        };
        let (module, scope, rest) = (&scope.config.module, &scope.bare(), &part[name_steps..]);
        match referent {
            Referent::Variable(name) => {
                module.variables.get(name).inspect(|it| self.variable(it, rest, scope, out));
            }
            Referent::Local(name) => {
                if let Some(local) = module.locals.get(name) {
                    let name = scope.qualify(format!("local.{name}"));
                    self.named(name, local.value.syntax(), rest, scope, out);
                }
            }
            Referent::ModuleCall(name) => {
                module.calls.get(name).inspect(|call| self.module(call, rest, scope, out));
            }
            Referent::Resource(addr) => {
                module.resources.get(&addr).inspect(|block| self.resource(block, rest, scope, out));
            }
            Referent::BuiltIn(BuiltIn::PathCwd) => out.add_input("path.cwd".into(), span, None),
            Referent::BuiltIn(_) => {}
        }
    }

    fn bound(&self, binding: &Binding<'a>, part: &[Pick], out: &mut Leads) {
        let element = &binding.element;
        let (first, rest) = part.split_first().unwrap_or((&Pick::Any, &[]));
        let is_key = matches!(first, Pick::Name(name) if name == "key");
        let of_keys =
            |out: &mut Leads| self.expr(&element.collection, &[Pick::Shape], &element.scope, out);
        let part = match binding.role {
            Role::Count => return out.is_by_index = true,
            // An instance keeps its key for life, and in a set that is its value too.
            Role::Each if is_key || element.pick == Pick::Shape => return,
            Role::Iterator if is_key => return out.steered_by(of_keys),
            Role::Key => return out.steered_by(of_keys),
            Role::Each | Role::Iterator => element.pick.clone().then(rest),
            Role::Value => element.pick.clone().then(part),
        };
        self.expr(&element.collection, &part, &element.scope, out);
    }

    fn variable(&self, variable: &Variable, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        let (name, span) = (scope.qualify(format!("var.{}", variable.name)), variable.span);
        if let Some((expr, caller)) = self.evaluator.argument(variable, scope) {
            return self.named(name, expr, part, &caller, out);
        }
        let value = self.evaluator.variable(variable, scope);
        let Some((caller, call, _)) = scope.caller() else {
            let made_from =
                self.index.plan.links.variables.get(&variable.name).into_iter().flatten();
            let is_linked = made_from.filter(|output| self.upstream(output, span, out)).count() > 0;
            if !is_linked
                && !value.as_ref().is_some_and(|it| self.history.variable(variable, it, part, out))
            {
                out.add_input(name, span, value.and_then(|it| picked(it, part)));
            }
            return;
        };
        self.history.removed_argument(&caller, call.span, &variable.name, out);
        self.history.edits(scope, out, |edits, out| out.add_edits(edits.of_value(span)));
        if !self.history.knows(scope) {
            let (name, value) =
                (format!("the default of {name}"), value.and_then(|it| picked(it, part)));
            out.add(Origin::Input { name, span, value, is_default: true });
        }
    }

    /// A named constant without a fingerprint is an input itself: someone may have edited it.
    fn named(&self, name: String, expr: &Expr, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        let mut inner = Leads::default();
        self.expr(expr, part, scope, &mut inner);
        let span = inner.constant.take().unwrap_or(expr.span);
        if inner.is_empty() && inner.may_be_edited {
            out.is_by_index |= inner.is_by_index;
            out.add_input(name, span, picked(self.evaluator.value(expr, scope), part));
        } else {
            out.extend(&inner.via(&name, expr.span));
        }
    }

    pub fn repetition(&self, repetition: &Repetition, scope: &Scope<'a>, out: &mut Leads) {
        let part = matches!(repetition, Repetition::ForEach(_)).then_some(Pick::Shape);
        if let Some(expression) = repetition.expression() {
            self.expr(expression.syntax(), part.as_slice(), &scope.bare(), out);
        }
    }

    fn module(&self, call: &ModuleCall, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        let (key, part) = split_key(&call.repetition, part);
        let keys = match key.as_ref().map(Pick::instance_key) {
            None => vec![InstanceKey::None],
            Some(Some(key)) => {
                out.steered_by(|out| self.repetition(&call.repetition, scope, out));
                vec![key]
            }
            Some(None) => {
                self.repetition(&call.repetition, scope, out);
                let keys = self.evaluator.instance_keys(call, scope);
                keys.filter(|_| key != Some(Pick::Shape)).unwrap_or_default()
            }
        };
        let (wanted, rest) = part.split_first().unwrap_or((&Pick::Any, &[]));
        for child in keys
            .into_iter()
            .filter_map(|key| scope.child(ModuleStep { name: call.name.clone(), key }))
        {
            for (name, output) in &child.config.module.outputs {
                if *wanted == Pick::Any || matches!(wanted, Pick::Name(wanted) if wanted == name) {
                    let name = child.qualify(format!("output.{name}"));
                    self.named(name, output.value.syntax(), rest, &child, out);
                }
            }
        }
    }

    fn resource(&self, block: &ResourceBlock, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        let addr = scope.resource(&block.addr);
        let (key, part) = split_key(&block.repetition, part);
        let ids: Vec<_> = match key.as_ref().and_then(Pick::instance_key) {
            Some(key) => Vec::from_iter(self.index.find(&addr.instance(key))),
            None => self.index.changes_of(&addr).collect(),
        };
        // What was read while planning has taken the place of what was read before.
        let is_read = |&id: &ChangeId| {
            let change = self.index.change(id);
            change.action == Action::Read && change.reason != Some(Reason::ReadBecauseCheckNested)
        };
        let ids = match block.addr.mode {
            Mode::Managed => ids,
            Mode::Data => {
                self.data(block, key.as_ref(), part, scope, out);
                ids.into_iter().filter(is_read).collect()
            }
            _ => return out.add_input(addr.config().to_string(), block.span, None),
        };
        for id in ids.into_iter().filter(|&id| self.index.change(id).deposed.is_none()) {
            let comes_or_goes =
                matches!(self.index.change(id).action, Action::Create | Action::Delete);
            if key != Some(Pick::Shape) {
                self.instance(id, part, out);
            } else if comes_or_goes {
                out.add(Origin::Change { id, path: Path::new(), is_unknown: false });
            }
        }
    }

    /// Compares with what the last apply left, since that is what the users of the value were made from.
    pub fn instance(&self, id: ChangeId, part: &[Pick], out: &mut Leads) {
        let (before, after) = self.index.values(id);
        let stored = self.index.drift(&self.index.change(id).addr).map(|drift| concealed(drift).0);
        let found = differences(stored.as_ref().unwrap_or(before), after, part);
        for is_unknown in [true, false] {
            let Some(Difference { path, .. }) =
                found.iter().find(|it| it.is_unknown() == is_unknown)
            else {
                continue;
            };
            let is_planned =
                stored.is_none() || !differences(before, after, &Pick::of_path(path)).is_empty();
            out.add(match is_planned {
                true => Origin::Change { id, path: path.clone(), is_unknown },
                false => Origin::Drift { id, path: path.clone() },
            });
        }
    }
}

/// Parts `part` into the instances that it picks, if the block has keys, and what it picks in them.
fn split_key<'p>(repetition: &Repetition, part: &'p [Pick]) -> (Option<Pick>, &'p [Pick]) {
    match part {
        [] if repetition.is_keyed() => (Some(Pick::Any), part),
        [key, rest @ ..] if repetition.is_keyed() => (Some(key.clone()), rest),
        // A splat makes a list of a lone object.
        [Pick::Index(_), ..] | [Pick::Any, _, ..] => (None, &part[1..]),
        _ => (None, part),
    }
}

fn picked(value: Value, part: &[Pick]) -> Option<Value> {
    part.iter().try_fold(&value, |value, pick| pick.get(value)).cloned()
}
