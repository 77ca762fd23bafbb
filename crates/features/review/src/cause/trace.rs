//! Follows one part of an expression's value back to the names that it is made from.

use std::cell::RefCell;
use std::rc::Rc;

use orogen_addr::{InstanceAddr, ModuleInstance};
use orogen_syntax::{Call, Expr, ExprKind, For, ObjectItem, Step, StepKind};
use orogen_value::{Type, Value, View};
use rustc_hash::FxHashMap;

use super::data::Reading;
use super::evaluate::{Evaluator, ExprKey, key_of};
use super::history::History;
use super::lead::{Leads, Origin};
use super::scope::Scope;
use crate::difference::Pick;
use crate::index::Index;

/// Follows expressions backwards, to what their values come from.
pub(super) struct Tracer<'a> {
    pub index: &'a Index<'a>,
    pub evaluator: Evaluator<'a>,
    pub history: History<'a>,
    pub readings: RefCell<FxHashMap<InstanceAddr, Rc<Reading>>>,
    traced: RefCell<FxHashMap<PartOfPlace, Rc<Leads>>>,
    positions: RefCell<FxHashMap<Place, Rc<Positions>>>,
}

type Place = (ModuleInstance, ExprKey);
type PartOfPlace = (Place, Vec<Pick>);
/// For each element that a `for` makes, the position of the one that it is made from.
type Positions = FxHashMap<Pick, usize>;

impl<'a> Tracer<'a> {
    pub fn new(index: &'a Index<'a>) -> Self {
        let evaluator = Evaluator::new(index);
        let history = History::new(index.plan.prior_state.fingerprints.as_ref());
        Self {
            index,
            evaluator,
            history,
            readings: RefCell::default(),
            traced: RefCell::default(),
            positions: RefCell::default(),
        }
    }

    /// Adds what `part` of the value of `expr` comes from.
    pub fn expr(&self, expr: &Expr, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        self.evaluator.deeper(|| {
            if !self.evaluator.is_invariant(expr, scope) {
                return self.by_kind(expr, part, scope, out);
            }
            // Shared by all instances, which keeps N that each refer to all of M from costing N times M.
            let key = ((scope.module.clone(), key_of(expr)), part.to_vec());
            let known = self.traced.borrow().get(&key).cloned();
            let leads = known.unwrap_or_else(|| {
                self.traced.borrow_mut().insert(key.clone(), Rc::default());
                let mut leads = Leads::default();
                self.by_kind(expr, part, scope, &mut leads);
                let leads = Rc::new(leads);
                self.traced.borrow_mut().insert(key, leads.clone());
                leads
            });
            out.extend(&leads);
        });
    }

    fn by_kind(&self, expr: &Expr, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        let (first, rest) = part.split_first().unwrap_or((&Pick::Any, &[]));
        self.edits(expr, first, scope, out);
        match &expr.kind {
            ExprKind::Null | ExprKind::Bool(_) | ExprKind::Number(_) | ExprKind::String(_) => {
                out.constant = out.constant.or(Some(expr.span));
            }
            ExprKind::Parens(_) | ExprKind::Interpolation(_) | ExprKind::JsonString(_) => {
                expr.for_each_child(&mut |inner| self.expr(inner, part, scope, out));
            }
            ExprKind::Variable(name) => self.reference(name, expr.span, part, scope, out),
            ExprKind::Traversal { base, steps } => {
                let part = self.before_steps(steps, part, scope, out);
                self.expr(base, &part, scope, out);
            }
            ExprKind::Tuple(items) => match first {
                Pick::Shape => {}
                Pick::Index(at) => {
                    items.get(*at).into_iter().for_each(|it| self.expr(it, rest, scope, out))
                }
                _ => items.iter().for_each(|item| self.expr(item, rest, scope, out)),
            },
            ExprKind::Object(items) => {
                items.iter().for_each(|item| self.entry(item, first, rest, scope, out));
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                let taken = self.evaluator.value(condition, scope).as_bool();
                for (branch, when) in [(then, true), (otherwise, false)] {
                    if taken != Some(!when) {
                        self.expr(branch, part, scope, out);
                    }
                }
                out.steered_by(|out| self.expr(condition, &[], scope, out));
            }
            ExprKind::For(each) => self.repeated(expr, each, part, scope, out),
            ExprKind::TemplateFor(each) => self.repeated(expr, each, &[], scope, out),
            ExprKind::Call(call) => self.call(call, part, scope, out),
            ExprKind::Template(_) | ExprKind::Unary { .. } | ExprKind::Binary { .. } => {
                expr.for_each_child(&mut |inner| self.expr(inner, &[], scope, out));
            }
        }
    }

    /// Adds the edits of `expr` itself that bear on the part that starts with `first`.
    fn edits(&self, expr: &Expr, first: &Pick, scope: &Scope<'a>, out: &mut Leads) {
        self.history.edits(scope, out, |edits, out| {
            out.may_be_edited |= edits.is_withheld(expr.span);
            out.add_edits(edits.of_value(expr.span));
            match (&expr.kind, first) {
                (ExprKind::Tuple(items), Pick::Index(at)) if *at < items.len() => {}
                (ExprKind::Tuple(_), _) => out.add_edits(edits.of_length(expr.span)),
                (ExprKind::Object(items), Pick::Name(name)) => {
                    let removal = edits.removal(expr.span, Some(name));
                    out.add_edits(
                        removal.filter(|_| items.iter().all(|it| it.literal_key() != Some(name))),
                    );
                }
                (ExprKind::Object(_), _) => {
                    out.add_edits(edits.removal(expr.span, None));
                    out.add_edits(edits.additions(expr.span).filter(|_| *first == Pick::Shape));
                }
                _ => {}
            }
        });
    }

    /// The part of a value that becomes `part` once `steps` are taken.
    fn before_steps(
        &self,
        steps: &[Step],
        part: &[Pick],
        scope: &Scope<'a>,
        out: &mut Leads,
    ) -> Vec<Pick> {
        steps.iter().rev().fold(part.to_vec(), |part, step| match &step.kind {
            StepKind::Attr(name) => Pick::Name(name.clone()).then(&part),
            StepKind::Index(key) => self.key(key, scope, out).then(&part),
            StepKind::Splat(each) => match part.split_first().unwrap_or((&Pick::Any, &[])) {
                (Pick::Shape, _) => part,
                (first, rest) => first.clone().then(&self.before_steps(each, rest, scope, out)),
            },
        })
    }

    fn key(&self, key: &Expr, scope: &Scope<'a>, out: &mut Leads) -> Pick {
        out.steered_by(|out| self.expr(key, &[], scope, out));
        Pick::of_key(&self.evaluator.value(key, scope))
    }

    fn entry(
        &self,
        item: &ObjectItem,
        first: &Pick,
        rest: &[Pick],
        scope: &Scope<'a>,
        out: &mut Leads,
    ) {
        let mut of_key = Leads::default();
        let key = match item.bare_key() {
            Some(name) => Pick::Name(name.into()),
            None => self.key(&item.key, scope, &mut of_key),
        };
        let is_other = matches!((first, &key), (Pick::Name(a), Pick::Name(b)) if a != b);
        if !is_other {
            out.extend(&of_key);
        }
        if !is_other && *first != Pick::Shape {
            self.expr(&item.value, rest, scope, out);
        }
    }

    fn repeated(&self, expr: &Expr, each: &For, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        let (first, rest) = part.split_first().unwrap_or((&Pick::Any, &[]));
        let is_one = first.instance_key().is_some();
        let position = is_one.then(|| self.positions(expr, each, scope).get(first).copied());
        let any = scope.bind_for(each, scope.any_element(&each.collection));
        // What decides which elements the result has, and where each of them stands.
        let membership = |out: &mut Leads| {
            self.expr(&each.collection, &[Pick::Shape], scope, out);
            each.key.iter().chain(&each.condition).for_each(|it| self.expr(it, &[], &any, out));
        };
        let is_missing = || {
            let made = self.evaluator.value(expr, scope);
            made.is_known() && first.get(&made).is_none()
        };
        match position {
            Some(Some(position)) => {
                let whole = self.evaluator.value(&each.collection, scope);
                let inner = scope.bind_for(each, scope.element(&each.collection, &whole, position));
                self.expr(&each.value, rest, &inner, out);
                out.steered_by(membership);
            }
            Some(None) if is_missing() => out.steered_by(membership),
            _ => {
                membership(out);
                if *first != Pick::Shape {
                    self.expr(&each.value, rest, &any, out);
                }
            }
        }
    }

    fn positions(&self, expr: &Expr, each: &For, scope: &Scope<'a>) -> Rc<Positions> {
        let place = (scope.module.clone(), key_of(expr));
        let is_shared = self.evaluator.is_invariant(expr, scope);
        if let Some(known) = self.positions.borrow().get(&place).filter(|_| is_shared) {
            return known.clone();
        }
        let whole = self.evaluator.value(&each.collection, scope);
        let mut positions = Positions::default();
        for position in (0..whole.children().len()).filter(|_| !each.group) {
            let inner = scope.bind_for(each, scope.element(&each.collection, &whole, position));
            let value = |expr| self.evaluator.value(expr, &inner);
            match each.condition.as_ref().map_or(Some(true), |it| value(it).as_bool()) {
                Some(true) => {}
                Some(false) => continue,
                None => break,
            }
            let name =
                |key| value(key).convert(&Type::String).map_or(Pick::Any, |it| Pick::of_key(&it));
            positions
                .insert(each.key.as_ref().map_or(Pick::Index(positions.len()), name), position);
        }
        let positions = Rc::new(positions);
        if is_shared {
            self.positions.borrow_mut().insert(place, positions.clone());
        }
        positions
    }

    /// Functions that only pick or pass on are seen through. Any other depends on all of its arguments.
    fn call(&self, call: &Call, part: &[Pick], scope: &Scope<'a>, out: &mut Leads) {
        let name = call.name.as_str().trim_start_matches("core::");
        let (first, rest) = part.split_first().unwrap_or((&Pick::Any, &[]));
        let value = |expr| self.evaluator.value(expr, scope);
        let follow = |args: &[Expr], part: &[Pick], out: &mut Leads| {
            args.iter().for_each(|arg| self.expr(arg, part, scope, out));
        };
        let args = &call.args[..];
        match (name, args) {
            _ if call.expand_last => follow(args, &[], out),
            ("timestamp" | "plantimestamp" | "uuid" | "bcrypt", _) => {
                out.add(Origin::Impure { name: format!("{name}()"), span: call.name.span });
            }
            // A set has an order of its own.
            ("tolist", [set]) if matches!(value(set).view(), View::Set(_)) => {
                follow(args, &[], out)
            }
            ("tolist" | "tomap" | "sensitive" | "nonsensitive", _) => follow(args, part, out),
            ("length" | "keys", _) => follow(args, &[Pick::Shape], out),
            ("one", _) => follow(args, &Pick::Any.then(part), out),
            ("values" | "concat" | "merge", _) if *first == Pick::Shape => follow(args, part, out),
            ("values", _) => follow(args, &Pick::Any.then(rest), out),
            ("merge", _) => match args.iter().rposition(|arg| first.get(&value(arg)).is_some()) {
                Some(last) => {
                    self.expr(&args[last], part, scope, out);
                    // A later argument may have had the key.
                    out.steered_by(|out| follow(&args[last + 1..], part, out));
                }
                None => follow(args, part, out),
            },
            ("concat", _) => match concatenated(args, first, value) {
                Some((list, index)) => {
                    self.expr(list, &Pick::Index(index).then(rest), scope, out);
                    out.steered_by(|out| follow(args, &[Pick::Shape], out));
                }
                None => follow(args, &Pick::Any.then(rest), out),
            },
            ("element", [list, index]) => {
                let pick = match (self.key(index, scope, out), value(list).children().len()) {
                    (Pick::Index(index), length @ 1..) => Pick::Index(index % length),
                    _ => Pick::Any,
                };
                self.expr(list, &pick.then(part), scope, out);
                out.steered_by(|out| self.expr(list, &[Pick::Shape], scope, out));
            }
            ("lookup", [map, key, default @ ..]) => {
                let pick = self.key(key, scope, out);
                let is_missing = pick.get(&value(map)).is_none();
                self.expr(map, &pick.then(part), scope, out);
                follow(if is_missing { default } else { &[] }, part, out);
            }
            ("try" | "coalesce", _) => {
                let is_taken = |arg| {
                    let is_set = |it: &Value| !it.is_null() && it.as_str() != Some("");
                    let value = self.evaluator.attempt(arg, scope);
                    value.is_some_and(|it| it.is_known() && (name == "try" || is_set(&it)))
                };
                let tried = args.iter().position(is_taken).map_or(args, |at| &args[..=at]);
                follow(tried, part, out);
            }
            _ => {
                if name.starts_with("file") || name == "templatefile" {
                    out.add_input(format!("what {name}() reads"), call.name.span, None);
                }
                follow(args, &[], out);
            }
        }
    }
}

/// The list that element `pick` of the concatenation comes from, and its index there.
fn concatenated<'e>(
    lists: &'e [Expr],
    pick: &Pick,
    value: impl Fn(&'e Expr) -> Value,
) -> Option<(&'e Expr, usize)> {
    let Pick::Index(mut index) = *pick else { return None };
    for list in lists {
        match index.checked_sub(value(list).as_slice()?.len()) {
            Some(further) => index = further,
            None => return Some((list, index)),
        }
    }
    None
}
